"""QEMU's gdb stub: the wire protocol, who holds it, and the processor behind it."""
