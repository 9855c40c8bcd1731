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


def test_a_frozen_emulator_is_not_taken_for_one_at_a_breakpoint(real_emulator, tools, spawn):
    """The first server's debugger still holds the stub."""
    project = probe.make()
    tools.ok("pebble_install", target=project)
    probe.process_of("qemu").suspend()
    assert "Restarted" in spawn().ok("pebble_install", target=project)["recovery"][-1]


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
    phone.set_quirks("stalls-in-press")
    answer = tools.ok("emu_input", button="select")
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
    tools.ok("emu_stop", wipe=True)
    assert list(folder.iterdir()) == [aside]


def test_a_fresh_image_that_does_no_better_gives_way_and_is_tried_once(fake_emulator, tools):
    project, folder = probe.make(), sdk.find_sdk().emulator_data(DEFAULT)
    tools.ok("emu_input", steps="app probe\npress up")
    phone.set_quirks("refuses-installs")
    for remedies in (("Reconn", "Restart", "fresh"), ("Reconn", "Restart")):
        failed = tools.fails("pebble_install", target=project, reset="none")
        assert "does not recover" in failed["error"] and "broken" not in failed.raw
        for done, remedy in zip(failed["recovery"], remedies, strict=True):
            assert remedy in done
        assert list(folder.glob("*.old")) == []
    phone.set_quirks()
    assert tools.ok("pebble_install", target=project, reset="none")["text"][0] == "Count 1"


def test_a_slow_phone_is_waited_for(fake_emulator, tools):
    phone.set_quirks("slow-phone")
    assert "recovery" not in tools.ok("emu_start") and len(phone.notes("qemu")) == 1


def test_a_read_only_server_restarts_nothing(fake_emulator, tools, spawn):
    tools.ok("emu_start")
    looking = spawn("--read-only")
    looking.ok("emu_screenshot")
    qemu = probe.process_of("qemu")
    probe.process_of("phone").kill()
    assert "read-only" in looking.fails("emu_screenshot")["next"]
    assert process.is_alive(qemu) and len(phone.notes("qemu")) == 1


def test_on_macos_the_state_file_is_the_terminals(monkeypatch, machine):
    monkeypatch.setattr("sys.platform", "darwin")
    monkeypatch.setattr("os.confstr", {65537: f"{machine}/T/"}.get)
    assert state_file.path().parent != machine / "T"
    monkeypatch.delenv("TMPDIR")
    assert state_file.path().parent == machine / "T"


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


def test_a_watch_that_may_be_booting_is_not_asked_what_runs(fake_emulator, tools):
    # Before its first app has started, that question crashes the real firmware.
    probe.make()
    tools.ok("flow_run", flow_text="contentsize medium\napp probe")
    tools.ok("emu_stop")
    tools.ok("pebble_install", target="probe")
    assert phone.notes("asked what runs") == []
