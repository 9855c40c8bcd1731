"""The framebuffer is used only where it gives the very pixels of the watch's own screenshot."""

import socket
from pathlib import Path

import pytest
from PIL import Image

from pebble_mcp import platforms
from pebble_mcp.devloop.emulator.display_memory import FirmwareMemory
from pebble_mcp.devloop.watch.connection import Watch
from pebble_mcp.devloop.watch.frame import Frame
from pebble_mcp.devloop.watch.logs import LogBuffer
from tests import probe
from tests.clients import run_command
from tests.fakes import phone
from tests.fakes.projects import noise


def own_screenshot(platform, machine):
    row = probe.emulator(platform)
    watch = Watch("127.0.0.1", row.phone_port, LogBuffer(), row.platform)
    try:
        return watch.screenshot().save(machine / "truth.png").read_bytes()
    finally:
        watch.link.close()


def exact_shots(tools, platform, machine):
    """Where each picture came from, unlit and lit."""
    tools.ok("pebble_install", target=probe.make(platforms=[platform]), platform=platform)
    sources = []
    for count in range(3):
        shot = tools.ok("emu_screenshot")
        assert shot["text"][0] == f"Count {count}"
        assert Path(shot["path"]).read_bytes() == own_screenshot(platform, machine)
        sources.append(shot["source"])
        assert tools.ok("emu_input", button="up")["text"][0] == f"Count {count + 1}"
    return sources


@pytest.mark.parametrize("platform", platforms.NAMES)
def test_shots_equal_the_watchs_own(any_emulator, tools, machine, platform):
    sources = exact_shots(tools, platform, machine)
    if any_emulator == "fake":
        assert sources[-1] == ("framebuffer" if platform in ("emery", "basalt") else "watch")
    else:
        assert sources[-1] == "framebuffer"


@pytest.mark.parametrize(
    ("quirk", "source"),
    [
        ("new-board", "framebuffer"),
        ("wide-frame", "framebuffer"),
        ("tinted", "watch"),
        ("no-screendump", "watch"),
    ],
)
def test_other_qemus_give_exact_shots_too(fake_emulator, tools, machine, quirk, source):
    phone.set_quirks(quirk)
    assert exact_shots(tools, "emery", machine)[-1] == source


def test_the_fallback_alone_drives_the_real_emulator(real_emulator, tools, machine):
    # With its monitor taken by another client, QEMU gives us no dumps.
    run_command("call", "emu_start")
    with socket.create_connection(("127.0.0.1", probe.emulator().monitor_port)):
        assert exact_shots(tools, "emery", machine) == ["watch"] * 3


def test_round_shots_are_clear_behind_the_bezel_and_correction_is_on_request(fake_emulator, tools):
    tools.ok("pebble_install", target=probe.make(platforms=["chalk"]), platform="chalk")
    raw = tools.ok("emu_screenshot", name="../my shot.png")
    corrected = tools.ok("emu_screenshot", corrected=True, detail=True)
    assert Path(raw["path"]).parent == Path(corrected["path"]).parent
    with Image.open(raw["path"]) as one, Image.open(corrected["path"]) as other:
        assert one.getpixel((0, 0))[3] == 0
        assert one.getpixel((70, 25)) == (255, 85, 0, 255) != other.getpixel((70, 25))
    assert [line["text"] for line in corrected["lines"]] == corrected["text"]


def test_without_fonts_text_is_said_to_be_unavailable(fake_emulator, tools):
    for image in fake_emulator.glob("sdk-core/pebble/*/qemu/*"):
        image.unlink()
    answer = tools.ok("pebble_install", target=probe.make())
    assert "text" not in answer and "no emulator image" in answer["text_unavailable"]
    assert "unavailable" in tools.fails("emu_input", steps='expect no text "Count"')["error"]


@pytest.mark.parametrize("name", ["chalk", "diorite", "gabbro"])
def test_the_firmwares_framebuffer_is_read_in_each_layout(name):
    platform = platforms.find(name)
    width, height = platform.size
    if name == "diorite":
        dump = noise(20 * height + 16)
        rows = (int.from_bytes(dump[20 * y : 20 * y + 18], "little") for y in range(height))
        pixels = bytes(63 * (row >> x & 1) for row in rows for x in range(width))
        truth = Frame(platform, pixels)
    else:
        truth = Frame.of_memory(platform, noise(width * height))
        edges = [platform.hidden(y) * (name == "chalk") for y in range(height)]
        rows = (truth.pixels[y * width + it : (y + 1) * width - it] for y, it in enumerate(edges))
        dump = bytes(edges[0]) + b"".join(rows) + bytes(edges[0] + 14)
    memory = FirmwareMemory(platform, 0x20000000, len(dump))
    assert memory.decode(dump) is None
    memory.learn(dump, truth, dump)
    assert memory.decode(dump) == truth
