"""A watch for tests that need a loop, a computed value or fixtures of their own."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from pebble_mcp import platforms, settings
from pebble_mcp.devloop import sdk
from pebble_mcp.devloop.session.observation import Observation
from pebble_mcp.devloop.session.pool import Emulators
from pebble_mcp.errors import FlowError, PebbleError
from pebble_mcp.flow import parser
from pebble_mcp.flow.baselines import Mismatch
from pebble_mcp.flow.session import Session, Setup
from pebble_mcp.flow.steps.basics import App
from pebble_mcp.flow.steps.inspection import Inspect
from pebble_mcp.flow.table import Step
from pebble_mcp.platforms import Platform
from pebble_mcp.testing.steps import Steps
from pebble_mcp.workspace import Workspace

_LOG_LINES = 10


class Watch(Steps):
    """An emulator, with each flow step as a method. Use it in a `with` block, which starts and
    ends as a flow does. A failed expectation, a crash or an uncaught JavaScript error raises
    AssertionError; anything else that goes wrong raises PebbleError."""

    def __init__(
        self,
        platform: str | Platform = platforms.DEFAULT,
        *,
        file: str | Path | None = None,
        update_baselines: bool = False,
        emulators: Emulators | None = None,
    ) -> None:
        """Paths start beside `file`, and baselines are kept there, as for a flow's file. Watches
        that are given the same `emulators` share one boot, and the caller closes that."""
        sdk.require_sdk()
        self.platform = platforms.find(str(platform))
        chosen = settings.load()
        where = Workspace(chosen.repo_root, chosen.out_dir)
        setup = Setup(chosen, where, where.resolve(file) if file else None, update_baselines)
        self._emulators, self._shared = emulators or Emulators(chosen), bool(emulators)
        backend = self._emulators.backend(self.platform)
        self._session = Session(backend, setup, where.new_output("watch"), start=True)
        self._session.tracks_change = self._session.awaits_app = True
        self._reported: str | None = None
        self.notes = self._session.notes
        """What steps have said of themselves, such as that one had no effect."""

    def __enter__(self) -> Self:
        with ExitStack() as held:
            if not self._shared:
                held.callback(self._emulators.close)
            held.enter_context(self._session)
            held.enter_context(self._session.isolated())
            held.callback(self._session.stop_recording)
            self._held = held.pop_all()
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        __tracebackhide__ = True
        with self._held:
            if not kind:
                self.check()

    def look(self) -> Observation:
        """The screen now, its text, and the logs of this launch."""
        __tracebackhide__ = True
        with self._asserting("look"):
            self._session.awaits_app = False
            seen = self._session.take_shot("look").observation
            self._session.check()
            self._session.require_app()
        return seen

    def inspect(self, what: str, expression: str = "") -> Any:
        """What `emu_inspect` gives for this topic."""
        __tracebackhide__ = True
        self._run(Inspect(what, expression))
        return self._session.result.inspected[-1][what.lower()]

    def run(self, steps: str) -> None:
        """Run steps as a flow writes them, one a line."""
        __tracebackhide__ = True
        flow = parser.parse(steps)
        flow.require_valid()
        installs = any(isinstance(it.step, App) for it in flow.steps)
        if installs and self._reported and self._fault() == self._reported:
            # The crash that the test has caught must not fail the steps that prepare the next app.
            self._session.launched, self._session.awaits_app = False, True
        for statement in flow.steps:
            self._run(statement.step)

    def check(self) -> None:
        """Fail if the app has crashed since the last step. The end of a test does this."""
        __tracebackhide__ = True
        self._session.awaits_app = False
        # A test that has caught a crash's error is not failed again by that crash.
        if self._fault() != self._reported:
            with self._asserting("At the end"):
                self._session.check()

    def _fault(self) -> str | None:
        fault = self._session.events().incidents.fault
        return f"{self._session.logs.launch.start} {fault}" if fault else None

    def _run(self, step: Step) -> None:
        __tracebackhide__ = True
        # The test may have edited the project since it was last built.
        self._session.setup.packages.clear()
        step.prepare(self._session.setup)
        with self._asserting(str(step)):
            self._session.run(step)

    @contextmanager
    def _asserting(self, doing: str) -> Iterator[None]:
        __tracebackhide__ = True
        try:
            yield
        except FlowError as error:
            self._reported = self._fault()
            lines = [f"{doing} on {self.platform}: {error}", *self.notes]
            with suppress(PebbleError):
                seen = self._session.take_shot("failure").observation
                lines.append(f"The screen says: {seen.screen.text_unavailable or seen.text}")
                lines += ["The last log lines:", *(f"  {it}" for it in seen.logs[-_LOG_LINES:])]
                lines.append(f"The picture: {seen.screen.path}")
            if isinstance(error, Mismatch):
                lines += [f"{kind}: {path}" for kind, path in error.pictures.items()]
            raise AssertionError("\n".join(lines)) from None
