"""Which of the app's lines made an SDK call."""

from dataclasses import dataclass, field

from pebble_mcp.devloop.debug.elf.program import READING, Scope
from pebble_mcp.devloop.debug.probe.memory import Memory
from pebble_mcp.devloop.debug.process import Process
from pebble_mcp.devloop.debug.stack import tail_calls
from pebble_mcp.devloop.debug.stack.unwind import Frame, call_target, unwind


@dataclass(eq=False)
class Call:
    """Recorded while the watch is halted, so its line is looked up only when asked for."""

    process: Process
    name: str
    frame: Frame
    """The one that it returns to."""
    arguments: tuple[int, ...] = ()
    callbacks: list[set[int]] = field(default_factory=list)
    _places: list[Scope] = field(default_factory=list, init=False)

    @classmethod
    def record(
        cls, process: Process, memory: Memory, name: str, frame: Frame, arguments: tuple[int, ...]
    ) -> "Call":
        if frame.pc in process.code and call_target(process, frame) is not None:
            return cls(process, name, frame, arguments)
        callbacks = tail_calls.callbacks(process, memory, next(unwind(process, memory, frame)))
        return cls(process, name, frame, arguments, callbacks)

    @property
    def places(self) -> list[Scope]:
        """One, unless tail calls leave a doubt or there are no symbols."""
        with READING:
            self._places = self._places or self._find_places()
        return self._places

    def _find_places(self) -> list[Scope]:
        program, base = self.process.program, self.process.code.start
        if not program:
            return []
        target = call_target(self.process, self.frame)
        called = self.process.function_at(target) if target else None
        here = (
            program.scopes(self.frame.at - base)[:1] if self.frame.at in self.process.code else []
        )
        if here and called and called.name == self.name:
            return here
        if here and target:
            starts = [{target - base}]
        else:
            starts = [*self.callbacks, set() if here else set(program.tail_calls)]
        found = tail_calls.chains(program, starts, lambda call: call.callee == self.name)
        last = sorted({chain[0].address for chain in found})
        return list(dict.fromkeys(program.scopes(address)[0] for address in last)) or here

    @property
    def place(self) -> Scope:
        return self.places[0] if len(self.places) == 1 else Scope("", None, None)

    def __str__(self) -> str:
        lines = " or ".join(f"{it.file}:{it.line}" for it in self.places[:3])
        return f"{self.name} at {lines}" if lines else self.name
