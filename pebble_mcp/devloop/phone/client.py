"""The server's end of the hook in pypkjs."""

import itertools
import json
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from libpebble2.communication.transports.websocket import protocol as websocket
from libpebble2.protocol.appmessage import AppMessage
from libpebble2.protocol.base import PebblePacket
from libpebble2.protocol.base.types import BinaryArray

from pebble_mcp.devloop.phone.hook import protocol
from pebble_mcp.devloop.phone.traffic import Position
from pebble_mcp.devloop.watch.link import ANSWER_SECONDS, Link
from pebble_mcp.devloop.watch.logs import LogBuffer
from pebble_mcp.errors import WatchError
from pebble_mcp.files import write_atomic

if TYPE_CHECKING:
    from pebble_mcp.devloop.phone.browser import Browser

UNCAUGHT = "ERROR pkjs"
"""The place of a log line that the hook knows to be an uncaught error."""
PAGE_ERROR = "ERROR page"

_BUSY_SECONDS = 2
# pypkjs says this of every packet that QEMU splits, and then decodes it all the same.
_NOISE = "Exception decoding QemuInboundPacket"


class HookPacket(PebblePacket):  # type: ignore[misc]
    json = BinaryArray()


websocket.from_watch[protocol.OPCODE] = HookPacket
websocket.endpoints[HookPacket] = protocol.OPCODE
protocol.decode_leniently()


class PhoneClient:
    """Hears any phone's logs and messages, and calls the hook where there is one."""

    def __init__(
        self, link: Link, logs: LogBuffer, data_dir: Path | None, running: Callable[[], str | None]
    ) -> None:
        """`data_dir` is an emulator's. A real phone has none, and is sent nothing new to it."""
        self.traffic = logs.traffic
        self.hooked = False
        """Known once the watch has answered anything."""
        self.page_url: str | None = None
        """What the app last gave to `Pebble.openURL`."""
        self.page: Browser | None = None
        self.page_picture: Path | None = None
        """The last that was taken of the page in this session."""
        self.seeds: list[tuple[str | None, dict[str, str]]] = []
        """Values for the next app's localStorage, and the app that has got them already."""
        self._link, self._logs, self._data_dir = link, logs, data_dir
        self._numbers = itertools.count()
        link.on(websocket.WebSocketPhoneAppLog, lambda it: self._log(it.payload, running()))
        link.on(websocket.WebSocketRelayToWatch, lambda it: self.traffic.sent_to_watch(it.payload))
        link.on(AppMessage, lambda it: self.traffic.message("phone", it))
        if data_dir:
            link.on(HookPacket, self._heard)
            link.is_busy = self._is_busy
            link.send(HookPacket(json=b'{"call": "hello"}'))

    def require_hook(self) -> None:
        if not self._data_dir:
            raise WatchError(
                "Only an emulator can do that.",
                "A real phone's network, position, storage and pages cannot be reached from here.",
                "Give platform to use an emulator.",
                code="no_phone_control",
            )
        if not self.hooked:
            raise WatchError(
                "This emulator's phone is not under the server's control.",
                "That needs the hook which the server loads into pypkjs as it boots one, and this "
                "one was started some other way, or its pypkjs is too new for the hook.",
                "Call emu_stop, then try again.",
                code="no_phone_control",
            )

    def call(self, name: str, wait: float = ANSWER_SECONDS, /, **arguments: object) -> Any:
        """Run a function of the hook that has `@channel.call`."""
        self.require_hook()
        number = next(self._numbers)
        request = {"id": number, "call": name, "with": arguments}
        with self._link.listening(HookPacket) as inbox:
            self._link.send(HookPacket(json=json.dumps(request).encode()))
            packet = inbox.expect(
                "answer from the phone", wait, lambda it: json.loads(it.json).get("id") == number
            )
        reply = json.loads(packet.json)
        if "error" in reply:
            raise WatchError(
                f"The simulated phone could not do `{name}`.",
                f"{reply['error']}.",
                "See the logs for an error in the app's JavaScript, or else call emu_stop.",
            )
        return reply["result"]

    def close_page(self) -> None:
        page, self.page = self.page, None
        if page:
            page.close()

    def _heard(self, packet: Any) -> None:
        fields = json.loads(packet.json)
        match fields.pop("event", None):
            case "hello":
                self.hooked = True
            case "log":
                self._log(**fields)
            case "request":
                self.traffic.request_changed(**fields)
            case "position":
                self.traffic.add(Position(**fields))
            case "page":
                self.page_url = fields["url"]

    def _log(self, text: str, app: str | None = None, uncaught: bool = False) -> None:
        if _NOISE not in text:
            self._logs.add("phone", UNCAUGHT if uncaught else "pkjs", text, app=app)

    def _is_busy(self) -> bool:
        """Whether the app's JavaScript is what keeps pypkjs from answering."""
        assert self._data_dir
        file = self._data_dir / protocol.BUSY_FILE
        with suppress(OSError):
            if file.read_text() == protocol.STUCK:
                file.unlink()
                raise WatchError(
                    f"{protocol.DOES_NOT_RETURN}.",
                    "It could not be interrupted, so the simulated phone was ended.",
                    "Look for an endless loop or a huge array in the phone code.",
                    code="javascript_hang",
                )
            return time.time() - file.stat().st_mtime < _BUSY_SECONDS
        return False


def copy_out_hook(run_folder: Path) -> Path:
    """A folder for PYTHONPATH. The SDK's Python must see nothing else of this package."""
    source = Path(protocol.__file__).parent
    package = Path("lib", *protocol.__name__.split(".")[:-1])
    files = {parent / "__init__.py": b"" for parent in package.parents[:-2]}
    for file in sorted([*source.glob("*.py"), *source.glob("*.js")]):
        files[package / file.name] = file.read_bytes()
    files[Path("sitecustomize.py")] = files.pop(package / "sitecustomize.py")
    folder = run_folder / f"pypkjs-hook-{zlib.crc32(b''.join(files.values())):08x}"
    for name, content in files.items():
        if not (folder / name).exists():
            write_atomic(folder / name, content)
    return folder
