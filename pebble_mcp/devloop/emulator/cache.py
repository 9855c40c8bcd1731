"""What servers must remember about an emulator between processes. It is wiped with its data."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from pebble_mcp.files import write_atomic


@dataclass
class Cache:
    app: str | None = None
    """The UUID of the app that was installed last."""
    pbw: str | None = None
    changed: list[str] = field(default_factory=list)
    """The kinds of watch state that are not at their defaults."""
    zone: str | None = None
    """The time zone that was set, as a name or an offset."""
    heart_rate_on: int | None = None
    """The QEMU, by its port, that was given a heart rate."""
    pins: dict[str, str] = field(default_factory=dict)
    """The pins that were inserted: the watch's id for each of the user's."""

    @classmethod
    def load(cls, path: Path) -> "Cache":
        with suppress(OSError, ValueError, TypeError):
            return cls(**json.loads(path.read_bytes()))
        return cls()

    def save(self, path: Path) -> None:
        write_atomic(path, json.dumps(asdict(self)))
