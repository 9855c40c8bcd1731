"""Reading and checking `.pbw` bundles of every generation.

SDK 1 and 2 keep their one binary at the root of the zip, early SDK 3 has the root and `basalt/`,
and later SDKs have a folder per platform. The zip is believed over `targetPlatforms`. SDK 1 has
no `appinfo.json`, so its binary's header stands in.
"""

import codecs
import io
import json
import re
import struct
import uuid
import zipfile
import zlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pebble_mcp.errors import InputError
from pebble_mcp.files import MB, encoding_of, read_bytes
from pebble_mcp.platforms import PLATFORMS, Platform

MAX_BYTES = 32 * MB
MAX_UNPACKED_BYTES = 128 * MB
MAX_FILES = 10_000
MAX_PART_BYTES = 4 * MB
"""For a manifest, a binary or a pack of resources, of which a watch takes 1 MB at most."""

_MAGIC = b"PBLAPP\0\0"
_HEADER_BYTES = 130
_SDK_1_HEADER = 8
_WIDE_SIZES_HEADER = b"\x10\x01"
_DIRECTORY_ENTRY = b"PK\x01\x02"
_XS_ARCHIVE = re.compile(rb"XS_A.{4}VERS", re.DOTALL)
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, struct.error)
_BIT_REVERSED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


class BundleError(InputError):
    """The file is not a valid `.pbw`."""


class _Invalid(ValueError):
    """Its text is the reason, in words for the user."""


@dataclass(frozen=True)
class Binary:
    """The app as built for one platform."""

    platform: Platform
    uuid: str
    app: bytes = field(repr=False)
    resources: bytes | None = field(repr=False)
    worker: bytes | None = field(repr=False)

    @property
    def from_sdk_1(self) -> bool:
        return self.app[8] == _SDK_1_HEADER

    @property
    def is_alloy(self) -> bool:
        return bool(_XS_ARCHIVE.search(self.resources or b""))


@dataclass(frozen=True)
class Bundle:
    uuid: str
    name: str
    company: str
    version: str
    watchface: bool
    has_javascript: bool
    capabilities: tuple[str, ...]
    message_keys: Mapping[str, int]
    binaries: Mapping[Platform, Binary]
    """Empty for a plugin."""
    appinfo: Mapping[str, Any] = field(repr=False)
    data: bytes = field(repr=False)

    @property
    def platforms(self) -> list[Platform]:
        return list(self.binaries)

    def binary_for(self, platform: Platform) -> Binary | None:
        """The binary that this watch would run: its own, else an older watch's."""
        usable = (self.binaries.get(PLATFORMS[name]) for name in platform.runs)
        return next((binary for binary in usable if binary), None)

    def require_runnable(self) -> None:
        if not self.binaries:
            raise BundleError(
                f"{self.name} is a plugin, with nothing for a watch.",
                "It runs on the phone, and serves data to other apps.",
                "Use the pebble CLI: `pebble install --emulator emery`, or `pebble publish`.",
            )
        if all(binary.from_sdk_1 for binary in self.binaries.values()):
            raise BundleError(
                "This bundle runs on no current watch or emulator.",
                "It was built with SDK 1, whose apps need firmware 1.",
                "Look for a newer release, or port its source to the current SDK.",
            )

    def member(self, name: str) -> bytes:
        """A file of the archive; empty if it is absent or damaged."""
        with suppress(*_DAMAGE, ValueError), zipfile.ZipFile(io.BytesIO(self.data)) as archive:
            return _member(archive, name, MAX_BYTES)
        return b""


def read(path: Path) -> Bundle:
    return parse(read_bytes(path, MAX_BYTES), path.name)


def parse(data: bytes, name: str = "The file") -> Bundle:
    """Read a bundle, checking each part's size and checksum as the watch would."""
    try:
        if not data.startswith(b"PK"):
            raise _Invalid(_what_else(data))
        # Before zipfile makes an object of each.
        if data.count(_DIRECTORY_ENTRY) > MAX_FILES:
            raise _Invalid(f"It holds more than {MAX_FILES:,} files")
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            return _read_archive(archive, data)
    except _Invalid as error:
        why = str(error)
    except (*_DAMAGE, ValueError, OverflowError) as error:
        why = f"The archive is damaged or cut short ({error})"
    raise BundleError(
        f"{name} is not a valid Pebble bundle.",
        f"{why[:200]}.",
        "Build it again with pebble_build, or download it again.",
    )


def footprint(binary: bytes) -> int:
    """The RAM that an app's or a worker's code and static data take."""
    # From header version 16.1 on, the size has a third byte, where older ones have padding.
    high = binary[0x83:0x84] if binary[8:10] >= _WIDE_SIZES_HEADER else b""
    return int.from_bytes(binary[0x80:0x82] + high, "little")


def crc(data: bytes) -> int:
    """The STM32's CRC-32: unreflected, over little-endian words."""
    whole = len(data) - len(data) % 4
    tail = data[whole:].rjust(4, b"\0") if whole < len(data) else b""
    swapped = bytearray(whole)
    for index in range(4):
        swapped[index::4] = data[3 - index : whole : 4]
    # zlib's CRC is the same polynomial, reflected; mirroring the bits lets C do the work.
    reflected = zlib.crc32((swapped + tail).translate(_BIT_REVERSED)) ^ 0xFFFFFFFF
    return int(f"{reflected:032b}"[::-1], 2)


