"""Reading files as people save them, and writing files whole or not at all."""

import os
import re
import stat
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from pebble_mcp.errors import InputError, LimitError, file_error

MB = 1024 * 1024

_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        info = path.stat()
        # A pipe or a device would block, or never end.
        if not stat.S_ISREG(info.st_mode):
            kind = "a folder" if stat.S_ISDIR(info.st_mode) else "a device or a pipe"
            raise InputError(f"{path} is not a file.", f"It is {kind}.", "Name a file.")
        if info.st_size > limit:
            raise LimitError(
                f"{path.name} is too large.",
                f"It has {info.st_size:,} bytes and the limit is {limit:,}.",
                "Check that this is the right file, or make it smaller.",
            )
        return path.read_bytes()
    except OSError as error:
        raise file_error(error, path) from error


def stamp(path: Path) -> tuple[int, int] | None:
    """A cheap value that changes when the file is written, made or removed."""
    try:
        info = path.stat()
    except OSError:
        return None
    return info.st_mtime_ns, info.st_size


def encoding_of(data: bytes) -> str:
    """The codec that an editor would open these bytes with."""
    import chardet

    # Ctrl-Z ends a DOS text file, and would make a short one look binary.
    content = data.replace(b"\x1a", b" ")
    found = chardet.detect(
        content, include_encodings=_ENCODINGS, max_bytes=len(data) + 1, compat_names=False
    )
    # It names none for a short file with a control character, which may still be text.
    return found["encoding"] or "utf-8"


class Decoded(NamedTuple):
    text: str
    """With its own line ends, and no byte-order mark."""
    encoding: str
    """ASCII counts as UTF-8."""


def decode(data: bytes, name: str) -> Decoded:
    encoding = encoding_of(data)
    with suppress(UnicodeDecodeError):
        if "\0" not in (text := data.decode(encoding)):
            return Decoded(text, "utf-8" if encoding == "ascii" else encoding)
    raise InputError(
        f"{name} is not a text file.",
        "It is neither UTF-8, UTF-16 nor Windows-1252, or it holds control characters.",
        "Check that this is the right file, and save it as UTF-8.",
    )


def decode_text(data: bytes, name: str) -> str:
    """Text with `\\n` line ends and no byte-order mark, from any usual encoding."""
    return plain_lines(decode(data, name).text)


def plain_lines(text: str) -> str:
    return text.lstrip("\ufeff").rstrip("\x1a").replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path, limit: int = MB) -> str:
    return decode_text(read_bytes(path, limit), path.name)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes `path`'s place only when the block ends without an error."""
    path = path.resolve()
    partial = path.with_name(f".{path.name[:100]}.{os.urandom(4).hex()}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("xb") as file:
            # Before the content, which may be a secret.
            with suppress(FileNotFoundError):
                partial.chmod(stat.S_IMODE(path.stat().st_mode))
            yield file
        partial.replace(path)
    except OSError as error:
        raise file_error(error, path) from error
    finally:
        with suppress(OSError):
            partial.unlink()


def write_atomic(path: Path, data: bytes | str) -> Path:
    with replacing(path) as file:
        file.write(data.encode() if isinstance(data, str) else data)
    return path


def safe_name(text: str, fallback: str = "file") -> str:
    """A file name, valid on every system, that cannot leave its folder."""
    words = re.sub(r"[^\w.-]+", "-", unicodedata.normalize("NFC", text))
    name = re.sub(r"\.{2,}", ".", words)[:60].strip("-.") or fallback
    reserved = re.fullmatch(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", name, re.IGNORECASE)
    return f"_{name}" if reserved else name
