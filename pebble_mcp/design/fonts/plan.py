"""Choosing fonts for a text or a role."""

import re
import unicodedata
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from pebble_mcp.design import encoding, manifest
from pebble_mcp.design.fonts import coverage, faces, roles
from pebble_mcp.design.fonts.faces import PREFIX, Font
from pebble_mcp.design.fonts.fitting import Fit, Space, measure
from pebble_mcp.design.fonts.layout import drawable
from pebble_mcp.design.sizes import Size
from pebble_mcp.errors import InputError, LimitError, choose_from, quoted
from pebble_mcp.files import plain_lines, write_atomic
from pebble_mcp.platforms import PLATFORMS

if TYPE_CHECKING:
    from PIL.Image import Image

    from pebble_mcp.design.fonts.custom import FontFile

MAX_CHARACTERS = 4000
MAX_BOX_SIDE = 32767

_SMALLEST_LEGIBLE = 9
_CURRENT_ONLY = (
    "current_only rows need emery, flint or gabbro with firmware 4.29. Before that, as in the "
    "emulator of an older SDK, this text may draw as boxes or not at all. "
    "Plan with platform=basalt for the other watches."
)
_ROWS = 10
_ROWS_THAT_FIT = 6
_LINES_BYTES = 1200
_ECHOED_CHARACTERS = 80
_RIGHT_TO_LEFT = re.compile("[\u0590-\u06ff]")
_HEAVY = "BOLD|BLACK"
_STYLES = {
    "bold": _HEAVY,
    "regular": f"^(?!.*({_HEAVY}|LIGHT|MEDIUM))",
    "serif": "SERIF",
    **{word: word.upper() for word in ("light", "medium", "black", "condensed", "numbers")},
    **{word: word.upper() for word in ("gothic", "bitham", "leco", "roboto", "droid")},
}
_STYLE_SYNONYMS = {
    "normal": "regular",
    "plain": "regular",
    "heavy": "bold",
    "thin": "light",
    "numeric": "numbers",
    "digits": "numbers",
    "narrow": "condensed",
}


@dataclass(frozen=True)
class Plan:
    platform: str
    role: str | None
    text: str
    box: Size
    fonts: list[Fit]
    character_regex: str
    notes: list[str]
    best_on_one_line: str | None = None
    """Set when the first font wraps and this one does not."""
    max_size: int | None = None
    max_size_on_every_platform: int | None = None
    resource: manifest.Entry | None = None
    use: str | None = None
    next: str | None = None
    path: Path | None = None
    preview: "Image | None" = field(default=None, repr=False)


def plan(
    role_or_text: str,
    space: Space,
    *,
    font: str | Path | None = None,
    size_hint: int | None = None,
    style: str | None = None,
    preview_path: Path | None = None,
) -> Plan:
    """`font` is a system font's key or a font file. Without it, the system fonts are ranked.

    Only a font file has a preview, as the system fonts' pixels are not ours to ship.
    """
    role = roles.find(role_or_text)
    text = role.sample if role else _literal(role_or_text, space)
    needed = coverage.characters(drawable(text, "legacy"))
    notes = []
    if role:
        notes.append(
            f"Measured a sample for this role. Give real text, or '{role_or_text}' quoted."
        )
    if _RIGHT_TO_LEFT.search(text):
        notes.append("Right-to-left text is measured unshaped, so its sizes are approximate.")
    if unicodedata.normalize("NFC", text) != text:
        notes.append("It has separate accents, which the firmware does not combine. Use NFC text.")
    regex = role.character_regex if role else coverage.as_regex(needed)
    shown = text if len(text) <= _ECHOED_CHARACTERS else text[:_ECHOED_CHARACTERS] + "…"
    box = space.box or space.platform.size
    result = Plan(space.platform.name, role.name if role else None, shown, box, [], regex, notes)
    if isinstance(font, Path):
        result = _for_file(result, text, font, space, size_hint, _ceiling(role, space))
        if preview_path and result.preview:
            result = replace(result, path=write_atomic(preview_path, encoding.png(result.preview)))
    elif font:
        chosen = faces.system_font(font, space.platform)
        result = replace(result, fonts=[measure(text, chosen, space)])
    else:
        fonts = faces.system_fonts(space.platform)
        if not (styled := _in_style(fonts, style or "")):
            advice = choose_from(style or "", _STYLES)
            notes.append(f"No system font is {quoted(style)}, so all were tried. {advice}")
        result = _shortlisted(result, _measured(text, role, space, size_hint, styled or fonts))
    if any(row.current_only for row in result.fonts):
        result = replace(result, notes=[*result.notes, _CURRENT_ONLY])
    return _within_budget(result)


