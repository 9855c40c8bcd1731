"""What the sources use that the manifest does not ask the phone for."""

import ipaddress
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from pebble_mcp.devloop.project.problems import Problem, Severity, add_call, update_call
from pebble_mcp.devloop.project.sources import Source, first_use

_REQUEST = r"new (?:XMLHttpRequest|WebSocket)\b"
# Up to the end of the host, so that one which is put together at run time is not taken for whole.
_ADDRESS = r"""(openURL\(\s*)?['"`](?:https?|wss?)://([A-Za-z0-9.-]*[A-Za-z0-9])(?=[:/?]|['"`][^+]*?[;,)])"""
_LOCAL_SUFFIXES = (".localhost", ".local", ".home.arpa", ".internal")
_TIMELINE_HOSTS = ("timeline-api.rebble.io", "timeline-api.getpebble.com")


@dataclass(frozen=True)
class _Need:
    in_c: bool
    pattern: str
    capability: str | None
    permission: str | None
    otherwise: str


_NEEDS = (
    _Need(False, r"\bnavigator\.geolocation", "location", "Location", "the phone may refuse"),
    _Need(False, r"\bshowConfiguration\b|new Clay\b", "configurable", None, "no settings open"),
    _Need(
        False,
        r"\bgetTimelineToken|\btimeline(?:Uns|S)ubscri\w+",
        None,
        "Timeline",
        "the call fails",
    ),
    _Need(True, r"\bhealth_service_\w+", "health", None, "the user is not told of its use"),
    _Need(True, r"\bmic_(capture|stream_to_phone)_start", None, "WatchMicrophone", "it is refused"),
)
LINKED = {
    "Health": r"\bhealth_service_(?!get_measurement_system)\w+",
    "Timers": r"\btimer_service_create\b",
}
"""Permissions that later SDKs insist on as they link, and the calls that need them."""


def asked_for(version: object, permissions: object, *, by_default: bool) -> list[Any] | None:
    """`usesPermissions`, or None where the phone does not go by it: below manifest version 2."""
    if not (version >= 2 if isinstance(version, int) else by_default):
        return None
    return permissions if isinstance(permissions, list) else []


def problems(
    sources: Sequence[Source],
    capabilities: Collection[str],
    asked: list[Any] | None,
    enforced: Collection[str] = (),
) -> Iterator[Problem]:
    """`enforced` are those of `LINKED` that the SDK knows."""
    own = [_entry(item) for item in asked or () if not _entry(item).get("plugin")]
    granted = [entry.get("name") for entry in own]
    c_files = [item for item in sources if item.is_c]
    scripts = [item for item in sources if not item.is_c]
    for need in _NEEDS:
        if asked is not None and need.permission:
            setting, name, held = "usesPermissions", need.permission, need.permission in granted
        else:
            setting, name = "capabilities", need.capability or ""
            held = not name or name in capabilities or (name == "health" and "Health" in enforced)
        if not held and (use := first_use(c_files if need.in_c else scripts, need.pattern)):
            yield _lacking(use, setting, name, need.otherwise, "warning")
    for name in enforced:
        if name not in granted and (use := first_use(c_files, LINKED[name])):
            yield _lacking(use, "usesPermissions", name, "the build fails", "error")
    if asked is not None and (request := first_use(scripts, _REQUEST)):
        yield from _network(scripts, own, request)


def _entry(item: object) -> dict[str, Any]:
    return item if isinstance(item, dict) else {"name": item}


def _lacking(
    use: tuple[str, int, str], setting: str, name: str, otherwise: str, severity: Severity
) -> Problem:
    message = f'{use[2]} needs "{name}" in {setting}; without it {otherwise}.'
    return Problem(*use[:2], message, f"{add_call(setting, name)}.", severity)


def _network(
    scripts: Sequence[Source], own: list[dict[str, Any]], request: tuple[str, int, str]
) -> Iterator[Problem]:
    granted = [entry.get("name") for entry in own]
    hosts: dict[str, tuple[str, int]] = {}
    for source in scripts:
        for line, match in source.find(_ADDRESS):
            if not match[1] and match[2] != "www.w3.org":
                hosts.setdefault(match[2].lower(), (source.name, line))
    if not hosts and "Internet" not in granted and "LocalNetwork" not in granted:
        yield _lacking(request, "usesPermissions", "Internet", "requests are refused", "warning")
    lists = [_domains(entry) for entry in own if entry.get("name") == "Internet"]
    for host, place in hosts.items():
        if special := "Timeline" if host in _TIMELINE_HOSTS else _is_local(host) and "LocalNetwork":
            if special not in granted:
                use = (*place, f"A request to {host}")
                yield _lacking(use, "usesPermissions", special, "it is refused", "warning")
        elif not any(not item or f".{host}".endswith(item) for item in lists):
            message = (
                f'No "Internet" in usesPermissions covers {host}, so a request to it is refused.'
            )
            entry = {"name": "Internet", "parameters": {"domains": [host]}}
            fix = update_call(**{"+usesPermissions": [entry]})
            yield Problem(*place, message, f"{fix}.", "warning")


def _domains(entry: dict[str, Any]) -> tuple[str, ...]:
    """Each after a dot, since it covers its subdomains. With none, every host is covered."""
    named = _entry(entry.get("parameters")).get("domains")
    return (
        tuple(f".{str(item).lower().strip('.')}" for item in named) if type(named) is list else ()
    )


def _is_local(host: str) -> bool:
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return f".{host}".endswith(_LOCAL_SUFFIXES)
