"""Clay's settings page without a browser: its fields, and the answer that it would give.

The config is taken from the page that the app opens, so it may be JSON, a module or computed.
"""

import html
import math
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pebble_mcp.design import palette
from pebble_mcp.devloop.phone.fields import Field, as_text, choose
from pebble_mcp.devloop.watch.device import Device
from pebble_mcp.errors import InputError

_SETUP = re.compile(r"<script>([^<]{0,200}window\.clayConfig\s*=.*?)</script>", re.DOTALL)
_CAPABILITY = re.compile(
    r"\b(\w{1,40}):\s*\{\s*platforms:\s*\[([^\]]*)\],\s*minFwMajor:\s*(\d+),\s*minFwMinor:\s*(\d+)"
)
_EMPTY_FUNCTION = re.compile(r"function\s*\(\)\s*\{\s*\}")
_LAYOUTS = {"BLACK_WHITE": ["000000", "ffffff"], "GRAY": ["000000", "aaaaaa", "ffffff"]}
_LEVELS = ("00", "55", "aa", "ff")
_ALL_COLORS = [red + green + blue for red in _LEVELS for green in _LEVELS for blue in _LEVELS]
# From linear sRGB to XYZ, divided by the white of D65.
_XYZ = ((0.4339, 0.3762, 0.1899), (0.2126, 0.7152, 0.0722), (0.0177, 0.1095, 0.8729))


@dataclass(frozen=True)
class Page:
    fields: list[Field]
    has_custom_function: bool

    def response(self, values: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
        """What saving the page gives, once these fields are changed."""
        chosen = {field.key: field.value for field in self.fields}
        for name, value in values.items():
            field = choose(self.fields, name)
            given = value["value"] if isinstance(value, dict) and "value" in value else value
            chosen[field.key] = field.accept(given)
        return {
            str(field.key): ({} if chosen[field.key] is None else {"value": chosen[field.key]})
            | ({"precision": field.precision} if field.precision else {})
            for field in self.fields
        }


def read(device: Device, markup: str) -> Page | None:
    """None if it is not Clay's."""
    if not (setup := _SETUP.search(markup)):
        return None
    result = "[window.clayConfig, window.claySettings, window.clayMeta, String(window.customFn)]"
    source = f"(function (window) {{ {setup[1]}\n; return {result}; }})({{}})"
    config, stored, meta, custom = device.watch.phone.call("evaluate", 10, source=source)
    # Each version of Clay has its own table, and an old one does not know the new watches.
    watch = (meta or {}).get("activeWatchInfo") or {}
    version = tuple(watch.get("firmware", {}).get(part, 0) for part in ("major", "minor"))
    has = {
        name
        for name, platforms, major, minor in _CAPABILITY.findall(markup)
        if watch.get("platform") in re.findall(r"\w+", platforms)
        and version >= (int(major), int(minor))
    }
    fields = [_field(item, stored or {}, "BW" in has or not watch) for item in _items(config, has)]
    return Page(fields, not _EMPTY_FUNCTION.fullmatch(custom))


def _items(item: Any, has: set[str]) -> Iterator[dict[str, Any]]:
    if isinstance(item, list):
        for each in item:
            yield from _items(each, has)
    elif isinstance(item, dict) and all(
        (need.removeprefix("NOT_") in has) != need.startswith("NOT_")
        for need in item.get("capabilities") or []
    ):
        if item.get("type") == "section":
            yield from _items(item.get("items"), has)
        elif item.get("messageKey"):
            yield item


def _field(item: dict[str, Any], stored: dict[str, Any], black_and_white: bool) -> Field:
    key, kind = str(item["messageKey"]), str(item.get("type"))
    attributes = item.get("attributes") or {}
    value = stored.get(key, item.get("defaultValue", ""))
    field = Field(key, _plain(item.get("label", "")), kind, value)
    if kind == "toggle":
        field.value = value not in (None, False, 0, "")
    elif kind == "input":
        field.input_type = attributes.get("type")
        field.value = "" if _refuses(field, value) else as_text(value)
    elif kind in ("select", "radiogroup"):
        field.choices = dict(_options(item.get("options") or []))
        unchosen = "" if kind == "select" else None
        field.value = as_text(value) if as_text(value) in field.choices else unchosen
    elif kind == "checkboxgroup":
        field.choices = [_plain(option) for option in item.get("options") or []]
        ticked = value if isinstance(value, list) else []
        field.value = [bool(ticked[at : at + 1] and ticked[at]) for at in range(len(field.choices))]
    elif kind == "slider":
        limits = {"min": 0, "max": 100, "step": 1}
        field.min, field.max, field.step = (float(item.get(it, limits[it])) for it in limits)
        field.value = field.on_slider(value)
    elif kind == "color":
        automatic = "COLOR" if not black_and_white else "GRAY" if item.get("allowGray") else None
        field.colors = _colors(item.get("layout") or automatic or "BLACK_WHITE")
        field.value = _nearest(_color_number(value), field.colors)
    return field


def _refuses(field: Field, value: object) -> bool:
    with suppress(InputError):
        field.accept(value)
        return False
    return True


def _options(options: list[Any]) -> Iterator[tuple[str, str]]:
    for option in filter(lambda it: isinstance(it, dict), options):
        if isinstance(value := option.get("value", ""), list):
            yield from _options(value)
        else:
            yield as_text(value), _plain(option.get("label", ""))


def _colors(layout: Any) -> list[int]:
    if isinstance(layout, str):
        layout = _LAYOUTS.get(layout, _ALL_COLORS)
    cells = [cell for row in layout for cell in (row if isinstance(row, list) else [row])]
    return [_color_number(cell) for cell in cells if cell is not False and cell is not None]


def _color_number(value: Any) -> int:
    with suppress(ValueError, TypeError):
        return int(value.removeprefix("#"), 16) if isinstance(value, str) else int(value)
    return 0


def _nearest(color: int, colors: list[int]) -> int:
    return min(colors, key=lambda it: math.dist(_lab(it), _lab(color)), default=color)


def _lab(color: int) -> tuple[float, float, float]:
    """Clay rounds a colour to its picker's by distance in CIELAB."""
    light = [palette.linear(color >> shift & 255) for shift in (16, 8, 0)]
    shares = (sum(weight * it for weight, it in zip(row, light, strict=True)) for row in _XYZ)
    x, y, z = (math.cbrt(it) if it > 0.008856 else 7.787 * it + 16 / 116 for it in shares)
    return 116 * y - 16, 500 * (x - y), 200 * (y - z)


def _plain(markup: object) -> str:
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", as_text(markup))).split())