def _literal(text: str, space: Space) -> str:
    if len(text) > MAX_CHARACTERS:
        raise LimitError(
            "The text is too long to measure.",
            f"It has {len(text):,} characters and the limit is {MAX_CHARACTERS:,}.",
            "Measure it a paragraph at a time.",
        )
    if text[:1] in ("'", '"') and text[-1] == text[0] and roles.find(text[1:-1]):
        text = text[1:-1]
    # Text is often copied out of a C string.
    text = plain_lines(text).replace("\\n", "\n")
    if not drawable(text, space.platform.font_generation).strip("\n"):
        raise InputError(
            "There is no text to measure.",
            "role_or_text is empty, or holds only characters that draw nothing.",
            f"Give the text, or a role: {', '.join(role.name for role in roles.ROLES)}.",
        )
    return text


def _measured(
    text: str, role: roles.Role | None, space: Space, size_hint: int | None, fonts: list[Font]
) -> list[Fit]:
    """Best first: the nearest to the hint, then in the role's own order, or else the largest."""

    def rows_for(fonts: list[Font]) -> list[Fit]:
        if size_hint:
            fonts = sorted(fonts, key=lambda font: abs(font.line_height - size_hint))
        return [measure(text, font, space) for font in fonts]

    fonts = sorted(fonts, key=_stature, reverse=True)
    if role:
        by_name = {font.name.removeprefix(PREFIX): font for font in fonts}
        names = role.font_names(space.platform)
        rows = rows_for([by_name[name] for name in names if name in by_name])
        if any(row.fits for row in rows):
            return rows
    return rows_for(fonts)


def _stature(font: Font) -> tuple[int, bool]:
    """How large a font looks. Gothic 28's digits are smaller than LECO 28's."""
    return font.glyph("1").height if font.has("1") else 0, bool(re.search(_HEAVY, font.name))


def _in_style(fonts: list[Font], style: str) -> list[Font]:
    for word in re.findall(r"[^\s,_-]+", style.lower()):
        pattern = _STYLES.get(_STYLE_SYNONYMS.get(word, word))
        fonts = [font for font in fonts if pattern and re.search(pattern, font.name)]
    return fonts


def _shortlisted(result: Plan, rows: list[Fit]) -> Plan:
    """The best that fit, then a few that would have ranked among them, to show why they lost."""
    fitting = [row for row in rows if row.fits]
    if fitting:
        last = fitting[:_ROWS_THAT_FIT][-1]
        failing = [row for row in rows[: rows.index(last)] if not row.fits]
    else:
        failing = sorted(rows, key=_shortfall)
    lacking = [row for row in failing if row.missing]
    too_large = [row for row in failing if not row.missing]
    examples = [*too_large[:2], *lacking[:2], *too_large[2:], *lacking[2:]]
    listed = (fitting[:_ROWS_THAT_FIT] + examples)[:_ROWS]
    notes = list(result.notes)
    if not fitting:
        notes.append(
            "No system font fits. Shorten the text or enlarge the box."
            if too_large
            else "No system font has these characters. Give a font file that has, as font."
        )
    if len(listed) < len(rows):
        notes.append(
            f"{len(fitting)} of {len(rows)} fonts fit; size_hint, style or font shows others."
        )
    single = next((row for row in fitting if len(row.layout.lines) == 1), None)
    best = single.font if single and single is not fitting[0] else None
    return replace(result, fonts=listed, notes=notes, best_on_one_line=best)


def _shortfall(row: Fit) -> tuple[int, int, int]:
    """The nearest miss first: the fewest missing characters, the fullest font, the smallest."""
    return len(row.missing), -len(row.face.glyphs) if row.missing else 0, row.face.line_height


