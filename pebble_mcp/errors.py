"""The error tree. Every error says what happened, why, and what to do next."""

import difflib
import errno
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path


class PebbleError(Exception):
    """The root of the tree. `details` become further keys of a tool's result."""

    code = "internal_error"
    """The kind of failure, for programs. A class sets it; `code=` overrides it for one raise."""

    def __init__(self, what: str, why: str, next: str, **details: object) -> None:
        super().__init__(what)
        self.code = str(details.pop("code", self.code))
        self.what = what
        self.why = why
        self.next = next
        self.details = details

    @property
    def summary(self) -> dict[str, str]:
        """The keys that every failure has in a result."""
        return {"error": self.what, "code": self.code, "why": self.why, "next": self.next}

    def __str__(self) -> str:
        return f"{self.what} {self.why} {self.next}"


class InputError(PebbleError):
    """An argument, a setting or a file's content is wrong."""

    code = "invalid_input"


class NotFoundError(InputError):
    """The thing that was named does not exist."""

    code = "not_found"


class LimitError(InputError):
    """The input is above a stated limit."""

    code = "limit_exceeded"


class LockedError(PebbleError):
    """A dependency, credential or permission is missing."""

    code = "locked"


class FileError(PebbleError):
    """The file system refused."""

    code = "file_error"


class NetworkError(PebbleError):
    """A server could not be reached, or refused."""

    code = "network_error"


class BuildError(PebbleError):
    """A project did not build."""

    code = "build_failed"


class WatchError(PebbleError):
    """An emulator or a watch did not do what was asked."""

    code = "watch_error"


class FlowError(PebbleError):
    """A flow ran and failed."""

    code = "flow_failed"


class DeadlineError(PebbleError):
    """The work did not end in the time that it has."""

    code = "timeout"


_OS_ADVICE = {
    errno.ENOSPC: "Free some disk space, or choose a folder on another disk.",
    errno.EDQUOT: "Free some disk space, or choose a folder on another disk.",
    errno.EFBIG: "Free some disk space, or choose a folder on another disk.",
    errno.EROFS: "Choose a folder that can be written to.",
    errno.EACCES: "Fix its permissions, or choose another path.",
    errno.EPERM: "Fix its permissions, or choose another path.",
    errno.EISDIR: "Name a file, not a folder.",
    errno.ENOTDIR: "A part of the path is a file; name a folder there.",
    errno.EEXIST: "A file is in the way; choose another path.",
}


def file_error(error: OSError, path: object = None) -> PebbleError:
    """Explain an operating-system error."""
    path = path or error.filename or "a file"
    if isinstance(error, FileNotFoundError):
        return NotFoundError(
            f"{path} does not exist.",
            "Relative paths start at the root folder, which capabilities() shows.",
            _look_alike(Path(str(path))) or "Check the spelling, or give the full path.",
        )
    return FileError(
        f"Could not use {path}.",
        f"{error.strerror or error}.",
        _OS_ADVICE.get(error.errno or 0, "Check the path, then try again."),
    )


def _look_alike(path: Path) -> str | None:
    """macOS puts a narrow space before the PM in a screenshot's name, which nobody types."""

    def typed(name: str) -> str:
        return unicodedata.normalize("NFKC", name).casefold()

    with suppress(OSError, ValueError):
        for other in path.parent.iterdir():
            if other != path and typed(other.name) == typed(path.name):
                return f"Did you mean {other}? Its name is {other.name!a}."
    return None


def closest(word: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    """The known word that `word` is most likely a typo of."""
    by_folded = {name.casefold(): name for name in known}
    matches = difflib.get_close_matches(word[:80].casefold(), by_folded, n=1, cutoff=cutoff)
    return by_folded[matches[0]] if matches else None


def choose_from(word: str, known: Iterable[str]) -> str:
    """A `next` sentence for a word that is not in a closed set."""
    names = list(known)
    if not names:
        return "There are none to choose from here: leave it out."
    guess = closest(word, names)
    return (f"Did you mean {guess}? " if guess else "") + f"Use one of: {', '.join(names)}."


def quoted(value: object, limit: int = 60) -> str:
    """A value as an error may echo it: quoted, and short."""
    text = repr(value)
    return text if len(text) <= limit else text[: limit - 1] + "…"
