"""What ELF files say of the app and the firmware: symbols, lines, types and how to unwind."""