def _ceiling(role: roles.Role | None, space: Space) -> int | None:
    """Numerals should fill their room. Words should be no larger than in the role's system font."""
    if role is None or role.numeric:
        return None
    return faces.system_font(role.font_names(space.platform)[0], space.platform).line_height


def _for_file(
    result: Plan, text: str, path: Path, space: Space, size_hint: int | None, ceiling: int | None
) -> Plan:
    from pebble_mcp.design.fonts import custom

    platform = space.platform
    notes = list(result.notes)
    with custom.opened(path, result.character_regex, extended=True) as file:
        limits = {platform.glyph_bytes, min(item.glyph_bytes for item in PLATFORMS.values())}
        largest = {limit: file.largest_size(limit) for limit in limits}
        here, everywhere = largest[platform.glyph_bytes], min(largest.values())
        if not here:
            raise InputError(
                f"{path.name} does not build at any size.",
                f"Its glyphs are damaged, in colour, or over {platform.glyph_bytes} bytes each.",
                "Choose another font.",
            )
        size, row = _best_size(file, text, path.stem, space, here, size_hint, ceiling)
        preview = _drawn(file, row, size)
        extended = file.needs_extended
        later = [item for item in coverage.characters(text) if not file.has(item)]
    if size_hint and size != size_hint:
        notes.append(
            f"Size {size_hint} would fail the build: a glyph may have {platform.glyph_bytes} "
            f"bytes on {platform.name}. Planned {size}."
        )
    if size > everywhere:
        roomy = [item.name for item in PLATFORMS.values() if item.glyph_bytes >= max(limits)]
        notes.append(f"Above size {everywhere}, it builds only for {' and '.join(roomy)}.")
    if later and not row.missing:
        notes.append(f"The file lacks {quoted(''.join(later))}, which this text may come to need.")
    entry = manifest.entry(
        "font", row.font, path, characterRegex=result.character_regex, extended=extended or None
    )
    return replace(
        result,
        fonts=[row],
        notes=notes,
        max_size=here,
        max_size_on_every_platform=everywhere or None,
        resource=entry,
        use=f"fonts_load_custom_font(resource_get_handle(RESOURCE_ID_{row.font}))",
        next=manifest.how_to_add(path),
        preview=preview,
    )


def _best_size(
    file: "FontFile",
    text: str,
    stem: str,
    space: Space,
    largest: int,
    size_hint: int | None,
    ceiling: int | None,
) -> tuple[int, Fit]:
    """The size asked for if it builds, or else the largest that fits, or the smallest legible."""
    platform = space.platform
    needed = coverage.characters(text)
    fallback = None
    for size in range(min(size_hint or ceiling or largest, largest), 0, -1):
        if not file.builds_at(size, platform.glyph_bytes):
            continue
        name = manifest.font_name(stem, size)
        row = measure(text, Font(name, file.face_at(size, needed), platform.font_generation), space)
        if size_hint or row.fits or row.missing or size <= _SMALLEST_LEGIBLE:
            return size, row
        fallback = (size, row)
    # A bitmap font has one size, which may lie above the hint.
    return fallback or _best_size(file, text, stem, space, largest, largest, None)


def _drawn(file: "FontFile", row: Fit, size: int) -> "Image":
    """The text in the font's own pixels. A glyph that it lacks is left blank."""
    from PIL import Image

    ink, margin = row.ink, 4
    image = Image.new("1", (ink.width + 2 * margin, min(ink.height, 600) + 2 * margin), 1)
    for character, place in row.layout.glyphs:
        if file.has(character):
            corner = (place.x - ink.x + margin, place.y - ink.y + margin)
            image.paste(0, corner, file.bitmap(character, size))
    return image


def _within_budget(result: Plan) -> Plan:
    """Long texts keep their line breaks for the first fonts only."""
    room, rows, cut = _LINES_BYTES, [], False
    for row in result.fonts:
        kept = []
        for line in row.lines or ():
            room -= len(line.encode()) + 3
            if room >= 0:
                kept.append(line)
        cut |= len(kept) < len(row.lines or ())
        rows.append(replace(row, lines=kept or None))
    note = ["Some lines are left out; give font, or less text, to see them."] if cut else []
    return replace(result, fonts=rows, notes=result.notes + note)
