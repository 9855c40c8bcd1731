"""SVG text as a tree that is within the limits, with its style sheets applied."""

import base64
import re
import zlib
from dataclasses import dataclass
from urllib.parse import unquote_to_bytes
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from pebble_mcp.design.svg import limits, styles
from pebble_mcp.design.svg.limits import MAX_BYTES, MAX_DEPTH, MAX_ELEMENTS, too_much
from pebble_mcp.design.svg.notes import Notes
from pebble_mcp.design.svg.values import Box, length, view_box
from pebble_mcp.errors import InputError, LimitError, quoted
from pebble_mcp.files import MB, decode_text, plain_lines

ANIMATIONS = frozenset({"animate", "animateColor", "animateMotion", "animateTransform", "set"})

_GZIP = b"\x1f\x8b"
_OTHER_FORMATS = {b"\x89PNG": "PNG", b"\xff\xd8\xff": "JPEG", b"GIF8": "GIF", b"%PDF": "PDF"}
_LONGEST_PATH = 1024
_CHUNK = 256 * 1024
# React's spelling, in icons copied out of web apps.
_CAMEL_CASE = re.compile(r"(stroke|fill|stop|clip(?=Rule|Path$))([A-Z][a-z]+)$")
_RESPELT = {"viewbox": "viewBox", "className": "class", "xlinkHref": "href"}


@dataclass(frozen=True)
class Document:
    root: Element
    """Tags have no namespace, and every style is an attribute."""
    ids: dict[str, Element]
    lines: dict[Element, int]

    def name(self, element: Element) -> str:
        """How a warning points at an element."""
        identity = f' id="{element.attrib["id"][:24]}"' if element.get("id") else ""
        return f"<{element.tag[:24]}{identity}> line {self.lines[element]}"

    def target(self, reference: str | None) -> Element | None:
        """The element that `#id` or `url(#id)` means."""
        found = re.match(r"""\s*(?:url\(\s*['"]?)?#([^'")]+)""", reference or "")
        return self.ids.get(found[1].strip()) if found else None

    def frame(self) -> tuple[Box, tuple[float, float]] | None:
        """The area that is shown and its size in pixels, if the file says."""
        width, height = (length(self.root.get(side), 0) for side in ("width", "height"))
        box = view_box(self.root.get("viewBox"))
        if box is None:
            return (Box(0, 0, width, height), (width, height)) if min(width, height) > 0 else None
        if width <= 0:
            width = height * box.width / box.height if height > 0 else box.width
        return box, (width, height if height > 0 else width * box.height / box.width)


def load(svg: bytes | str, notes: Notes) -> Document:
    root, lines = _parse(_text_of(svg))
    if root.tag != "svg":
        raise InputError(
            "This is not an SVG.",
            f"Its outermost element is {quoted(root.tag)}.",
            "Give only the <svg>…</svg> element.",
        )
    ids = {item.attrib["id"]: item for item in reversed(list(root.iter())) if item.get("id")}
    document = Document(root, ids, lines)
    _measure(document, root, [], {})
    for element, message in styles.apply(root):
        notes.add(document.name(element), message)
    for element in root.iter():
        if element.tag in ANIMATIONS or {"animation", "animation-name"} & set(element.attrib):
            notes.add(document.name(element), "animation is not played; the still shape is used.")
        elif element.tag == "script":
            notes.add(document.name(element), "scripts are not run.")
        elif element.tag == "use" and document.target(element.get("href")) is None:
            notes.add(document.name(element), "left out; what it points to is not in this file.")
    return document


def inline(text: str) -> bytes | str | None:
    """The SVG that an argument holds, as markup or as a `data:` URI. None for a path."""
    header, _, payload = text.strip().partition(",")
    if header.lower().startswith("data:"):
        data = unquote_to_bytes(payload)
        try:
            return base64.b64decode(data + b"==") if header.endswith(";base64") else data
        except ValueError as error:
            raise InputError(
                "The data: URI is damaged.", "Its base64 is cut short.", "Give the SVG text itself."
            ) from error
    if re.match(r"https?://", header):
        raise InputError(
            "The SVG cannot be a web address.",
            "The design tools make no requests.",
            "Download the file, then give its path.",
        )
    return text if "<" in text or not header or len(text) > _LONGEST_PATH else None


