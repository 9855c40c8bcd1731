"""The layers of the top window."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from pebble_mcp.devloop.debug.debugger import Debugger
from pebble_mcp.devloop.debug.probe.memory import Memory, Unreadable
from pebble_mcp.devloop.debug.stack.origin import Call
from pebble_mcp.devloop.debug.trace.run import Run
from pebble_mcp.devloop.debug.values.value import NULL_PAGE
from pebble_mcp.devloop.text.held import HeldText
from pebble_mcp.devloop.text.planes import Box

_MAX_LAYERS = 300
_MAX_TEXT_BYTES = 2000
# By the firmware's function that draws them, or that hears of their changes.
_KINDS = {
    "text_layer_update_proc": "text",
    "bitmap_layer_update_proc": "bitmap",
    "rot_bitmap_layer_update_proc": "rot_bitmap",
    "window_do_layer_update_proc": "window",
    "menu_layer_update_proc": "menu",
    "action_bar_update_proc": "action_bar",
    "prv_status_bar_layer_render": "status_bar",
    "scroll_layer_property_changed_proc": "scroll",
}


@dataclass(frozen=True)
class Layer:
    depth: int
    kind: str
    box: Box
    """Its frame, on the screen."""
    visible: Box
    """The part of that which its parents and the screen leave."""
    hidden: bool
    """By its own flag or a parent's."""
    scrolls: bool
    text: str | None
    text_at: int
    made_by: Call | None
    drawn_by: str | None
    """The app's own update procedure."""

    @property
    def name(self) -> str:
        place = self.made_by.place if self.made_by else None
        made = f" made at {place.file}:{place.line}" if place and place.file else ""
        return f"{self.kind} layer{made}".removeprefix("layer ")

    def problem(self, screen: Box) -> str | None:
        if self.hidden or self.scrolls or self.visible == self.box or not self.box.area:
            return None
        if not self.box.shared(screen).area:
            return "is outside the screen"
        if not self.visible.area:
            return "is outside its parent"
        by_screen = self.visible == self.box.shared(screen)
        return f"is cut off by {'the edge of the screen' if by_screen else 'its parent'}"


def top_window(debugger: Debugger, screen: Box) -> list[Layer]:
    """In the order of drawing. Empty while the app has no window."""
    with debugger.inside() as (run, halt):
        return _Tree(run, halt.memory).layers(screen)


def held_texts(layers: list[Layer], screen: Box) -> list[HeldText]:
    return [
        HeldText(it.text, it.name, it.visible, it.scrolls, it.problem(screen))
        for it in layers
        if it.text and not it.hidden
    ]


class _Tree:
    def __init__(self, run: Run, memory: Memory) -> None:
        self._run, self._memory, self._firmware = run, memory, run.process.firmware
        self._layer = self._firmware.layout("Layer")
        self._seen: set[int] = set()

    def layers(self, screen: Box) -> list[Layer]:
        firmware, memory, found = self._firmware, self._memory, list[Layer]()
        state = memory.word(firmware.address("s_app_state_ptr"))
        # An app that has gone wrong may have left any pointer in its layers.
        with suppress(Unreadable):
            if item := firmware.layout("AppState").read(memory, state, "window_stack.list_head"):
                window = firmware.layout("WindowStackItem").read(memory, item, "window")
                root = window + firmware.layout("Window").offset("layer")
                found.extend(self._walk(root, None, (0, 0), screen))
        return found

    def _walk(
        self, address: int, parent: Layer | None, origin: tuple[int, int], clip: Box
    ) -> Iterator[Layer]:
        while address >= NULL_PAGE and address not in self._seen and len(self._seen) < _MAX_LAYERS:
            self._seen.add(address)
            layer = self._read(address, parent, origin, clip)
            yield layer
            inner = (
                layer.box.left + self._field(address, "bounds.origin.x"),
                layer.box.top + self._field(address, "bounds.origin.y"),
            )
            inner_clip = layer.visible if self._field(address, "clips") else clip
            yield from self._walk(self._field(address, "first_child"), layer, inner, inner_clip)
            address = self._field(address, "next_sibling") if parent else 0

    def _read(
        self, address: int, parent: Layer | None, origin: tuple[int, int], clip: Box
    ) -> Layer:
        x, y, width, height = (
            self._field(address, f"frame.{it}")
            for it in ("origin.x", "origin.y", "size.w", "size.h")
        )
        left, top = origin[0] + x, origin[1] + y
        box = Box(left, top, left + width, top + height)
        process, allocations = self._run.process, self._run.allocations
        draws, hears = (self._field(address, it) for it in ("update_proc", "property_changed_proc"))
        names = (self._firmware.name_at(it) for it in (draws, hears) if it)
        kind = next(filter(None, map(_KINDS.get, names)), "layer")
        own = process.function_at(draws) if draws in process.code else None
        block = allocations.block_at(address) if allocations else None
        text_layer = self._firmware.layout("TextLayer")
        text_at = text_layer.read(self._memory, address, "text") if kind == "text" else 0
        return Layer(
            parent.depth + 1 if parent else 0,
            kind if parent else "window",
            box,
            box.shared(clip),
            bool(self._field(address, "hidden") or (parent and parent.hidden)),
            bool(parent and (parent.scrolls or parent.kind in ("scroll", "menu"))),
            self._text(text_at) if kind == "text" else None,
            text_at,
            block.call if block else None,
            own.name if own else None,
        )

    def _text(self, pointer: int) -> str:
        with suppress(Unreadable):
            if pointer >= NULL_PAGE:
                return self._memory.string(pointer, _MAX_TEXT_BYTES).decode(errors="replace")
        return ""

    def _field(self, address: int, path: str) -> int:
        return self._layer.read(self._memory, address, path)
