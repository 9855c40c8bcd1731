"""An emulator's stored data. No flash image that was set aside is ever deleted."""

import os
import shutil
import time
from dataclasses import dataclass
from pathlib import Path

FLASH = "qemu_spi_flash.bin"


@dataclass(frozen=True)
class Trial:
    """A fresh image in place of one that is suspected of a failure."""

    cause: str
    aside: Path

    @classmethod
    def begin(cls, folder: Path, cause: str) -> "Trial | None":
        """The next boot makes the fresh one. None if this cause has had its trial."""
        image, tried = folder / FLASH, folder / f"pebble-mcp-tried-{cause}"
        if tried.exists() or not image.exists():
            return None
        tried.touch()
        stamp = f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"
        return cls(cause, image.rename(folder / f"{FLASH}.{stamp}.old"))

    def undo(self) -> None:
        self.aside.replace(self.aside.with_name(FLASH))


def wipe(folder: Path) -> None:
    """Erase one platform's apps and data. `pebble wipe` would erase every platform's."""
    for path in folder.glob("*"):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        elif not path.match(f"{FLASH}.*.old"):
            path.unlink()
