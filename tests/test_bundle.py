import gzip
import io
import json
import struct
import uuid
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st
from libpebble2.util.stm32_crc import crc32

from pebble_mcp import bundle
from pebble_mcp.bundle import BundleError
from pebble_mcp.devloop.project.check import check
from pebble_mcp.errors import LimitError
from pebble_mcp.platforms import PLATFORMS
from tests.fakes.bundles import UUID, binary, make_pbw, unzipped, zipped
from tests.fakes.json_values import JSON

VALID = make_pbw(("basalt", "emery"), resources=b"pack", javascript="//")


def changed(files):
    merged = unzipped(VALID) | files
    return zipped({name: content for name, content in merged.items() if content is not None})


def alone(app):
    entry = {"name": "pebble-app.bin", "size": len(app), "crc": crc32(app)}
    return zipped({"manifest.json": json.dumps({"application": entry}), "pebble-app.bin": app})


@pytest.mark.parametrize(
    ("folders", "platforms", "on_emery"),
    [
        ([""], ["aplite"], "aplite"),
        (["", "basalt"], ["aplite", "basalt"], "basalt"),
        (["chalk", "emery", "aplite"], ["aplite", "chalk", "emery"], "emery"),
        (["chalk", "gabbro"], ["chalk", "gabbro"], None),
    ],
    ids=["SDK 2", "early SDK 3", "later", "round only"],
)
def test_the_zip_says_which_platforms_there_are(folders, platforms, on_emery):
    content = bundle.parse(make_pbw(folders, info={"targetPlatforms": ["diorite"]}))
    assert [item.name for item in content.platforms] == platforms
    chosen = content.binary_for(PLATFORMS["emery"])
    assert (chosen and chosen.platform.name) == on_emery
    content.require_runnable()


def test_sdk_1_is_read_from_its_header_and_runs_nowhere(tmp_path):
    newer = binary(name="Oldie", watchface=True)
    app = newer[:8] + b"\x08\x01" + newer[10:104] + bytes(4) + uuid.UUID(UUID).bytes + bytes(20)
    content = bundle.parse(alone(app))
    assert (content.uuid, content.name, content.company) == (UUID, "Oldie", "Example")
    assert (content.version, content.watchface) == ("1.0", True)
    with pytest.raises(BundleError, match="SDK 1"):
        content.require_runnable()
    (tmp_path / "old.pbw").write_bytes(content.data)
    [problem] = check(tmp_path / "old.pbw").problems
    assert "SDK 1" in problem.message


def test_what_a_bundle_holds():
    keys = {"A": 10000, "B": "7", "C": 2.0, "D": "x", "E": True}
    info = {"appKeys": keys, "capabilities": ["", "health"], "uuid": "other"}
    data = make_pbw(name="Tide", watchface=True, resources=b"pack", javascript="//", info=info)
    content = bundle.parse(data)
    assert (content.uuid, content.name, content.watchface) == (UUID, "Tide", True)
    assert content.message_keys == {"A": 10000, "B": 7, "C": 2}
    assert content.capabilities == ("health",)
    assert content.has_javascript
    assert content.binaries[PLATFORMS["emery"]].resources == b"pack"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_appinfo_in_any_usual_encoding(encoding):
    text = '{\r\n"shortName": "Café"}'.encode(encoding)
    assert bundle.parse(changed({"appinfo.json": text})).name == "Café"


def test_what_finder_adds_is_ignored():
    data = changed({"__MACOSX/emery/._manifest.json": b"\0\5", ".DS_Store": b"\0", "emery/": b""})
    assert bundle.parse(data).binaries == bundle.parse(VALID).binaries


def recompressed(method):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", method) as archive:
        for name, content in unzipped(VALID).items():
            archive.writestr(name, content)
    return data.getvalue()


FAULTS = {
    "empty": b"",
    "a web page": b"\xef\xbb\xbf\n<!DOCTYPE html>",
    "Git LFS": b"version https://git-lfs.github.com/spec/v1\n",
    "gzip": gzip.compress(VALID),
    "bare app binary": binary(),
    "not a zip": b'{"error": "gone"}',
    "cut short": VALID[:-30],
    "damaged": VALID[:40] + VALID[60:],
    "bundle inside": zipped({"face.pbw": VALID}),
    "inside a folder": zipped({f"face/{name}": data for name, data in unzipped(VALID).items()}),
    "no app binary": zipped({"appinfo.json": "{}", "src/main.c": ""}),
    "firmware": zipped({"manifest.json": '{"type": "firmware"}'}),
    "no appinfo.json": changed({"appinfo.json": None}),
    "appinfo.json is not a JSON object": changed({"appinfo.json": "[" * 100_000}),
    "no emery/pebble-app.bin": changed({"emery/pebble-app.bin": None}),
    "the size": changed({"emery/app_resources.pbpack": b"longer"}),
    "the checksum": changed({"emery/app_resources.pbpack": b"back"}),
    "not a Pebble app": alone(b"\x7fELF" * 50),
    "phones cannot read": recompressed(zipfile.ZIP_BZIP2),
    "appinfo.json unpacks to more than": changed({"appinfo.json": b" " * 5_000_000}),
    "more than 10,000 files": VALID + b"PK\x01\x02" * 10_001,
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_refusal_names_the_cause(cause):
    with pytest.raises(BundleError) as refusal:
        bundle.parse(FAULTS[cause])
    assert cause in refusal.value.why


def test_a_stated_size_is_refused_before_it_is_unpacked():
    data = bytearray(VALID)
    struct.pack_into("<I", data, data.index(b"PK\x01\x02") + 24, 2**31)
    with pytest.raises(BundleError, match="more than 128 MB"):
        bundle.parse(bytes(data))


def test_a_huge_file_is_not_read(tmp_path):
    with (tmp_path / "huge.pbw").open("wb") as file:
        file.truncate(bundle.MAX_BYTES + 1)
    with pytest.raises(LimitError):
        bundle.read(tmp_path / "huge.pbw")


@given(st.binary(max_size=40))
def test_the_checksum_is_that_of_pebbles_own_library(data):
    assert bundle.crc(data) == crc32(data)


@given(st.lists(st.tuples(st.integers(0, len(VALID) - 1), st.integers(0, 255)), max_size=4))
def test_damage_is_refused_or_harmless(edits):
    data = bytearray(VALID)
    for at, byte in edits:
        data[at] = byte
    try:
        content = bundle.parse(bytes(data))
    except BundleError:
        return
    assert {(item.app, item.resources) for item in content.binaries.values()} == {
        (binary(), b"pack")
    }


@given(st.sampled_from(["longName", "versionLabel", "watchapp", "capabilities", "appKeys"]), JSON)
def test_no_value_in_appinfo_fails_a_bundle(key, value):
    content = bundle.parse(make_pbw(info={key: value}))
    assert all(isinstance(text, str) for text in (content.name, content.version))
    assert all(isinstance(number, int) for number in content.message_keys.values())
