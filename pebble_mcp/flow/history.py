"""The latest runs, kept in the cache folder for the console: one zip file each."""

import json
import logging
import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from pebble_mcp.errors import NotFoundError, PebbleError
from pebble_mcp.files import MB, replacing
from pebble_mcp.flow.record import Record

MAX_RUNS = 100
MAX_BYTES = 100 * MB

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Summary:
    id: str
    name: str
    kind: str
    at: float
    verdict: str
    seconds: float
    parts: int
    detail: str
    screen: str | None


def save(cache_dir: Path, record: Record) -> str | None:
    """The run's id. A run has ended as it did, whether or not it can be kept."""
    run_id = f"{int(record.at * 1000)}-{os.urandom(3).hex()}"
    try:
        with (
            replacing(_path(cache_dir, run_id)) as file,
            zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        ):
            archive.writestr("summary.json", json.dumps(asdict(_summary(run_id, record))))
            archive.writestr("record.json", json.dumps(asdict(replace(record, files={}))))
            for name, data in record.files.items():
                packed = zipfile.ZIP_DEFLATED if name.endswith(".pixels") else zipfile.ZIP_STORED
                archive.writestr(f"files/{name}", data, packed)
    except PebbleError as error:
        log.warning("Could not keep the run for the console: %s", error)
        return None
    _prune(cache_dir)
    return run_id


def summaries(cache_dir: Path) -> list[Summary]:
    """Newest first."""
    found = []
    for path in _archives(cache_dir):
        with suppress(NotFoundError), _opened(cache_dir, path.stem) as archive:
            found.append(Summary(**json.loads(archive.read("summary.json"))))
    return found


def load(cache_dir: Path, run_id: str) -> Record:
    from pydantic import TypeAdapter

    with _opened(cache_dir, run_id) as archive:
        record = TypeAdapter(Record).validate_python(json.loads(archive.read("record.json")))
        names = (name for name in archive.namelist() if name.startswith("files/"))
        record.files = {name.removeprefix("files/"): archive.read(name) for name in names}
    return record


def image(cache_dir: Path, run_id: str, file: str) -> tuple[bytes, str]:
    """One picture, without reading the rest."""
    with _opened(cache_dir, run_id) as archive:
        return Record("", files={file: archive.read(f"files/{file}")}).image(file)


def _summary(run_id: str, record: Record) -> Summary:
    parts = sorted(record.parts, key=lambda part: part.verdict == "passed")
    problems = [problem for part in parts for problem in part.problems]
    screens = [step.screen for part in parts[:1] for step in reversed(part.steps) if step.screen]
    screens += [picture.file for problem in problems for picture in problem.pictures]
    return Summary(
        run_id,
        record.name,
        record.kind,
        record.at,
        record.verdict,
        max((part.seconds for part in parts), default=0),
        len(parts),
        problems[0].lines[0] if problems else ", ".join(part.title for part in parts),
        next(iter(screens), None),
    )


@contextmanager
def _opened(cache_dir: Path, run_id: str) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(_path(cache_dir, run_id)) as archive:
            yield archive
    except (OSError, zipfile.BadZipFile, zlib.error, LookupError, ValueError, TypeError) as error:
        raise NotFoundError(
            "That run is not there.",
            f"Only the latest {MAX_RUNS} are kept, and one that is damaged cannot be shown.",
            "Run it again.",
        ) from error


def _path(cache_dir: Path, run_id: str) -> Path:
    if not re.fullmatch(r"\d+-[0-9a-f]+", run_id):
        raise ValueError(run_id)
    return cache_dir / "runs" / f"{run_id}.zip"


def _archives(cache_dir: Path) -> list[Path]:
    return sorted((cache_dir / "runs").glob("*.zip"), reverse=True)


def _prune(cache_dir: Path) -> None:
    total = 0
    for count, path in enumerate(_archives(cache_dir)):
        with suppress(OSError):
            total += path.stat().st_size
            if count >= MAX_RUNS or (count and total > MAX_BYTES):
                path.unlink()
