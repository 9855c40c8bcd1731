"""The stand-in emulator's two processes. QEMU holds the watch and serves the monitor; pypkjs only
relays, which is enough for either one to be frozen or killed."""

import re
import socket
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

_LIT_SECONDS = 1.0


def run_qemu(arguments):
    from pebble_mcp.platforms import PLATFORMS
    from tests.fakes import phone as phones
    from tests.fakes.serial_watch import SerialWatch

    phones.note("qemu", arguments)
    options = dict(zip(arguments[::2], arguments[1::2], strict=True))
    serial, monitor = (int(re.search(r":(\d+),", options[it])[1]) for it in ("-serial", "-monitor"))
    with socket.create_server(("127.0.0.1", monitor)) as listener:
        kind = SerialWatch if "real-pypkjs" in phones.quirks() else phones.Phone
        phone = kind(PLATFORMS[options["-machine"]], Path(options["-pflash"]).parent, serial)
        if gdb := re.search(r":(\d+),", options.get("-gdb", "")):
            from tests.fakes.debuggable.watch import DebuggableFirmware

            watch = DebuggableFirmware(
                phone.watch.platform, phone.watch.flash_file, phone, phones.quirks
            )
            watch.serve_gdb(int(gdb[1]))
            phone.watch = watch
        if qmp := re.search(r":(\d+),", options.get("-qmp", "")):
            phone.watch.inputs.serve_qmp(int(qmp[1]))
        while True:
            with suppress(OSError), listener.accept()[0] as client, client.makefile() as lines:
                client.sendall(b"QEMU monitor\r\n(qemu) ")
                for line in lines:
                    with phone.lock:
                        client.sendall(_answer(line, phone.watch, phones.quirks()) + b"(qemu) ")


def _answer(command, watch, quirks):
    if command.startswith("info mtree") and "new-board" in quirks:
        return b"  0000000050000000-000000005001ffff (prio 0, ram): pebble-display-fb\r\n"
    if command.startswith("pmemsave 0x50000000"):
        memory = watch.memory(row_align=4).ljust(int(command.split()[2]), b"\0")
        Path(command.split('"')[1]).write_bytes(memory)
    elif command.startswith("screendump") and "no-screendump" not in quirks:
        Path(command.split('"')[1]).write_bytes(_display(watch, quirks))
    return b""


def _display(watch, quirks):
    """The screen as QEMU shows it: dimmed, framed, with a bezel or rounded corners, and shaken."""
    from PIL import Image, ImageDraw

    platform = watch.platform
    lit = time.monotonic() - watch.pressed_at < _LIT_SECONDS
    white = (255 if lit else 120) if "wide-frame" in quirks else (254 if lit else 170)
    levels = [0, white // 3, 2 * white // 3, white]
    if "tinted" in quirks:
        levels = [20, 70, 110, 200]
    screen = Image.frombytes("P", platform.size, bytes(watch.screen()))
    screen.putpalette([levels[index >> shift & 3] for index in range(64) for shift in (4, 2, 0)])
    screen = screen.convert("RGB")
    if watch.app and watch.app.switch("RED_LIGHT"):
        screen = screen.point([*range(256), *bytes(512)])
    edge = (0, 0, platform.width - 1, platform.height - 1)
    if platform.round:
        ImageDraw.Draw(screen).ellipse(edge, outline=(41, 41, 41), width=2)
    elif not platform.color:
        ImageDraw.Draw(screen).point([edge[:2], edge[2:]], (0, 0, 0))
    border = (4, 0) if "wide-frame" in quirks else (2, 2) if platform.name == "basalt" else (0, 0)
    whole = Image.new("RGB", (platform.width + 2 * border[0], platform.height + 2 * border[1]))
    if time.monotonic() < watch.shaking_until:
        watch.shake = -getattr(watch, "shake", 2)
        border = (border[0] + watch.shake, border[1])
    whole.paste(screen, border)
    return b"P6\n%d %d\n255\n" % whole.size + whole.tobytes()


def run_pypkjs(arguments):
    watch_port = int(arguments[1].split(":")[1])
    with socket.create_server(("127.0.0.1", int(arguments[3]))) as listener:
        while True:
            client = listener.accept()[0]
            with suppress(OSError):
                watch = socket.create_connection(("127.0.0.1", watch_port))
                for ends in ((client, watch), (watch, client)):
                    threading.Thread(target=_relay, args=ends, daemon=True).start()


def _relay(source, sink):
    with suppress(OSError):
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := source.recv(65536):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)


if __name__ == "__main__":
    run_pypkjs(sys.argv[1:])
