"""Flow text to steps, with every error at once."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import pebble_mcp.flow.steps  # noqa: F401 - fills the table
from pebble_mcp.errors import InputError, LimitError, closest, quoted
from pebble_mcp.files import MB, plain_lines, read_text
from pebble_mcp.flow import table
from pebble_mcp.flow.table import STEPS
from pebble_mcp.flow.words import StepError, Words
from pebble_mcp.platforms import Platform
from pebble_mcp.workspace import Workspace

MAX_LINES = 5000
MAX_LINE_CHARACTERS = 20_000
MAX_ERRORS = 100
SUFFIXES = (".flow", ".txt")

_SAFETY_HEAD = re.compile(r"#+\s*safety rules\b", re.IGNORECASE)
_SPELLINGS = {
    "content size": "contentsize",
    "quick view": "quickview",
    "long press": "longpress",
    "accelerometer": "accel",
    "platform": "platforms",
    "expect colour": "expect color",
}
_SYNONYMS = {"sleep": "wait", "click": "press", "screenshot": "shot", "install": "app"}


@dataclass(frozen=True)
class Statement:
    """A step, and where and how it was written."""

    line: int
    source: str
    step: table.Step


@dataclass(frozen=True)
class Mistake:
    line: int
    message: str
    fix: str


@dataclass
class Flow:
    file: Path | None = None
    steps: list[Statement] = field(default_factory=list)
    platforms: list[Platform] = field(default_factory=list)
    safety_rules: list[str] = field(default_factory=list)
    errors: list[Mistake] = field(default_factory=list)
    open_blocks: list[tuple[int, int, int]] = field(default_factory=list)
    """While parsing: the line, first step and count of each `repeat` that has no `end` yet."""

    @property
    def name(self) -> str:
        return self.file.stem if self.file else "flow"

    def require_valid(self) -> None:
        if self.errors:
            first = self.errors[0]
            raise InputError(
                f"Line {first.line}: {first.message}",
                f"The flow has {len(self.errors)} error(s), so none of it was run.",
                first.fix,
                valid=False,
                errors=self.errors,
                safety_rules=self.safety_rules or None,
            )


def load(text_or_path: str, workspace: Workspace) -> Flow:
    """A flow from its text, from a JSON list of its lines, or from the file that this names."""
    text = text_or_path.strip()
    with suppress(ValueError, TypeError, RecursionError):
        text_or_path = "\n".join(json.loads(text)) if text.startswith("[") else text_or_path
    if text and "\n" not in text and len(text) < 1000 and text[0] not in "[#":
        flow = parse(text)
        like_path = text.strip("\"'").lower().endswith(SUFFIXES) or not _has_step_name(text)
        if flow.errors and like_path:
            path = workspace.resolve(text)
            if path.suffix.lower() in SUFFIXES or "/" in text or path.exists():
                return read(path)
    return parse(text_or_path)


def read(path: Path) -> Flow:
    return parse(read_text(path), path)


def parse(text: str, file: Path | None = None) -> Flow:
    lines = plain_lines(text).removesuffix("\n").split("\n")
    if len(text) > MB or len(lines) > MAX_LINES:
        raise LimitError(
            "The flow is too long.", f"The limit is {MAX_LINES} lines and 1 MB.", "Split it."
        )
    flow = Flow(file, safety_rules=_safety_rules(lines))
    for number, line in enumerate(lines, 1):
        kind = None
        try:
            if len(line) > MAX_LINE_CHARACTERS:
                raise StepError(f"The line has over {MAX_LINE_CHARACTERS} characters.")
            if not (words := Words(line)):
                continue
            kind = _kind(words)
            step = kind.parse(words)
            step.add_to(flow, Statement(number, words.source, step))
        except InputError as error:
            plain = isinstance(error, StepError)
            message = error.what if plain else f"{error.what} {error.why}"
            usage = f"Write: {kind.usage}" if kind else "See the resource pebble://flow-syntax."
            flow.errors.append(Mistake(number, message, error.next or usage))
            if len(flow.errors) == MAX_ERRORS:
                break
    for opened, _, _ in flow.open_blocks:
        flow.errors.append(Mistake(opened, "This `repeat` has no `end`.", "Close it with `end`."))
    if not flow.steps and not flow.errors:
        flow.errors.append(Mistake(1, "The flow has no steps.", "Start with `app DIR`."))
    return flow


def parse_step(line: str) -> table.Step | None:
    """The step on one line, if it has one."""
    words = Words(line)
    return _kind(words).parse(words) if words else None


def _has_step_name(text: str) -> bool:
    return text.split()[0].lower() in {name.split()[0] for name in (*STEPS, *_SPELLINGS)}


def _kind(words: Words) -> type[table.Step]:
    for count in (3, 2, 1):
        spelt = " ".join(words.peek(count))
        # In `dictate "fail"` the quoted word is the argument of the shorter step.
        if len(words) < count or (words[count - 1].literal and spelt.rpartition(" ")[0] in STEPS):
            continue
        if kind := STEPS.get(_SPELLINGS.get(spelt, spelt)):
            del words[:count]
            return kind
    first = words.peek(1)[0]
    spelt = " ".join(words.peek(2)) if closest(first, ["expect"]) else first
    raise StepError(f"{quoted(spelt)} is not a step.", _advice(spelt))


def _advice(spelt: str) -> str:
    check = spelt.partition(" ")[2]
    checks = [name.removeprefix("expect ") for name in STEPS if name.startswith("expect ")]
    if check and not closest(check, checks):
        forms = ", ".join(f"`{STEPS[f'expect {name}'].usage}`" for name in checks)
        return f"Use {forms}. What does not show, such as a vibration, needs an APP_LOG."
    guess = _SYNONYMS.get(spelt) or closest(spelt, STEPS)
    return f"Did you mean `{STEPS[guess].usage}`?" if guess else f"Steps: {', '.join(STEPS)}."


def _safety_rules(lines: list[str]) -> list[str]:
    rules, inside = [], False
    for line in map(str.strip, lines):
        if _SAFETY_HEAD.match(line):
            inside, line = True, "#" + line.partition(":")[2]
        inside = inside and line.startswith("#")
        if inside and (rule := line.lstrip("#").strip().lstrip("-–—*•").strip()):
            rules.append(rule)
    return rules
