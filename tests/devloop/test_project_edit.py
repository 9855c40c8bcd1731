"""`update` changes the lines that it must and no others, or nothing at all."""

import difflib
import json
import os
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pebble_mcp.devloop.project import json_edit, json_text
from tests.fakes.bundles import UUID
from tests.fakes.projects import make_project

MANIFEST = f"""{{
  "name": "meteo",
  "author": "Zoë",
  "version": "1.0.0",
  "x-unknown": {{"keep":[1.50,   1e3]}},
  "pebble": {{
    "uuid": "{UUID}",
    "displayName": "Météo",
    "sdkVersion": "3",
    "targetPlatforms": ["emery", "chalk"],
    "messageKeys": [
      "A",
      "B[2]"
    ],
    "watchapp": {{ "watchface": false }}
  }}
}}
"""
STYLES = {
    "clean": lambda text: text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "tabs": lambda text: (
        text.replace("\n      ", "\n\t\t\t").replace("\n    ", "\n\t\t").replace("\n  ", "\n\t")
    ),
    "no final newline": str.rstrip,
}
EDITS = [
    ({"version": "1.1.0"}, '"1.0.0"', '"1.1.0"'),
    ({"name": "天気"}, '"Météo"', '"天気"'),
    ({"watchface": True}, "false }", "true }"),
    ({"+platforms": "Round 2"}, '"chalk"]', '"chalk", "gabbro"]'),
    ({"-platforms": ["Time 2"]}, '"emery", ', ""),
    ({"+messageKeys": ["A", "C"]}, '"B[2]"', '"B[2]",\n      "C"'),
    ({"+messageKeys": ["B[3]", "B"]}, '"B[2]"', '"B[3]"'),
    ({"-messageKeys": "B"}, ',\n      "B[2]"', ""),
    ({"watchapp": {"hiddenApp": True}}, "false }", 'false, "hiddenApp": true }'),
    (
        {"+capabilities": "health"},
        "false }",
        'false },\n    "capabilities": [\n      "health"\n    ]',
    ),
    ({"x-unknown": None}, '\n  "x-unknown": {"keep":[1.50,   1e3]},', ""),
]


@pytest.fixture
def manifest(machine, fake_sdk):
    return make_project(machine / "app", {"package.json": MANIFEST}) / "package.json"


@pytest.fixture
def update(tools, manifest):
    def call(changes, expect=tools.ok):
        return expect("pebble_project", action="update", path=manifest.parent, changes=changes)

    return call


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize(("changes", "old", "new"), EDITS, ids=[next(iter(e[0])) for e in EDITS])
def test_an_edit_keeps_every_other_byte(update, manifest, style, changes, old, new):
    manifest.write_bytes(STYLES[style](MANIFEST).encode())
    assert update(changes)["changed"] == list(changes)
    assert manifest.read_bytes().decode() == STYLES[style](MANIFEST.replace(old, new))


def test_an_edit_that_changes_nothing_writes_nothing(update, manifest):
    before = manifest.stat()
    assert update({"version": "1.0.0", "+messageKeys": "A"})["changed"] == []
    assert manifest.stat().st_ino == before.st_ino


def test_a_new_uuid(update):
    made = update({"uuid": "new"})["project"]["uuid"]
    assert uuid.UUID(made).version == 4
    assert made != UUID


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_update_mends_the_encoding(update, manifest, encoding):
    manifest.write_bytes(MANIFEST.encode(encoding))
    answer = update({})
    assert (answer["changed"], answer["problems"]) == (["encoding"], [])
    assert manifest.read_bytes() == MANIFEST.encode()


@pytest.mark.parametrize("five", [5, "5"])
def test_numbered_keys_keep_their_numbers(update, manifest, five):
    make_project(manifest.parent, messageKeys={"A": five, "B": 2})
    update({"+messageKeys": ["C"], "-messageKeys": ["B"]})
    assert json.loads(manifest.read_bytes())["pebble"]["messageKeys"] == {"A": five, "C": 6}


@pytest.mark.parametrize("key", ["+usesPermissions", "+permissions", "+uses_permissions"])
def test_an_object_starts_a_list_under_any_spelling(update, manifest, key):
    update({key: {"name": "Internet"}})
    assert json.loads(manifest.read_bytes())["pebble"]["usesPermissions"] == [{"name": "Internet"}]


def test_the_same_names_edit_an_appinfo(update, manifest):
    old = {"uuid": UUID, "shortName": "A", "longName": "A", "companyName": "X", "versionLabel": "1"}
    manifest.unlink()
    appinfo = manifest.with_name("appinfo.json")
    appinfo.write_text(json.dumps(old))
    answer = update({"name": "B", "version": "2.0", "sdkVersion": 3, "+messageKeys": ["K"]})
    changed = {"shortName": "B", "longName": "B", "versionLabel": "2.0", "sdkVersion": "3"}
    assert appinfo.read_text() == json.dumps(old | changed | {"appKeys": {"K": 0}})
    assert answer["problems"] == []


