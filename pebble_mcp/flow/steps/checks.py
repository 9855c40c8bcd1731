"""Assertions. Each tries until its deadline."""

from pebble_mcp.design import palette
from pebble_mcp.devloop.session import screen
from pebble_mcp.devloop.text import Reading
from pebble_mcp.errors import FlowError, quoted
from pebble_mcp.flow import baselines
from pebble_mcp.flow.session import Session
from pebble_mcp.flow.table import Action, Role, step
from pebble_mcp.flow.words import Words

DEADLINE_SECONDS = 5.0

_LATER = "Correct the app or the flow. If it only comes later, add `within SECONDS`."


def _deadline(words: Words) -> float:
    seconds = words.tail_number("within", 0, 600, "s")
    return DEADLINE_SECONDS if seconds is None else seconds


def _text_check(words: Words, wanted: bool) -> Action:
    seconds = _deadline(words)
    text = words.rest("The text")

    def run(session: Session) -> None:
        def look() -> Reading:
            device, cache_dir = session.device, session.setup.settings.cache_dir
            # On round and 1-bit screens an exact shot is slow, and only its rim is better.
            rough = screen.read(device, device.camera.rough_shot(), cache_dir)
            if wanted and rough.says(text):
                return rough
            return screen.read(device, device.camera.shot(), cache_dir)

        reading, held = session.until(seconds, look, lambda seen: seen.says(text) == wanted)
        if not held:
            verb = "does not say" if wanted else "still says"
            said = " | ".join(reading.text)
            why = f"After {seconds:g} s it says: {said}" if said else "It shows no text."
            raise FlowError(f"The screen {verb} {quoted(text, 200)}.", why, _LATER)

    return run


@step("expect text", '"…"', Role.LOOKS)
def expect_text(words: Words) -> Action:
    """The screen says this, anywhere, in this letter case."""
    return _text_check(words, True)


@step("expect no text", '"…"', Role.LOOKS)
def expect_no_text(words: Words) -> Action:
    """The screen does not say this."""
    return _text_check(words, False)


@step("expect log", '"…"', Role.LOOKS)
def expect_log(words: Words) -> Action:
    """A log line since the app's launch holds this. Each line satisfies one `expect log`."""
    seconds = _deadline(words)
    text = words.rest("The text")

    def run(session: Session) -> None:
        logs = session.device.logs

        def look() -> int | None:
            lines = (it for it in logs.since(logs.launch) if it.cursor not in session.matched_logs)
            return next((line.cursor for line in lines if text in str(line)), None)

        cursor, _ = session.until(seconds, look, lambda found: found is not None)
        if cursor is None:
            why = f"None came in {seconds:g} s."
            raise FlowError(f"No log line holds {quoted(text, 200)}.", why, _LATER)
        session.matched_logs.add(cursor)

    return run


@step("expect change", "", Role.LOOKS)
def expect_change(words: Words) -> Action:
    """The screen differs from what it was before the last step that acted, or the last
    `expect change`."""
    seconds = _deadline(words)

    def run(session: Session) -> None:
        glance = session.device.camera.glance
        session.before, held = session.until(seconds, glance, lambda now: now != session.before)
        if not held:
            raise FlowError(
                "The screen did not change.", f"It stayed so for {seconds:g} s.", _LATER
            )

    return run


@step("expect color", "X Y NAME", Role.LOOKS)
def expect_color(words: Words) -> Action:
    """The pixel has this colour: a GColor name, with or without the prefix, or `"#FF5500"` in
    quotes."""
    seconds = _deadline(words)
    x, y = words.whole("X", 0, 1000), words.whole("Y", 0, 1000)
    name = words.rest("The colour (a # needs quotes)")
    wanted = palette.named(name) or palette.nearest(palette.parse(name))

    def run(session: Session) -> None:
        platform = session.device.platform
        if y >= platform.height or not 0 <= x - platform.hidden(y) < (
            platform.width - 2 * platform.hidden(y)
        ):
            raise FlowError(
                f"({x}, {y}) is not on the screen.",
                f"{platform} is {platform.width}x{platform.height}{', round' * platform.round}.",
                "Choose a pixel that every platform of the flow shows.",
            )
        shot = session.device.camera.shot
        seen, held = session.until(seconds, lambda: shot().color_at(x, y), wanted.__eq__)
        if not held:
            why = f"After {seconds:g} s it is {seen.name} ({seen.hex})."
            raise FlowError(f"The pixel at ({x}, {y}) is not {wanted.name}.", why, _LATER)

    return run


@step("expect shot", "NAME [TOLERANCE]", Role.LOOKS)
def expect_shot(words: Words) -> Action:
    """The screen equals its stored baseline. TOLERANCE is how many pixels may differ, or a share
    such as `2%`. After a mismatch the flow goes on."""
    seconds = _deadline(words)
    name = words.name()
    share = any(word.endswith("%") for word in words.peek(1))
    tolerance = words.number("The tolerance", 0, 100 if share else 100_000, "%") if words else 0

    def run(session: Session) -> str | None:
        platform = session.device.platform
        allowed = tolerance * platform.width * platform.height / 100 if share else tolerance
        return baselines.expect(session, name, allowed, seconds)

    return run
