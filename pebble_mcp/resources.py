"""The `pebble://` resources. Each reader imports its library when it is first read."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated
from urllib.parse import parse_qsl

from pebble_mcp import files
from pebble_mcp.errors import NotFoundError, choose_from, quoted
from pebble_mcp.ring.place import journal_path
from pebble_mcp.tools import arguments, reply, watching
from pebble_mcp.tools.arguments import Arg
from pebble_mcp.tools.context import CALL, Call, Scope, service
from pebble_mcp.tools.pipeline import explain
from pebble_mcp.tools.reply import LONG_TEXT_BYTES, Reply

if TYPE_CHECKING:
    from pebble_mcp.companion.store import Store

JSON, MARKDOWN, PNG = "application/json", "text/markdown", "image/png"


@dataclass(frozen=True)
class Resource:
    uri: str
    description: str
    mime_type: str
    read: Callable[..., str | Reply]
    """Its parameters are those of the URI's query."""
    stamp: Callable[[Call], object] = lambda _: None
    """A cheap value that differs once another process has changed the resource."""
    ring: bool = False
    """Whether the ring's toolset has it too."""

    @property
    def name(self) -> str:
        return self.uri.removeprefix("pebble://").replace("://", "/")

    @property
    def template(self) -> str | None:
        names = [item.name for item in arguments.parameters_of(self.read)]
        return f"{self.uri}{{?{','.join(names)}}}" if names else None


def _text_of(module: str, function: str) -> Callable[[], str]:
    return lambda: getattr(importlib.import_module(f"pebble_mcp.{module}"), function)()


def _screen() -> Reply:
    if screen := watching.emulators().latest:
        return Reply(screen, [screen.frame.image()])
    return Reply({"note": "No call has returned a screen yet.", "next": "Call pebble_install."})


def _journal(
    q: str = "",
    limit: Annotated[int, Arg(minimum=1, maximum=50)] = 10,
    offset: Annotated[int, Arg(minimum=0, maximum=10**9)] = 0,
) -> Reply:
    from pebble_mcp.ring.voice import Voice

    journal = service(Voice).journal
    found = journal.search(q, limit + 1, offset)
    rows = [journal.row(entry) for entry in found[:limit]]
    nothing = f"No entry has the words {quoted(q)}." if q else "The journal has no entry here."
    page = {
        "results": rows,
        "offset": offset,
        "returned": len(rows),
        "has_more": len(found) > limit,
    }
    return Reply(page | {"note": None if rows else nothing}, budget=LONG_TEXT_BYTES)


RESOURCES = [
    Resource(
        "pebble://colors",
        "The 64 colours: GColor name, hex, look on the display and on 1-bit watches.",
        JSON,
        _text_of("design.reference", "colors"),
    ),
    Resource(
        "pebble://fonts",
        "The system fonts with their sizes and characters, and the rules for custom fonts.",
        JSON,
        _text_of("design.reference", "fonts"),
    ),
    Resource(
        "pebble://platforms",
        "The seven platforms: watches, screens, memory and resource limits, C defines.",
        JSON,
        _text_of("design.reference", "platforms"),
    ),
    Resource(
        "pebble://wire-conventions",
        "Sending data between phone and watch: keys, types, size arithmetic, delimited strings.",
        MARKDOWN,
        _text_of("design.reference", "wire_conventions"),
    ),
    Resource(
        "pebble://flow-syntax",
        "Every step of the language that flow_run and emu_input speak.",
        MARKDOWN,
        _text_of("flow.syntax", "guide"),
    ),
    Resource(
        watching.SCREEN_URI,
        "The latest screen that a call returned: its text, then its picture. Live.",
        JSON,
        _screen,
    ),
    Resource(
        "pebble://journal",
        "Ideas, bugs and reminders that the user spoke to their ring, newest first. "
        "Search with pebble://journal?q=words; page with offset. Live.",
        JSON,
        _journal,
        stamp=lambda call: files.stamp(journal_path(call.settings)),
        ring=True,
    ),
]


def _of_companion(name: str, description: str) -> Resource:
    def store(call: Call) -> "Store":
        from pebble_mcp.companion.store import Store

        return call.services.get(Store)

    return Resource(
        f"companion://{name}",
        f"{description}, with revision and changed_keys. Live.",
        JSON,
        lambda: Reply(store(CALL.get()).view(name), budget=LONG_TEXT_BYTES),
        lambda call: store(call).revision(name),
    )


_COMPANION = [
    _of_companion("state", "The companion's name, mood, clothes and toasts"),
    _of_companion("mood", "Its energy, affection, patience and comfort_mode"),
    _of_companion("presence", "The connected clients, and which is in focus"),
    _of_companion("speech/live", "What it is saying, and its last lines"),
    _of_companion("diary", "Its latest diary entries"),
    _of_companion("progress", "Its achievements and wardrobe"),
]


def within(scope: Scope) -> list[Resource]:
    offered = [item for item in RESOURCES if item.ring or not scope.ring]
    return offered + _COMPANION if scope.companion else offered


def find(uri: str, scope: Scope) -> Resource:
    offered = {item.uri: item for item in within(scope)}
    if resource := offered.get(uri.partition("?")[0].rstrip("/").lower()):
        return resource
    raise NotFoundError(
        f"There is no resource {quoted(uri)}.",
        "resources/list has all that this server or token offers.",
        choose_from(uri, offered),
    )


def read(uri: str, call: Call) -> list[tuple[str, str | bytes]]:
    """The type and content of each part. Only errors of the tree are raised."""
    resource = find(uri, call.scope)
    given = dict(parse_qsl(uri.partition("?")[2]))
    parameters = arguments.parameters_of(resource.read)
    arguments.refuse_unknown(resource.uri, [item.name for item in parameters], given)
    CALL.set(call)
    try:
        content = resource.read(**arguments.check(resource.uri, parameters, given))
        if isinstance(content, str):
            return [(resource.mime_type, content)]
        result = reply.build(content, call.workspace, call.settings.secrets)
    except Exception as error:
        raise explain(error, call.settings) from None
    return [(resource.mime_type, result.text), *((PNG, png) for png in result.images)]
