"""What users stored with a release opens whole. The release itself wrote or read these files."""

import json
import shutil

import pytest

from pebble_mcp import files, settings
from pebble_mcp.errors import InputError
from pebble_mcp.ring.journal import Journal
from tests import probe
from tests.clients import run_command
from tests.places import REPO
from tests.release import surface

STORED = REPO / "tests" / "release" / "v0_2_0" / "stored"


def as_released(name):
    return json.loads((STORED / f"{name}.json").read_bytes())


def test_the_settings_file_gives_the_same_values():
    assert surface.loaded_settings(STORED / "settings.toml") == as_released("settings")


@pytest.fixture
def old_journal(monkeypatch):
    monkeypatch.setenv("PEBBLE_MCP_TIMEZONE", "Europe/Berlin")
    # Where the release kept it, so that a change of place shows.
    folder = settings.load().data_dir
    folder.mkdir(parents=True)
    shutil.copyfile(STORED / "journal.db", folder / "journal.db")


def test_the_journal_exports_every_entry_as_it_did(old_journal):
    rows = json.loads(run_command("journal", "export").stdout)
    for old, new in zip(as_released("journal"), rows, strict=True):
        assert old.items() <= new.items()


def test_the_journal_can_be_searched_and_added_to(old_journal):
    journal = Journal(settings.load())
    assert [entry.id for entry in journal.search("wave runs")] == [1]
    assert [entry.id for entry in journal.search("cafe")] == [3]
    assert [entry.id for entry in journal.open_reminders(["remind"], 5)] == [5]
    added = journal.add("More waves")
    assert added == as_released("journal")[-1]["id"] + 1
    assert [entry.id for entry in journal.search("waves")] == [added, 1]


def test_the_flow_passes_against_its_baselines(fake_emulator, tools, machine):
    probe.make()
    shutil.copy(STORED / "home.flow", machine)
    shutil.copytree(STORED / "baselines", machine / "baselines")
    run = tools.ok("flow_run", flow_text="home.flow")
    assert run["passed"] and run["safety_rules"] == ["Never hold select."]
    assert [shot["text"][0] for shot in run["shots"]] == ["Count 0", "Count 11"]


@pytest.mark.parametrize(
    ("mark", "codec"),
    [("", codec) for codec in ("utf-8", "cp1252", "utf-16-le", "utf-16-be")]
    + [
        ("\ufeff", codec) for codec in ("utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")
    ],
)
def test_text_opens_in_every_encoding_that_the_release_read(machine, mark, codec):
    """Short files are where detectors of encodings go wrong."""
    for text in (
        "wait 1",
        "press up",
        "expect text 21°",
        'store = "core"\n',
        "# “café” – 5 €\ntap\n",
    ):
        for end in ("", "\x1a"):
            saved = f"{mark}{text}{end}".replace("\n", "\r\n").encode(codec)
            (machine / "saved").write_bytes(saved)
            assert files.read_text(machine / "saved") == text


@pytest.mark.parametrize("text", ["shot a\x01b", "expect log \x1b[0m", "# é\x07\ntap"])
def test_a_control_character_does_not_make_utf_8_binary(text):
    assert files.decode_text(text.encode(), "saved") == text


@pytest.mark.parametrize("data", ["tap".encode("utf-16-le"), b"caf\xe9 \x1b[0m"])
def test_text_that_cannot_be_told_from_binary_is_refused_and_not_misread(data):
    with pytest.raises(InputError, match="not a text file"):
        files.decode_text(data, "saved")
