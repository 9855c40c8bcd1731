"""An SVG as a list of flat-coloured shapes made of straight lines, in output pixels."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from xml.etree.ElementTree import Element

from pebble_mcp.design.svg import geometry, limits, outlines, regions
from pebble_mcp.design.svg.document import Document
from pebble_mcp.design.svg.geometry import FAR, Affine, Contour, bounds, corners
from pebble_mcp.design.svg.limits import MAX_DEPTH, MAX_ELEMENTS, MAX_PATH_CHARACTERS, too_much
from pebble_mcp.design.svg.notes import Notes
from pebble_mcp.design.svg.paints import Paints, Style, inherit
from pebble_mcp.design.svg.regions import Region
from pebble_mcp.design.svg.strokes import Stroke, stroke_of
from pebble_mcp.design.svg.values import Box, Rgba, fraction, length, view_box

_GROUPS = ("g", "a", "switch", "svg", "symbol", "use")
_LEFT_OUT = {
    "text": "left out; PDC has no text. Convert it to outlines, or use graphics_draw_text.",
    "image": "left out; PDC has no bitmaps. Use image_prep for those.",
    "foreignObject": "left out; PDC cannot hold HTML.",
}
_LEFT_OUT["flowRoot"] = _LEFT_OUT["text"]
_IGNORED = {
    "filter": "PDC has no filters; drawn without its filter.",
    "mix-blend-mode": "PDC has no blend modes; drawn over what lies beneath.",
}
_KEYWORDS = {"left": "0%", "top": "0%", "center": "50%", "right": "100%", "bottom": "100%"}
# What a browser gives an SVG that states no size.
_DEFAULT_VIEW = Box(0, 0, 300, 150)


@dataclass(frozen=True)
class Shape:
    name: str
    contours: Sequence[Contour]
    fill: Rgba | None
    evenodd: bool
    stroke: Stroke | None
    clip: Region | None = None
    circle: tuple[float, float, float] | None = None
    """Its centre and radius, if it is one."""

    @cached_property
    def inside(self) -> Region:
        """What its fill covers."""
        rings = (contour.points for contour in self.contours)
        return self.clipped(regions.filled(rings, self.evenodd))

    def clipped(self, region: Region) -> Region:
        if self.clip is None:
            return region
        regions.check_overlap(region, self.clip)
        return regions.intersection(region, self.clip)


@dataclass(frozen=True)
class Scene:
    shapes: list[Shape]
    left_out: list[str]
    """The names of visible elements that no shape stands for."""


def flatten(document: Document, box: Box, size: tuple[int, int], color: str, notes: Notes) -> Scene:
    """`box` is fitted into `size`. `color` is the currentColor, and the fill where none is set."""
    matrix = geometry.fit(box, Box(0, 0, *size), document.root.get("preserveAspectRatio", ""))
    walker = _Walker(document, notes)
    shapes = list(walker.visit(document.root, _State(matrix, box, {"color": color, "fill": color})))
    return Scene(shapes, walker.left_out)


def extent(document: Document) -> Box:
    """The area from the origin to the drawing's far corner, for a file that states no size."""
    scene = flatten(document, _DEFAULT_VIEW, (300, 150), "black", Notes())
    reach = [
        (x + margin, y + margin)
        for shape in scene.shapes
        for margin in [shape.stroke.width / 2 if shape.stroke else 0]
        for contour in shape.contours
        for x, y in contour.points
    ]
    box = bounds([(0, 0), (1, 1), *reach])
    return box._replace(width=-(-box.width // 1), height=-(-box.height // 1))


@dataclass(frozen=True)
class _State:
    matrix: Affine
    view: Box
    style: Style
    opacity: float = 1
    depth: int = 0
    clipping: bool = False


@dataclass
class _Walker:
    document: Document
    notes: Notes
    left_out: list[str] = field(default_factory=list)
    averages: dict[tuple[Element, str], Rgba | None] = field(default_factory=dict)
    visits: int = 0
    points: int = 0
    characters: int = 0

    def warn(self, element: Element, message: str) -> None:
        self.notes.add(self.document.name(element), message)

    def visit(self, element: Element, outer: _State, use: Element | None = None) -> Iterator[Shape]:
        tag = element.tag
        drawn = tag in outlines.SHAPES or tag in _LEFT_OUT or tag in _GROUPS
        if not drawn or element.get("display") == "none" or (tag == "symbol" and use is None):
            return
        # An embedded picture is long, but is not read.
        own = (text for key, text in element.items() if (tag, key) != ("image", "href"))
        limits.ATTRIBUTES.spend(sum(map(len, [*own, *outer.style.values()])))
        state = replace(
            self._deeper(outer),
            matrix=outer.matrix @ self._transform(element, outer.view),
            style=inherit(outer.style, element),
            opacity=outer.opacity * fraction(element.get("opacity")),
        )
        if not (state.opacity and state.matrix.scale > 1 / FAR and state.matrix.stretch < FAR):
            return
        for name, message in _IGNORED.items():
            if element.get(name, "none") not in ("none", "normal"):
                self.warn(element, message)
        if element is not self.document.root and tag not in _LEFT_OUT:
            for name in outlines.unread_lengths(element):
                self.warn(element, f"its {name} was not understood. Write a number, as in 1.5.")
        if tag == "use":
            x, y = outlines.pair(element, ("x", "y"), state.view)
            state = replace(state, matrix=state.matrix @ Affine(e=x, f=y))
        shapes = list(self._content(element, state, use))
        for name in ("clip-path", "mask"):
            if shapes and element.get(name, "none") != "none":
                shapes = _within(shapes, self._window(element, name, state, shapes))
        yield from shapes

    def _deeper(self, state: _State) -> _State:
        limits.checkpoint()
        self.visits += 1
        if self.visits > MAX_ELEMENTS or state.depth > MAX_DEPTH:
            raise too_much("Its clips or masks repeat too often, or refer to themselves.")
        return replace(state, depth=state.depth + 1)

    def _content(self, element: Element, state: _State, use: Element | None) -> Iterator[Shape]:
        tag = element.tag
        if tag == "use":
            target = self.document.target(element.get("href"))
            if target is not None:
                yield from self.visit(target, state, element)
        elif tag in ("svg", "symbol") and element is not self.document.root:
            yield from self._viewport(element, state, use)
        elif tag in _GROUPS:
            for child in _chosen(element) if tag == "switch" else element:
                yield from self.visit(child, state)
        elif state.style.get("visibility") in ("hidden", "collapse"):
            return
        elif tag in _LEFT_OUT:
            self.warn(element, _LEFT_OUT[tag])
            self.left_out.append(self.document.name(element))
        else:
            yield from self._shape(element, state)

    def _viewport(self, element: Element, state: _State, use: Element | None) -> list[Shape]:
        port = outlines.box_of(element, state.view)
        if use is not None:
            width = outlines.measure(use, "width", state.view, port.width)
            height = outlines.measure(use, "height", state.view, port.height)
            port = port._replace(width=width, height=height)
        if min(port.width, port.height) <= 0:
            return []
        view = view_box(element.get("viewBox")) or port._replace(x=0, y=0)
        placed = geometry.fit(view, port, element.get("preserveAspectRatio", ""))
        inner = replace(state, matrix=state.matrix @ placed, view=view)
        shapes = [shape for child in element for shape in self.visit(child, inner)]
        if element.get("overflow") in ("visible", "auto"):
            return shapes
        return _within(shapes, regions.filled([[state.matrix.apply(p) for p in corners(port)]]))

    def _transform(self, element: Element, view: Box) -> Affine:
        if not element.get("transform"):
            return Affine()
        matrix = geometry.transform(element.attrib["transform"])
        if matrix is None or element.get("transform-box", "view-box") != "view-box":
            self.warn(element, "its transform was not understood, and is not applied.")
            return Affine()
        words = [*element.get("transform-origin", "0 0").split(), "center", "center"][:2]
        if words[0] in ("top", "bottom") or words[1] in ("left", "right"):
            words.reverse()
        x, y = (length(_KEYWORDS.get(w, w), side) for w, side in zip(words, view[2:], strict=True))
        return Affine(e=x, f=y) @ matrix @ Affine(e=-x, f=-y)

    def _shape(self, element: Element, state: _State) -> Iterator[Shape]:
        style, matrix, name = state.style, state.matrix, self.document.name(element)
        paints = Paints(
            self.document, style, lambda message: self.warn(element, message), self.averages
        )
        fill = (1, 1, 1, 1) if state.clipping else paints.paint("fill", state.opacity)
        pen = None if state.clipping else paints.paint("stroke", state.opacity)
        if fill is None and style["fill"].startswith("url("):
            self.left_out.append(name)
        if any(key.startswith("marker") and value != "none" for key, value in style.items()):
            self.warn(element, "its markers (arrowheads) are left out. Convert them to paths.")
        if not (fill or pen) or not (own := self._outline(element, state)):
            return
        contours = [contour.through(matrix) for contour in own]
        stroke = pen and stroke_of(element, own, pen, style, matrix, state.view)
        if stroke and stroke.dashed:
            self._count(stroke.lines)
        circle = None
        if element.tag == "circle" and matrix.stretch < matrix.scale * 1.001:
            centre = matrix.apply(outlines.pair(element, ("cx", "cy"), state.view))
            circle = (*centre, outlines.measure(element, "r", state.view) * matrix.scale)
        evenodd = style.get("clip-rule" if state.clipping else "fill-rule") == "evenodd"
        shape = Shape(name, contours, fill, evenodd, stroke, circle=circle)
        order = [word for word in style.get("paint-order", "").split() if word != "markers"]
        if fill and stroke and order[:1] == ["stroke"]:
            yield from (replace(shape, fill=None), replace(shape, stroke=None))
        else:
            yield shape

    def _outline(self, element: Element, state: _State) -> list[Contour]:
        self.characters += len(element.get("d", "")) + len(element.get("points", ""))
        if self.characters > MAX_PATH_CHARACTERS:
            raise too_much(f"Its path data is over {MAX_PATH_CHARACTERS:,} characters.")
        contours = []
        for contour in outlines.outline(element, state.view, state.matrix.stretch):
            if contour is None:
                self.warn(element, "its data has an error; it is drawn up to there.")
                break
            contours.append(contour)
            self._count([contour])
        if not contours and re.fullmatch(r"\s*[Mm][^A-DF-LN-Za-df-ln-z]*", element.get("d", "")):
            self.warn(element, "its path only moves, and draws nothing.")
        geometry.check_crossings(contours)
        return contours

    def _count(self, contours: Sequence[Contour]) -> None:
        self.points += sum(len(contour.points) for contour in contours)
        limits.check_points(self.points)

    def _window(
        self, element: Element, kind: str, state: _State, shapes: list[Shape]
    ) -> Region | None:
        """What a clip or a mask lets through."""
        source = self.document.target(element.get(kind))
        clipping = kind == "clip-path"
        if source is None or source.tag != ("clipPath" if clipping else "mask"):
            self.warn(element, f"its {kind} is not an element of this file, and is not applied.")
            return None
        self.warn(
            element,
            "PDC has no clips; the shapes were cut to its clip-path."
            if clipping
            else "PDC has no masks; the shapes were cut to its mask's light parts, hard-edged.",
        )
        matrix = state.matrix @ self._transform(source, state.view)
        if source.get("clipPathUnits" if clipping else "maskContentUnits") == "objectBoundingBox":
            back = state.matrix.inverse()
            box = bounds(back.apply(p) for s in shapes for c in s.contours for p in c.points)
            matrix @= Affine(box.width, 0, 0, box.height, box.x, box.y)
        style = inherit(inherit({"color": "black", "fill": "black"}, self.document.root), source)
        inner = _State(matrix, state.view, style, depth=state.depth, clipping=clipping)
        lit: list[Region] = []
        for shape in (shape for child in source for shape in self.visit(child, inner)):
            parts = [(shape.fill, shape.inside)] if shape.fill else []
            if shape.stroke:
                parts.append((shape.stroke.color, shape.clipped(shape.stroke.region())))
            for (red, green, blue, alpha), region in parts:
                if source.get("mask-type") == "alpha" or (red + green + blue) * alpha >= 1.5:
                    lit.append(region)
                elif alpha >= 0.5:
                    window = regions.union(lit)
                    limits.CLIP_POINTS.spend(regions.points(window))
                    regions.check_overlap(window, region)
                    lit = [regions.difference(window, region)]
        window = regions.union(lit)
        if source.get(kind, "none") != "none":
            outer = self._window(source, kind, self._deeper(state), shapes)
            if outer is not None:
                regions.check_overlap(window, outer)
                return regions.intersection(window, outer)
        return window


def _chosen(switch: Element) -> list[Element]:
    """The first child that asks for no extension and no language but English."""
    for child in switch:
        drawn = child.tag in (*outlines.SHAPES, *_GROUPS, "text", "image")
        speaks = child.get("systemLanguage", "en").startswith("en")
        if drawn and speaks and "requiredExtensions" not in child.attrib:
            return [child]
    return []


def _within(shapes: list[Shape], window: Region | None) -> list[Shape]:
    if window is None:
        return shapes
    limits.CLIP_POINTS.spend(regions.points(window) * len(shapes))
    return [replace(shape, clip=shape.clipped(window)) for shape in shapes]
