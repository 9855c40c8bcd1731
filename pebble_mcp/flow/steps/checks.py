"""Assertions. Each tries until its deadline."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

from pebble_mcp.design import palette
from pebble_mcp.devloop.debug import topics
from pebble_mcp.devloop.text import Reading
from pebble_mcp.errors import FlowError, quoted
from pebble_mcp.flow import baselines
from pebble_mcp.flow.arguments import Argument, Number, Rest, Seconds, Sought, Whole
from pebble_mcp.flow.session import Session
from pebble_mcp.flow.steps.basics import FileName
from pebble_mcp.flow.table import Step, step

DEADLINE_SECONDS = 5.0
LATER = "Correct the app or the flow. If it only comes later, add `within SECONDS`."

Within = Annotated[float, Seconds("`within`", 0, 600, "s")]
Text = Annotated[str, Sought("The text")]
AbsentText = Annotated[str, Sought("The text", absent=True)]


class _Color(Rest):
    def check(self, value: Any) -> str:
        return (palette.named(str(value)) or palette.nearest(palette.parse(str(value)))).name


class _Tolerance(Argument):
    """Kept as text, since it is pixels or a share."""

    def check(self, value: Any) -> str:
        share = "%" if str(value).endswith("%") else ""
        number = Number(self.what, 0, 100 if share else 100_000, "%")
        return number.show(number.check(value)) + share


@step("expect text", '"…"')
@dataclass(frozen=True)
class ExpectText(Step):
    """The screen says this, anywhere, in this letter case."""

    text: Text
    within: Within = DEADLINE_SECONDS
    wanted: ClassVar[bool] = True

    def run(self, session: Session) -> None:
        def look() -> Reading:
            # On round and 1-bit screens an exact shot is slow, and only its rim is better.
            rough = session.read(session.device.camera.rough_shot())
            if self.wanted and rough.says(self.text):
                return rough
            return session.read(session.device.camera.shot())

        seen, held = session.until_shown(
            self.within, look, lambda it: it.says(self.text) == self.wanted
        )
        if not held:
            verb, said = "does not say" if self.wanted else "still says", " | ".join(seen.text)
            why = f"After {self.within:g} s it says: {said}" if said else "It shows no text."
            if self.wanted:
                why += session.do(lambda device: topics.why_unseen(device, self.text))
            raise FlowError(f"The screen {verb} {quoted(self.text, 200)}.", why, LATER)


@step("expect no text", '"…"')
@dataclass(frozen=True)
class ExpectNoText(ExpectText):
    """The screen does not say this."""

    text: AbsentText
    wanted = False


@step("expect log", '"…"')
@dataclass(frozen=True)
class ExpectLog(Step):
    """A log line of this launch of the app holds this. Each line satisfies one `expect log`.
    After a step that acts, the lines of earlier calls do not count."""

    text: Text
    within: Within = DEADLINE_SECONDS

    def run(self, session: Session) -> None:
        def look() -> int | None:
            lines = session.logs.of_launch(session.acted_at or 0)
            unused = (line for line in lines if line.cursor not in session.matched_logs)
            return next((line.cursor for line in unused if self.text in str(line)), None)

        cursor, _ = session.until(self.within, look, lambda found: found is not None)
        if cursor is None:
            why = f"None came in {self.within:g} s."
            raise FlowError(f"No log line holds {quoted(self.text, 200)}.", why, LATER)
        session.matched_logs.add(cursor)


@step("expect no log", '"…"')
@dataclass(frozen=True)
class ExpectNoLog(Step):
    """No line that `expect log` would see holds this, so far. `within` keeps listening."""

    text: AbsentText
    within: Within = 0

    def run(self, session: Session) -> None:
        def look() -> str | None:
            # Its answer comes after every line that the watch has logged so far.
            session.device.watch.check()
            lines = map(str, session.logs.of_launch(session.acted_at or 0))
            return next((line for line in lines if self.text in line), None)

        line, found = session.until(self.within, look, bool)
        if found:
            what = f"A log line holds {quoted(self.text, 200)}."
            raise FlowError(what, f"It is: {line}", "Correct the app or the flow.")


@step("expect change")
@dataclass(frozen=True)
class ExpectChange(Step):
    """The screen differs from what it was before the last step that acted, or the last
    `expect change`."""

    within: Within = DEADLINE_SECONDS

    def run(self, session: Session) -> None:
        session.before, held = session.until_shown(
            self.within, lambda: session.device.camera.glance(), lambda now: now != session.before
        )
        if not held:
            why = f"It stayed so for {self.within:g} s."
            raise FlowError("The screen did not change.", why, LATER)


@step("expect color", "X Y NAME")
@dataclass(frozen=True)
class ExpectColor(Step):
    """The pixel has this colour: a GColor name, with or without the prefix, or `"#FF5500"` in
    quotes."""

    x: Annotated[int, Whole("X", 0, 1000)]
    y: Annotated[int, Whole("Y", 0, 1000)]
    color: Annotated[str, _Color("The colour (a # needs quotes)")]
    within: Within = DEADLINE_SECONDS

    def run(self, session: Session) -> None:
        x, y, platform = self.x, self.y, session.device.platform
        if y >= platform.height or not (rim := platform.hidden(y)) <= x < platform.width - rim:
            shape = ", round" if platform.round else ""
            raise FlowError(
                f"({x}, {y}) is not on the screen.",
                f"{platform} is {platform.width}x{platform.height}{shape}.",
                "Choose a pixel that every platform of the flow shows.",
            )
        seen, held = session.until_shown(
            self.within,
            lambda: session.device.camera.shot().color_at(x, y),
            lambda color: color.name == self.color,
        )
        if not held:
            why = f"After {self.within:g} s it is {seen.name} ({seen.hex})."
            raise FlowError(f"The pixel at ({x}, {y}) is not {self.color}.", why, LATER)


@step("expect shot", "NAME [TOLERANCE]")
@dataclass(frozen=True)
class ExpectShot(Step):
    """The screen equals its stored baseline. TOLERANCE is how many pixels may differ, or a share
    such as `2%`. After a mismatch the flow goes on."""

    name: FileName
    tolerance: Annotated[int | str, _Tolerance("The tolerance")] = "0"
    within: Within = DEADLINE_SECONDS

    def run(self, session: Session) -> None:
        platform, (amount, share, _) = session.device.platform, str(self.tolerance).partition("%")
        allowed = float(amount) * (platform.width * platform.height / 100 if share else 1)
        baselines.expect(session, self.name, allowed, self.within)
