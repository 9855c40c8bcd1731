"""Getting a bundle onto a watch, and erasing an app's data.

On an emulator that this server booted, the phone's hook sends only the parts that changed.
"""

import random
import time
import uuid
from functools import lru_cache
from pathlib import Path

from libpebble2.communication.transports.websocket.protocol import (
    WebSocketInstallBundle,
    WebSocketInstallStatus,
)
from libpebble2.protocol.blobdb import BlobCommand, BlobDatabaseID, BlobResponse, DeleteCommand
from libpebble2.protocol.transfers import PutBytesResponse

from pebble_mcp.bundle import Bundle
from pebble_mcp.devloop.watch.camera import WatchClock
from pebble_mcp.devloop.watch.device import Device
from pebble_mcp.devloop.watch.link import Wedged
from pebble_mcp.devloop.watch.timeouts import stretched

_REAL_PHONE_SECONDS = 300
_SILENCE_SECONDS = 30
# pypkjs gives up on a silent watch after 15 s, with the same status as for a refusal.
_REFUSAL_SECONDS = 10
_ERASE_SECONDS = 6


def send(device: Device, app: Bundle) -> None:
    """Nothing is asked of the watch meanwhile: each request is one more job in a queue that the
    transfer nearly fills, and the firmware resets when it overflows."""
    link = device.watch.link
    limit = stretched(_SILENCE_SECONDS) if device.emulator else _REAL_PHONE_SECONDS
    with link.listening(WebSocketInstallStatus) as end, link.listening(PutBytesResponse) as chunks:
        link.send(WebSocketInstallBundle(pbw=app.data))
        heard, count = time.monotonic(), 0
        while not (answer := end.poll(1)) and time.monotonic() - heard < limit:
            if chunks.packets.qsize() > count:
                heard, count = time.monotonic(), chunks.packets.qsize()
    silence = time.monotonic() - heard
    if answer and answer.status == WebSocketInstallStatus.StatusCode.Success:
        return
    if answer and (silence < _REFUSAL_SECONDS or not device.emulator):
        raise Wedged("The phone could not install the app.", flash_suspect="install")
    unpaced = device.emulator and count and not device.watch.phone.hooked
    raise Wedged(
        f"The install made no progress for {silence:.0f} s.",
        advice="Call emu_stop and try again: an emulator that this server boots paces large "
        "transfers, which can otherwise reset the firmware."
        if unpaced
        else "",
    )


def erase(device: Device, app: str) -> None:
    """Erase a closed app's data on an emulator, and no other app's."""
    phone, sdk = device.watch.phone, device.sdk
    in_place = phone.hooked and sdk and _stores_by_uuid(sdk.platform_dir(device.platform) / "qemu")
    if not (in_place and phone.call("erase", _ERASE_SECONDS, app=app)):
        _remove(device, app)
    if device.data_dir:
        for file in (device.data_dir / "localstorage").glob(f"{app}*"):
            file.unlink(missing_ok=True)


def _remove(device: Device, app: str) -> None:
    watch = device.watch
    token = random.randrange(1, 65535)
    removal = DeleteCommand(key=uuid.UUID(app).bytes)
    with watch.link.listening(BlobResponse) as answers:
        watch.link.send(BlobCommand(token=token, database=BlobDatabaseID.App, content=removal))
        answers.expect("answer to the removal", _ERASE_SECONDS, lambda it: it.token == token)
    # The watch refuses an install until the removal is done, and the app's JS must have closed.
    WatchClock(watch).wait(0.08)


@lru_cache(maxsize=8)
def _stores_by_uuid(images: Path) -> bool:
    """Older firmware names an app's storage by a number that only it knows."""
    image = images / "qemu_micro_flash.bin"
    return image.is_file() and b"\0ps" + b"%02x" * 16 + b"\0" in image.read_bytes()
