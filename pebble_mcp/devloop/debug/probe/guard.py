"""Detaches from the stub when the server lets go of it, or dies.

QEMU keeps a lost client's breakpoints, and would halt for good at the next one. So this process
shares the connection and waits for a pipe from the server to close. It is run by itself, and
imports only the standard library.
"""

import os
import socket
import sys
from contextlib import suppress

# Interrupt, then D, which removes every breakpoint and resumes. QEMU drops bytes until it has seen
# its last reply acknowledged, and the # ends a packet that the server was killed in the middle of.
DETACH = b"#00+\x03+$D#44"


def main(pipe: int, stub: int) -> None:
    os.read(pipe, 1)
    with socket.socket(fileno=stub) as connection, suppress(OSError):
        connection.settimeout(5)
        connection.sendall(DETACH)
        connection.shutdown(socket.SHUT_WR)
        # Closing with replies unread would reset the connection, and lose the request.
        while connection.recv(1 << 16):
            continue


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
