"""Learning a settings page's fields, and the steps that save it."""

import json
from collections.abc import Mapping
from typing import Any

from pebble_mcp.audit.probe import Probe
from pebble_mcp.devloop.phone import clay, page, settings
from pebble_mcp.devloop.phone.fields import Field, as_text
from pebble_mcp.devloop.watch.device import Device
from pebble_mcp.flow.words import quote


def has_settings(probe: Probe) -> bool:
    return b"showConfiguration" in probe.app.member("pebble-js-app.js")


def clay_fields(probe: Probe) -> list[Field]:
    def read(device: Device) -> list[Field]:
        found = clay.read(device, settings.open_page(device).markup or "")
        return found.fields if found else []

    return probe.ask(read, saving({})) if settings.uses_clay(probe.app) else []


def saving(values: Mapping[str, Any]) -> str:
    return f"settings {json.dumps(values, ensure_ascii=False)}"


def browser_fields(probe: Probe, rules: str) -> list[Field]:
    """Those of any other page that a person can change. Without any, `rules` are skipped."""
    before = len(probe.requests())
    seen: dict[str, Any] = probe.ask(lambda device: page.topic(device, ""), "settings open")
    fields = [it for it in seen.get("fields", ()) if it.key and not it.locked]
    if len(probe.requests()) > before:
        # It would fail here for want of what it loads, which is no fault of the app's.
        why = "Its settings page needs the network."
    elif not fields:
        why = seen.get("note", "Its settings page shows no field that has a name or an id.")
    else:
        return fields
    probe.skip(rules, why)
    return []


def saving_in_browser(values: Mapping[str, Any]) -> list[str]:
    changes = (f"settings set {quote(key)} {quote(as_text(it))}" for key, it in values.items())
    return ["settings open", *changes, "settings save"]
