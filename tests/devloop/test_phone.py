"""A real watch behind a phone's developer connection, played by the stand-in."""

import socket

import pytest

from pebble_mcp.platforms import PLATFORMS
from tests import probe
from tests.fakes import bundles, pebble_cli
from tests.fakes.phone import Phone, notes, set_quirks


@pytest.fixture
def address(fake_emulator, tmp_path):
    phone = Phone(PLATFORMS["flint"], tmp_path / "phone")
    phone.watch.store(probe.UUID, 7)
    yield f"127.0.0.1:{phone.port}"
    phone.close()


def test_install_screens_logs_and_messages_work_and_nothing_is_erased(address, tools):
    first = tools.ok("pebble_install", target=probe.make(platforms=["flint"]), phone=address)
    assert (first["platform"], first["text"][0]) == ("flint", "Count 7")
    assert tools.ok("emu_logs", until_pattern="js launches")["matched"]
    assert "Hello" in tools.ok("emu_input", steps='message WORDS="Hello"')["text"]
    assert "Hello" in tools.ok("emu_screenshot")["text"]
    assert [call["arguments"][0] for call in pebble_cli.calls()] == ["build"]
    # The step `app` erases an emulator's copy only.
    assert tools.ok("emu_input", steps="app probe")["text"][0] == "Count 7"


@pytest.mark.parametrize("step", ["press up", "tap", "time 10:09", "battery 5", 'settings {"a":1}'])
def test_steps_for_emulators_say_so(address, tools, step):
    tools.ok("pebble_install", target=probe.make(platforms=["flint"]), phone=address)
    assert "Only an emulator" in tools.fails("emu_input", steps=step)["error"]


def test_a_large_install_that_the_phone_refuses_is_not_called_a_hang(address, tools, machine):
    set_quirks("refuses-installs")
    (machine / "big.pbw").write_bytes(bundles.make_pbw(["flint"], resources=bytes(200_000)))
    failed = tools.fails("pebble_install", target="big.pbw", phone=address)
    assert failed["why"] == "The phone could not install the app."


def test_wrong_addresses_bundles_and_resets_are_explained(address, tools):
    project = probe.make(platforms=["chalk"])
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        nobody = f"127.0.0.1:{unused.getsockname()[1]}"
        for options, cause in (
            ({"phone": nobody}, "developer connection"),
            ({"phone": "my phone"}, "192.168.1.20"),
            ({"phone": address}, "not built for flint"),
            ({"phone": address, "reset": "platform"}, "never wiped"),
        ):
            assert cause in tools.fails("pebble_install", target=project, **options).raw


def test_a_slow_install_is_sent_once_and_flows_stay_on_the_real_watch(address, tools):
    set_quirks("slow-install", "new-board")
    project = probe.make(platforms=["flint", "emery"])
    assert "recovery" not in tools.ok("pebble_install", target=project, phone=address)
    assert len(notes("install")) == 1
    set_quirks("new-board")
    (shot,) = tools.ok("flow_run", flow_text="app probe\npress up\nshot one")["shots"]
    assert (shot["platform"], shot["text"][0]) == ("flint", "Count 8") and notes("qemu") == []