def _what_else(data: bytes) -> str:
    start = data[:1000].removeprefix(codecs.BOM_UTF8).lstrip()
    for mark, kind in (
        (b"<", "a web page"),
        (b"version https://git-lfs", "a Git LFS pointer; `git lfs pull` fetches the file"),
        (b"\x1f\x8b", "compressed with gzip; unpack it first"),
        (_MAGIC, "a bare app binary; the bundle is the .pbw in the build folder"),
    ):
        if start.startswith(mark):
            return f"It is {kind}"
    return "It is not a zip archive" if data else "It is empty"


def _why_no_app(names: set[str]) -> str:
    if any(name.lower().endswith(".pbw") for name in names):
        return "It is a zip with a bundle inside; unpack it first"
    if any(name.endswith("/pebble-app.bin") for name in names) and "appinfo.json" not in names:
        return "Its files are inside a folder, as after unpacking it and zipping that folder"
    return "It holds no app binary"


def _info_from_header(binary: Binary) -> dict[str, Any]:
    name, company = (
        binary.app[start : start + 32].partition(b"\0")[0].decode(errors="replace")
        for start in (24, 56)
    )
    return {
        "shortName": name,
        "companyName": company,
        "versionLabel": f"{binary.app[12]}.{binary.app[13]}",
        "watchapp": {"watchface": bool(binary.app[96] & 1)},
    }


def _read_archive(archive: zipfile.ZipFile, data: bytes) -> Bundle:
    if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise _Invalid(f"It unpacks to more than {MAX_UNPACKED_BYTES // MB} MB")
    names = set(archive.namelist())
    binaries = {}
    for platform in PLATFORMS.values():
        folders = [f"{platform.name}/", ""] if platform.name == "aplite" else [f"{platform.name}/"]
        folder = next((item for item in folders if f"{item}manifest.json" in names), None)
        if folder is not None:
            binaries[platform] = _read_binary(archive, folder, platform)
    first = next(iter(binaries.values()), None)
    if not first and "appinfo.json" not in names:
        raise _Invalid(_why_no_app(names))
    info = (
        _info_from_header(first) if first and first.from_sdk_1 else _json(archive, "appinfo.json")
    )
    if not first and not isinstance(info.get("plugin"), dict):
        raise _Invalid(_why_no_app(names))
    keys, capabilities, kind = info.get("appKeys"), info.get("capabilities"), info.get("watchapp")
    return Bundle(
        uuid=first.uuid if first else str(uuid.UUID(str(info.get("uuid")))),
        name=str(info.get("longName") or info.get("displayName") or info.get("shortName") or ""),
        company=str(info.get("companyName") or ""),
        version=str(info.get("versionLabel") or ""),
        watchface=isinstance(kind, dict) and bool(kind.get("watchface")),
        has_javascript="pebble-js-app.js" in names,
        capabilities=tuple(str(item) for item in capabilities if item)
        if isinstance(capabilities, list)
        else (),
        message_keys=_message_keys(keys) if isinstance(keys, dict) else {},
        binaries=binaries,
        appinfo=info,
        data=data,
    )


def _message_keys(keys: dict[str, Any]) -> dict[str, int]:
    # In an appinfo.json that was typed by hand, a number can be "7" or 7.0.
    numbers = {key: re.fullmatch(r"([0-9]{1,10})(\.0)?", str(keys[key])) for key in keys}
    return {key: int(number[1]) for key, number in numbers.items() if number}


def _read_binary(archive: zipfile.ZipFile, folder: str, platform: Platform) -> Binary:
    manifest = _json(archive, f"{folder}manifest.json")
    app, resources, worker = (
        _part(archive, folder, manifest.get(key)) for key in ("application", "resources", "worker")
    )
    if manifest.get("type") == "firmware":
        raise _Invalid("It is firmware, not an app")
    if not app or len(app) < _HEADER_BYTES or not app.startswith(_MAGIC):
        raise _Invalid(f"The binary for {platform} is not a Pebble app")
    # SDK 1's header has one more word before the UUID.
    start = 108 if app[8] == _SDK_1_HEADER else 104
    return Binary(platform, str(uuid.UUID(bytes=app[start : start + 16])), app, resources, worker)


def _part(archive: zipfile.ZipFile, folder: str, entry: object) -> bytes | None:
    if not isinstance(entry, dict):
        return None
    name = f"{folder}{entry.get('name')}"
    content = _member(archive, name)
    if entry.get("size", len(content)) != len(content):
        raise _Invalid(f"{name} does not have the size that its manifest gives")
    if "crc" in entry and entry["crc"] != crc(content):
        raise _Invalid(f"{name} does not have the checksum that its manifest gives")
    return content


def _member(archive: zipfile.ZipFile, name: str, limit: int = MAX_PART_BYTES) -> bytes:
    try:
        entry = archive.getinfo(name)
    except KeyError:
        raise _Invalid(f"It has no {name}") from None
    if entry.file_size > limit:
        raise _Invalid(f"{name} unpacks to more than {limit // MB} MB")
    if entry.flag_bits & 1:
        raise _Invalid(f"{name} is protected by a password")
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise _Invalid(f"{name} is compressed in a way that phones cannot read")
    # Bounded by the stated size, which an archive can understate.
    with archive.open(entry) as member:
        return member.read(entry.file_size)


def _json(archive: zipfile.ZipFile, name: str) -> dict[str, Any]:
    content = _member(archive, name)
    try:
        value = json.loads(content.decode(encoding_of(content), errors="replace"))
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        raise _Invalid(f"{name} is not a JSON object")
    return value