def _text_of(svg: bytes | str) -> str:
    if isinstance(svg, bytes) and svg.startswith(_GZIP):
        try:
            svg = zlib.decompressobj(wbits=31).decompress(svg, MAX_BYTES + 1)
        except zlib.error as error:
            raise InputError("The .svgz is damaged.", f"{error}.", "Export it again.") from error
    for mark, kind in _OTHER_FORMATS.items():
        if isinstance(svg, bytes) and svg.startswith(mark):
            raise InputError(
                "This is not an SVG.",
                f"It is a {kind} file.",
                "Export the drawing as SVG, or use image_prep for a bitmap.",
            )
    if len(svg) > MAX_BYTES:
        raise too_much(f"It is over the limit of {MAX_BYTES // MB} MB.")
    text = decode_text(svg, "The SVG") if isinstance(svg, bytes) else plain_lines(svg)
    if "<" not in text:
        raise InputError(
            "This is not an SVG.",
            f"It begins {quoted(text.strip()[:50])}." if text.strip() else "It is empty.",
            "Give SVG markup, which begins with <svg.",
        )
    return text.encode(errors="replace").decode()


def _parse(text: str) -> tuple[Element, dict[Element, int]]:
    # Pasted markup comes with blank lines or a code fence around it.
    start = text.index("<")
    skipped_lines = text.count("\n", 0, start)
    text = text[start:].rstrip("` \t\n")
    references = text.count("&")
    builder = TreeBuilder()
    lines: dict[Element, int] = {}
    depth = 0
    # Namespaces are left unchecked, as markup cut from a web page declares none.
    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.UseForeignDTD(True)
    # A default from the DOCTYPE would be copied into every element.
    parser.specified_attributes = True

    def opened(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        depth += 1
        _check_extent(len(lines) + 1, depth)
        known = {name: value for key, value in attributes.items() if (name := _attribute(key))}
        lines[builder.start(_tag(tag), known)] = parser.CurrentLineNumber + skipped_lines

    def closed(tag: str) -> None:
        nonlocal depth
        depth -= 1
        builder.end(_tag(tag))

    def declared(name: str, _parameter: bool, value: str | None, *_: object) -> None:
        # Illustrator declares plain entities, so they cannot all be refused.
        if value is None or "&" in value or len(value) * references > MAX_BYTES:
            raise LimitError(
                f"The SVG's entity {quoted(name)} is refused.",
                f"Entities may not load files, nest, or expand past {MAX_BYTES // MB} MB.",
                "Remove the <!DOCTYPE …> and write the values in place.",
            )

    parser.StartElementHandler = opened
    parser.EndElementHandler = closed
    parser.CharacterDataHandler = builder.data
    parser.EntityDeclHandler = declared
    try:
        for offset in range(0, len(text), _CHUNK):
            limits.checkpoint()
            parser.Parse(text[offset : offset + _CHUNK], offset + _CHUNK >= len(text))
    except expat.ExpatError as error:
        near = text.split("\n")[error.lineno - 1][max(0, error.offset - 20) : error.offset + 20]
        raise InputError(
            "The SVG is not well-formed XML.",
            f"Line {error.lineno + skipped_lines}, near {quoted(near)}: "
            f"{expat.ErrorString(error.code)}.",
            "Fix it there: close every tag, quote values with straight quotes, write & as &amp;.",
        ) from error
    return builder.close(), lines


def _tag(name: str) -> str:
    prefix, _, local = name.rpartition(":")
    # ns0 is what Python's ElementTree calls the SVG namespace when it saves a file.
    return local if prefix in ("", "svg", "ns0") else "metadata"


def _attribute(name: str) -> str | None:
    if name.endswith(":href"):
        return "href"
    if ":" in name or name == "xmlns":
        return None
    if camel := _CAMEL_CASE.match(name):
        return f"{camel[1]}-{camel[2].lower()}"
    return _RESPELT.get(name, name)


def _check_extent(elements: int, depth: int) -> None:
    if depth > MAX_DEPTH:
        raise too_much(f"Its elements nest more than {MAX_DEPTH} deep, counting <use>.")
    if elements > MAX_ELEMENTS:
        raise too_much(f"It has more than {MAX_ELEMENTS:,} elements, counting each <use> copy.")


def _measure(
    document: Document,
    element: Element,
    above: list[Element],
    known: dict[Element, tuple[int, int]],
) -> tuple[int, int]:
    """The count and depth of elements once `<use>` is expanded, without expanding it."""
    if element in known:
        return known[element]
    if element in above:
        raise InputError(
            f"{document.name(above[-1])} makes a loop.",
            "A <use> leads back to itself, so the drawing would never end.",
            "Point it at an element that does not contain it.",
        )
    _check_extent(0, len(above) + 1)
    used = document.target(element.get("href")) if element.tag == "use" else None
    children = list(element) if used is None else [used]
    inner = [_measure(document, child, [*above, element], known) for child in children]
    known[element] = (
        1 + sum(count for count, _ in inner),
        1 + max((depth for _, depth in inner), default=0),
    )
    _check_extent(*known[element])
    return known[element]
