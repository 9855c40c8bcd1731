"""A manifest file as it was saved: its values, their lines, and what the SDK would choke on."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pebble_mcp.devloop.project import json_text
from pebble_mcp.devloop.project.problems import Problem, Severity
from pebble_mcp.errors import InputError, quoted
from pebble_mcp.files import MB, decode, read_bytes

MAX_BYTES = MB

Keys = tuple[str | int, ...]
"""The way to a value, such as `("pebble", "resources", "media", 0)`."""


class ManifestError(InputError):
    """The manifest is not JSON that can be read."""

    def __init__(self, problems: list[Problem]) -> None:
        first = problems[0]
        what = f"{first.file} is not valid JSON."
        super().__init__(what, str(first), first.fix or "Correct it.", problems=problems[:8])
        self.problems = problems


@dataclass(frozen=True)
class Manifest:
    name: str
    text: str
    """With its own line ends, and no byte-order mark."""
    encoding: str = "utf-8"

    @classmethod
    def read(cls, path: Path) -> "Manifest":
        return cls.of(path.name, read_bytes(path, MAX_BYTES))

    @classmethod
    def of(cls, name: str, data: bytes) -> "Manifest":
        try:
            return cls(name, *decode(data, name))
        except InputError as error:
            raise ManifestError([Problem(name, 1, error.what, error.next)]) from None

    @cached_property
    def parsed(self) -> json_text.Parsed:
        return json_text.parse(self.text)

    @cached_property
    def value(self) -> dict[str, Any]:
        """What the author meant, read past harmless mistakes."""
        try:
            value = json.loads(self.text)  # Many times faster than the reader that knows lines.
        except (ValueError, RecursionError):
            value = self.parsed.root and self.parsed.root.value
        if not isinstance(value, dict):
            shape = self.problem((), "The file is not a JSON object.", "Restore the manifest.")
            raise ManifestError(self.syntax_problems() or [shape])
        return value

    def get(self, keys: Keys) -> Any:
        value: Any = self.value
        for key in keys:
            if isinstance(value, list) and isinstance(key, int) and key < len(value):
                value = value[key]
            else:
                value = value.get(key) if isinstance(value, dict) else None
        return value

    def line(self, keys: Keys) -> int:
        """The line of a value or, if it is absent, of the nearest thing that would hold it."""
        node = self.parsed.root
        for key in keys:
            if node is None or key not in node.children:
                break
            node = node.children[key]
        return json_text.line_at(self.text, node.lead if node else 0)

    def problem(self, keys: Keys, message: str, fix: str, severity: Severity = "error") -> Problem:
        return Problem(self.name, self.line(keys), message, fix, severity)

    def syntax_problems(self) -> list[Problem]:
        return [
            Problem(
                self.name,
                json_text.line_at(self.text, mistake.offset),
                mistake.message,
                mistake.fix,
            )
            for mistake in self.parsed.mistakes
        ]

    def repeats(self) -> Iterator[Problem]:
        for key, offset in self.parsed.repeated:
            message = f"{quoted(key)} appears twice in one object, and this one is ignored."
            line = json_text.line_at(self.text, offset)
            yield Problem(self.name, line, message, "Merge the two.", "warning")

    def encoding_problems(self) -> list[Problem]:
        if self.encoding == "utf-8":
            return []
        names = {"utf-8-sig": "UTF-8 with a byte-order mark", "cp1252": "Windows-1252"}
        saved_as = names.get(self.encoding, self.encoding.upper())
        return [
            self.problem(
                (),
                f"The file is saved as {saved_as}, which the SDK cannot read.",
                "Save it as plain UTF-8; pebble_project(action='update') with no changes does so.",
            )
        ]