@pytest.mark.parametrize(
    ("changes", "says"),
    [
        ({"author": "New", "version": "one"}, "not a version"),
        ({"uuid": None}, "no uuid"),
        ({"platforms": ["emry"]}, "Did you mean emery"),
        ({"-platforms": ["emery", "chalk"]}, "every platform"),
        ({"verison": "1.0.0"}, "Did you mean version"),
        ({"-messageKeys": ["Z"]}, "has no 'Z'"),
        ({"+version": "1"}, "not a list"),
        ({"+dependencies": "pebble-clay"}, "dependencies is not an object"),
        ({"dependencies": ["pebble-clay"]}, "dependencies is not an object"),
        ({"author.name.first": "A"}, "not an object"),
        ({"pebble": None}, "no manifest"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_change_changes_nothing(tools, update, manifest, changes, says):
    assert says in update(changes, tools.fails).raw
    assert manifest.read_text("utf-8") == MANIFEST


def test_a_repeated_key_is_not_half_removed(tools, update, manifest):
    text = MANIFEST.replace('"name"', '"x-unknown": 1,\n  "name"')
    manifest.write_text(text, "utf-8")
    assert "twice" in update({"x-unknown": None}, tools.fails)["why"]
    assert manifest.read_text("utf-8") == text


def test_edits_at_once_all_land(update, manifest):
    update({})
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda number: update({"+messageKeys": f"K{number}"}), range(6)))
    assert len(json.loads(manifest.read_bytes())["pebble"]["messageKeys"]) == 8


@pytest.mark.skipif(os.name != "posix" or os.getuid() == 0, reason="needs permissions that bind")
def test_a_read_only_folder_gives_a_clear_error(tools, update, manifest):
    manifest.parent.chmod(0o555)
    answer = update({"version": "2.0.0"}, tools.fails)
    manifest.parent.chmod(0o755)
    assert "Permission denied" in answer["why"]
    assert manifest.read_text("utf-8") == MANIFEST


def test_an_argument_of_another_action_gets_a_note(tools, manifest):
    answer = tools.ok("pebble_project", action="update", path="app", kind="app", overwrite=False)
    why = "was not used: besides path, update takes changes."
    assert (answer["changed"], answer["notes"]) == ([], [f"kind {why}", f"overwrite {why}"])


VALUES = st.recursive(
    st.sampled_from([None, True, 1, 2.5, "", "é\n", '": "', "\u2028", "]"]),
    lambda inner: (
        st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from("abcé"), inner, max_size=4)
    ),
    max_leaves=10,
)
LAYOUTS = st.sampled_from([{}, {"indent": 2}, {"indent": "\t"}, {"separators": (",", ":")}])


@settings(max_examples=200)
@given(VALUES, VALUES, LAYOUTS)
def test_any_value_can_be_rewritten_as_any_other(old, new, layout):
    text = json_edit.rewritten(json.dumps({"x": old, "y": 0}, **layout), {"x": new, "y": 0})
    assert json_edit.same(json.loads(text), {"x": new, "y": 0})


@given(st.lists(st.integers(), min_size=1, unique=True), st.integers(0, 50))
def test_an_insertion_touches_two_lines_at_most(items, index):
    before = json.dumps(items, indent=2)
    after = json_edit.rewritten(before, [*items[:index], "new", *items[index:]])
    added = [
        line for line in difflib.ndiff(before.split("\n"), after.split("\n")) if line[0] == "+"
    ]
    assert len(added) == 1 + (index >= len(items))


@settings(max_examples=300)
@given(
    st.integers(0, len(MANIFEST)),
    st.integers(0, 3),
    st.text("{}[]\",:'\\/*#\n\t0-.eN“ ", max_size=3),
)
def test_the_reader_finds_a_slip_exactly_when_json_does(start, length, insertion):
    text = MANIFEST[:start] + insertion + MANIFEST[start + length :]
    parsed = json_text.parse(text)
    try:
        value = json.loads(text)
    except ValueError:
        assert parsed.mistakes
    else:
        assert (parsed.mistakes, parsed.root.value) == ([], value)


@pytest.mark.skipif(os.name == "nt", reason="files have no such permissions there")
def test_an_edit_keeps_the_files_permissions(tools, fake_sdk, machine):
    manifest = make_project(machine / "app") / "package.json"
    manifest.chmod(0o640)
    tools.ok("pebble_project", action="update", path="app", changes={"version": "2.0.0"})
    assert "2.0.0" in manifest.read_text() and manifest.stat().st_mode & 0o777 == 0o640
