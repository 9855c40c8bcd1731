"""The topics of `emu_inspect`, of the step `inspect` and of `Watch.inspect`."""

import pkgutil
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pebble_mcp.devloop.watch.device import Device

TOPICS = {
    name: f"debug.topics:{name}"
    for name in ("heap", "stack", "variables", "layers", "calls", "energy", "storage")
} | {"phone": "phone.report:phone_topic", "settings": "phone.page:topic"}
"""Each names a function of (device, expression) under `devloop`, as `module:function`. They are
imported on use, since the tool list needs only the names."""

TAKE_EXPRESSION = ("variables", "calls")


def inspect(device: "Device", what: str, expression: str) -> object:
    return pkgutil.resolve_name(f"pebble_mcp.devloop.{TOPICS[what]}")(device, expression)
