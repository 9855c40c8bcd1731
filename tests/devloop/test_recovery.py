import pytest

from pebble_mcp.devloop import sdk
from pebble_mcp.devloop.emulator import state_file
from pebble_mcp.devloop.sdk import process
from pebble_mcp.platforms import DEFAULT
from tests import probe
from tests.fakes import bundles, pebble_cli, phone


@pytest.mark.parametrize("part", ["qemu", "phone"])
@pytest.mark.parametrize("fault", ["suspend", "kill"])
def test_a_frozen_or_killed_emulator_is_restarted_with_its_data(any_emulator, tools, part, fault):
    project = probe.make()
    tools.ok("pebble_install", target=project)
    tools.ok("emu_input", button="up")
    old = probe.emulator().processes()
    getattr(probe.process_of(part), fault)()
    again = tools.ok("pebble_install", target=project, reset="none")
    assert "Restarted the emery emulator" in again["recovery"][-1]
    assert again["text"][0] == "Count 1"
    assert not any(map(process.is_alive, old))


def test_a_press_is_not_sent_to_the_screen_that_a_restart_left(fake_emulator, tools):
    tools.ok("pebble_install", target=probe.make())
    probe.process_of("qemu").kill()
    refused = tools.fails("emu_input", button="select")
    assert "nothing was sent" in refused["error"] and refused["recovery"]
    assert phone.notes("press") == []
    assert tools.ok("emu_screenshot")["text"] == ["Launcher"]


def test_a_press_that_may_have_arrived_is_never_replayed(fake_emulator, tools):
    probe.make()
    phone.set_quirks("hangs-on-press")
    failed = tools.fails("flow_run", flow_text="app probe\nshot before\npress select\npress up")
    assert "may or may not" in failed["error"] and failed["failures"][0]["line"] == 3
    assert [shot["name"] for shot in failed["shots"]] == ["before"]
    assert len(phone.notes("press")) == 1


def test_a_press_on_a_watch_that_hardly_ran_is_doubted_and_not_repeated(fake_emulator, tools):
    tools.ok("pebble_install", target=probe.make())
    phone.set_quirks("starved")
    answer = tools.ok("emu_input", button="up")
    assert "1 of 1 presses changed nothing and may be lost" in answer["notes"][0]
    assert len(phone.notes("press")) == 1


def test_an_install_that_did_not_launch_is_not_a_success(fake_emulator, tools):
    phone.set_quirks("skips-a-launch")
    answer = tools.ok("pebble_install", target=probe.make())
    assert answer["running"] == probe.UUID and "did not launch" in answer["recovery"][0]


@pytest.mark.parametrize("content", ['{"damaged": true}', "will not boot"])
def test_a_bad_flash_image_is_kept_aside(fake_emulator, tools, content):
    folder = sdk.find_sdk().emulator_data(DEFAULT)
    folder.mkdir(parents=True)
    (folder / phone.FLASH).write_text(content)
    answer = tools.ok("pebble_install", target=probe.make(), reset="none")
    (aside,) = folder.glob("*.old")
    assert aside.read_text() == content
    assert f"rename {aside}" in answer["recovery"][-1]


def test_each_remedy_is_tried_once(fake_emulator, tools):
    phone.set_quirks("refuses-installs")
    failed = tools.fails("pebble_install", target=probe.make())
    assert "does not recover" in failed["error"]
    for done, remedy in zip(failed["recovery"], ("Reconn", "Restart", "fresh"), strict=True):
        assert remedy in done
    assert len(phone.notes("qemu")) == 3


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"<html>Not found</html>", "web page"),
        (bundles.make_pbw()[:-40], "cut short"),
        (bundles.make_pbw(["chalk"]), "not built for emery"),
    ],
    ids=["page", "truncated", "other platform"],
)
def test_a_bad_bundle_is_refused_before_any_boot(fake_emulator, tools, machine, content, cause):
    (machine / "app.pbw").write_bytes(content)
    assert cause in tools.fails("pebble_install", target="app.pbw").raw
    assert cause in tools.fails("flow_run", flow_text="platforms emery\npbw app.pbw").raw
    assert pebble_cli.calls() == []


def test_a_qemu_that_cannot_start_is_named_and_leaves_nothing(fake_emulator, tools, monkeypatch):
    monkeypatch.setenv("PEBBLE_QEMU_PATH", "/no/such/qemu")
    failed = tools.fails("emu_start")
    assert "/no/such/qemu" in failed["why"] and "PEBBLE_QEMU_PATH" in failed["next"]
    assert state_file.recorded() == probe.started_here() == []


def test_a_large_install_that_hangs_is_named_and_costs_no_flash(fake_emulator, tools, machine):
    phone.set_quirks("refuses-installs")
    (machine / "big.pbw").write_bytes(bundles.make_pbw(resources=bytes(200_000)))
    failed = tools.fails("pebble_install", target="big.pbw")
    assert "over 100 kB" in failed["next"] and len(failed["recovery"]) == 2


def test_a_watch_that_may_be_booting_is_not_asked_what_runs(fake_emulator, tools):
    # Before its first app has started, that question crashes the real firmware.
    probe.make()
    tools.ok("flow_run", flow_text="contentsize medium\napp probe")
    tools.ok("emu_stop")
    tools.ok("pebble_install", target="probe")
    assert phone.notes("asked what runs") == []
