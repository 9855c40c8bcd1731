"""Colours that neither the renderer nor the converter reads, rewritten as sRGB."""

import re
from functools import lru_cache

import tinycss2

PROPERTIES = ("fill", "stroke", "color", "stop-color", "flood-color")

_MODERN = re.compile(r"\s*(light-dark|color|(ok)?l(ab|ch))\(", re.IGNORECASE)
_LONGEST = 200


@lru_cache(maxsize=256)
def plain(text: str) -> str:
    """Such as Figma's `color(display-p3 …)` and draw.io's `light-dark(…)`. Others stay."""
    if len(text) > _LONGEST or not (found := _MODERN.match(text)):
        return text
    if found[1].lower() == "light-dark":
        arguments = getattr(tinycss2.parse_one_component_value(text), "arguments", [])
        light = arguments[: arguments.index(",")] if "," in arguments else arguments
        return plain(tinycss2.serialize(light).strip()) or text
    from coloraide import Color

    try:
        return Color(text.strip()).convert("srgb").to_string(comma=True, fit="clip", precision=3)
    except (ValueError, OverflowError):
        return text
