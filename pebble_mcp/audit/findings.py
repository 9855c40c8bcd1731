"""What an audit gives."""

from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from pebble_mcp.bundle import Bundle
from pebble_mcp.devloop.watch.frame import Frame


class Severity(StrEnum):
    """Worst first."""

    ERROR = "error"
    WARNING = "warning"
    NOTE = "note"


@dataclass(frozen=True)
class Finding:
    rule: str
    severity: Severity
    platform: str
    """Every platform that shows it, with spaces between, or `all`."""
    message: str
    fix: str
    flow: str
    file: str | None = None
    line: int | None = None
    path: Path | None = None
    """A picture."""
    frame: Frame | None = field(default=None, repr=False)

    @property
    def place(self) -> str:
        return ":".join(str(part) for part in (self.file, self.line) if part)


@dataclass(frozen=True)
class Skipped:
    rule: str
    """One or several, with spaces between, or `all`."""
    platform: str
    reason: str

    def __str__(self) -> str:
        return f"Skipped {self.rule} on {self.platform}: {self.reason}"


@dataclass
class Audit:
    app: Bundle
    rules: tuple[str, ...]
    findings: list[Finding] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    screens: list[Frame] = field(default_factory=list)
    """The first of each platform that ran."""
    platforms: list[str] = field(default_factory=list)
    """Those that ran."""
    trouble: str | None = None
    """Why it is unfinished, where the machine or the time limit is the cause."""
    seconds: float = 0.0

    @property
    def passed(self) -> bool:
        return not self.count(Severity.ERROR) and not self.trouble

    @property
    def tally(self) -> str:
        counts = [(self.count(severity), severity) for severity in Severity]
        parts = [f"{count} {name}{'' if count == 1 else 's'}" for count, name in counts if count]
        return ", ".join(parts) or "no findings"

    def count(self, severity: Severity) -> int:
        return sum(it.severity is severity for it in self.findings)
