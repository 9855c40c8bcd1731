"""Stands in QEMU's place, and starts it with its ports on loopback only.

The CLI would open the monitor, which can read and write any file, to the whole network. A QMP port
is added, since the monitor cannot touch the screen. This file is copied out and run by itself, so
it imports only the standard library.
"""

import os
import re
import socket
import sys

REAL_QEMU = "PEBBLE_MCP_REAL_QEMU"


def confined(arguments: list[str]) -> list[str]:
    return [
        f"127.0.0.1{argument}"
        if before == "-vnc" and argument.startswith(":")
        else re.sub(r"^tcp::", "tcp:127.0.0.1:", argument)
        for before, argument in zip(["", *arguments], arguments, strict=False)
    ]


def waiting_for_console(arguments: list[str]) -> list[str]:
    """The CLI waits for ever for a line on the third serial port. On a busy machine it connects
    after that line has passed, unless QEMU waits for it."""
    ports = [at + 1 for at, argument in enumerate(arguments) if argument == "-serial"]
    return [
        re.sub(",(nowait|wait=off)", "", argument) if at in ports[2:3] else argument
        for at, argument in enumerate(arguments)
    ]


def with_qmp(arguments: list[str]) -> list[str]:
    if "-monitor" not in arguments:
        return arguments
    # The options' spelling depends on QEMU's version, and the CLI has chosen it for the monitor.
    options = arguments[arguments.index("-monitor") + 1].partition(",")[2]
    taken = re.findall(r":(\d+),", " ".join(arguments))
    while True:
        with socket.create_server(("127.0.0.1", 0)) as free:
            if (port := str(free.getsockname()[1])) not in taken:
                return [*arguments, "-qmp", f"tcp:127.0.0.1:{port},{options}"]


if __name__ == "__main__":
    program = os.environ[REAL_QEMU]
    try:
        os.execvp(program, [program, *with_qmp(waiting_for_console(confined(sys.argv[1:])))])
    except OSError as error:
        sys.exit(f"Could not start {program}: {error.strerror}")
