"""How the last build and the last flow ended, kept for other server processes to tell of."""

import json
import time
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from pebble_mcp.errors import PebbleError
from pebble_mcp.files import write_atomic

Kind = Literal["build", "flow"]


@dataclass(frozen=True)
class Outcome:
    subject: str
    """The project's or the flow's name."""
    passed: bool
    detail: str
    """The first error, if there was one."""
    at: float


def record(cache_dir: Path, kind: Kind, subject: str, passed: bool, detail: str = "") -> None:
    outcome = Outcome(subject, passed, detail, time.time())
    # The build or flow has ended as it did, whether or not this can be saved.
    with suppress(PebbleError):
        write_atomic(cache_dir / f"last-{kind}.json", json.dumps(asdict(outcome)))


def last(cache_dir: Path, kind: Kind) -> Outcome | None:
    try:
        return Outcome(**json.loads((cache_dir / f"last-{kind}.json").read_bytes()))
    except (OSError, ValueError, TypeError):
        return None
