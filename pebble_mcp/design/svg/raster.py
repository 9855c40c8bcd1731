"""An SVG as pixels, drawn by resvg."""

import base64
import io
import json
import os
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote
from xml.etree.ElementTree import tostring

from PIL import Image, ImageFont

from pebble_mcp import work
from pebble_mcp.design.svg.document import Document, load
from pebble_mcp.design.svg.limits import timed, too_much
from pebble_mcp.design.svg.notes import Notes
from pebble_mcp.errors import InputError, LimitError
from pebble_mcp.files import write_atomic
from pebble_mcp.settings import SECRET_VARIABLES

MAX_SIDE = 4096
MAX_EMBEDDED_PIXELS = 64_000_000
MAX_SECONDS = 20

_EMBEDDABLE = ("PNG", "JPEG", "GIF", "WEBP")
# resvg reads these from a style attribute only.
_STYLE_ONLY = ("font", "marker", "mix-blend-mode", "isolation")
# A process of its own, because native code can be neither cancelled nor survived when it aborts.
_DRAW = """
import json, pathlib, sys, resvg_py
try:
    png = resvg_py.svg_to_bytes(**json.loads(pathlib.Path("job.json").read_bytes()))
except BaseException as error:
    sys.exit(str(error))
pathlib.Path("out.png").write_bytes(bytes(png))
"""


class Raster(NamedTuple):
    image: Image.Image
    warnings: list[str]


def rasterize(svg: bytes | str, size: tuple[int, int] | None = None) -> Raster:
    """The SVG as anti-aliased RGBA, as large as fits inside `size`, or else at its own size."""
    if size and not 0 < min(size) <= max(size) <= MAX_SIDE:
        raise LimitError(
            f"An SVG cannot be drawn at {size[0]}x{size[1]}.",
            f"Each side must be from 1 to {MAX_SIDE} pixels.",
            "Ask for a size in that range.",
        )
    notes = Notes()
    with timed():
        document = load(svg, notes)
    _seal(document, notes)
    root = document.root
    options: dict[str, object] = {"dpi": 96.0}
    if frame := document.frame():
        box, (width, height) = frame
        wide, high = size or (min(width, MAX_SIDE), min(height, MAX_SIDE))
        scale = min(wide / width, high / height)
        root.set("viewBox", " ".join(map(str, box)))
        root.set("width", str(max(1, round(width * scale))))
        root.set("height", str(max(1, round(height * scale))))
    else:
        # resvg takes the drawing's own extent.
        options["width"], options["height"] = size or (512, 512)
    root.set("xmlns", "http://www.w3.org/2000/svg")
    options["svg_string"] = tostring(root, encoding="unicode")
    image = _draw(options, has_text=root.find(".//text") is not None)
    if image.getbbox() is None:
        notes.add(document.name(root), "nothing visible was drawn.")
    return Raster(image, notes.lines())


def _seal(document: Document, notes: Notes) -> None:
    """Remove every reference to something outside the file."""
    pixels = 0
    for element in document.root.iter():
        name = document.name(element)
        reference = element.attrib.pop("href", "").strip()
        if element.tag != "image" and reference[:1] == "#" and reference[1:] in document.ids:
            element.set("href", reference)
        elif element.tag in ("image", "feImage"):
            uri, count = _embedded(reference)
            pixels += count
            if uri:
                element.set("href", uri)
            else:
                notes.add(name, "left out; only an embedded PNG, JPEG, GIF or WebP is drawn.")
        elif element.tag == "text":
            notes.add(name, "its font may be a stand-in. Convert text to outlines to keep it.")
        elif element.tag in ("foreignObject", "flowRoot"):
            notes.add(name, "left out; HTML and flowed text are not drawn.")
        for paint in (element.get(key, "") for key in ("fill", "stroke")):
            if paint.startswith("url(") and document.target(paint) is None:
                notes.add(name, "its paint is not in this file, so it is not drawn.")
        if style := [f"{key}:{element.get(key)}" for key in _STYLE_ONLY if element.get(key)]:
            element.set("style", ";".join(style))
    if pixels > MAX_EMBEDDED_PIXELS:
        raise too_much(f"Its embedded pictures have over {MAX_EMBEDDED_PIXELS:,} pixels.")


def _embedded(reference: str) -> tuple[str | None, int]:
    """A valid `data:` URI and its pixel count. resvg takes any other text for a file's path."""
    header, _, payload = reference.partition(",")
    if not (header.startswith("data:") and header.endswith(";base64")):
        return None, 0
    try:
        data = base64.b64decode(unquote(payload) + "==")
        with (
            warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning),
            Image.open(io.BytesIO(data), formats=_EMBEDDABLE) as image,
        ):
            kind = "jpeg" if image.format == "MPO" else str(image.format).lower()
            uri = f"data:image/{kind};base64,{base64.b64encode(data).decode()}"
            return uri, image.width * image.height
    except Image.DecompressionBombError:
        return None, MAX_EMBEDDED_PIXELS + 1
    except (OSError, ValueError):
        return None, 0


def _draw(options: dict[str, object], has_text: bool) -> Image.Image:
    with tempfile.TemporaryDirectory(prefix="pebble-svg-") as name:
        folder = Path(name)
        fonts = _stand_in_font(folder) if has_text else {"skip_system_fonts": True}
        write_atomic(folder / "job.json", json.dumps(options | fonts))
        deadline = time.monotonic() + MAX_SECONDS
        with (folder / "log").open("wb") as log:
            child = subprocess.Popen(
                [sys.executable, "-c", _DRAW],
                cwd=folder,
                env={key: text for key, text in os.environ.items() if key not in SECRET_VARIABLES},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        try:
            while child.poll() is None:
                if time.monotonic() > deadline:
                    raise too_much(f"Drawing it took over {MAX_SECONDS} s; filters are costly.")
                work.sleep(0.005)
        finally:
            child.kill()
            child.wait()
        if child.returncode:
            said = (folder / "log").read_text("utf-8", "replace").strip().splitlines()
            raise InputError(
                "The SVG could not be drawn.",
                f"The renderer stopped: {said[-1][:200] if said else child.returncode}.",
                "Export it again as plain SVG, or as a PNG.",
            )
        with Image.open(folder / "out.png") as image:
            return image.convert("RGBA")


def _stand_in_font(folder: Path) -> dict[str, object]:
    """Pillow's own font, so that text is drawn on a machine that lacks the one named."""
    font = ImageFont.load_default(16)
    if not isinstance(font, ImageFont.FreeTypeFont):
        return {}
    families = ("font", "serif", "sans_serif", "cursive", "fantasy", "monospace")
    path = write_atomic(folder / "stand-in.otf", font.font_bytes)
    return {"font_files": [str(path)]} | {f"{kind}_family": font.getname()[0] for kind in families}
