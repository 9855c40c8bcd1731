"""The CSS cascade, written into the elements' attributes."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element

import cssselect2
import tinycss2

from pebble_mcp.design.svg import limits, modern_colors
from pebble_mcp.design.svg.limits import MAX_CSS_CHARACTERS, MAX_VALUE_CHARACTERS

Declaration = tuple[bool, str, str]
"""Whether it is important, its property and its value."""

_VARIABLE = re.compile(r"var\(\s*(--[\w-]+)\s*(?:,((?:[^()]|\([^()]*\))*))?\)")
_PROPERTY = re.compile(r"--[\w-]+|[a-zA-Z][a-zA-Z0-9-]*")
# Properties that would let a style sheet rewrite the structure that was checked.
_STRUCTURE = {"href", "id", "class", "style", "xmlns"}
# Matching time grows as the tree's depth to the power of a selector's length.
_LONGEST_SELECTOR = 4
_MOST_APPLIED = 2_000_000
_EMBEDDED = re.compile(r";base64,[\w+/=\s]*+")
_UNREAD = "some of its CSS is not applied (@import, @media or a complex selector)."


class _Node(cssselect2.ElementWrapper):  # type: ignore[misc]
    """Counts the search that a selector such as `g g path` makes."""

    @property
    def ancestors(self) -> tuple["_Node", ...]:
        found: tuple[_Node, ...] = super().ancestors
        limits.SELECTOR_TESTS.spend(len(found))
        return found


def apply(root: Element) -> Iterator[tuple[Element, str]]:
    """Move every style into attributes, and yield what could not be applied."""
    matcher = cssselect2.Matcher()
    sheets = {sheet: _EMBEDDED.sub(",", "".join(sheet.itertext())) for sheet in root.iter("style")}
    own = {item: _EMBEDDED.sub(",", item.attrib.pop("style", "")) for item in root.iter()}
    if sum(map(len, [*sheets.values(), *set(own.values())])) > MAX_CSS_CHARACTERS:
        raise limits.too_much(f"Its CSS is over {MAX_CSS_CHARACTERS:,} characters.")
    marks = Counter(mark for item in own for mark in _marks(item))
    siblings = max(map(len, own))
    for sheet, css in sheets.items():
        if not _add_rules(matcher, css, marks, siblings):
            yield sheet, _UNREAD
        sheet.text = None
    parsed = {css: _declarations(css) for css in set(own.values())}
    applied = 0
    variables: dict[Element, dict[str, str]] = {}
    for node in _Node.from_xml_root(root).iter_subtree():
        limits.checkpoint()
        element = node.etree_element
        declared = [item for *_, items in matcher.match(node) for item in items] if sheets else []
        declared += parsed[own[element]]
        values = {name: value for _, name, value in sorted(declared, key=lambda item: item[0])}
        known = variables[node.parent.etree_element] if node.parent else {}
        if defined := [name for name in values if name.startswith("--")]:
            known = dict(known)
            for name in defined:
                known[name] = _substitute(values.pop(name), known)
        variables[element] = known
        # Each rule may apply to each element, so the two counts multiply.
        applied += len(declared) + (len(known) if defined else 0)
        if applied > _MOST_APPLIED:
            raise limits.too_much(f"Its CSS sets over {_MOST_APPLIED:,} values.")
        for name, value in (element.attrib | values).items():
            text = _substitute(value, known) if "var(" in value else value
            element.set(
                name, modern_colors.plain(text) if name in modern_colors.PROPERTIES else text
            )


def _substitute(value: str, known: dict[str, str]) -> str:
    whole = _VARIABLE.sub(
        lambda found: known.get(found[1], found[2] or "").strip(), value[:MAX_VALUE_CHARACTERS]
    )
    return whole[:MAX_VALUE_CHARACTERS]


def _add_rules(matcher: Any, css: str, marks: Counter[str], siblings: int) -> bool:
    """Whether every rule that could matter was understood."""
    whole = True
    for rule in tinycss2.parse_stylesheet(css, skip_comments=True, skip_whitespace=True):
        limits.checkpoint()
        if rule.type != "qualified-rule":
            whole &= rule.type == "at-rule" and rule.lower_at_keyword in ("font-face", "keyframes")
            continue
        declarations = _declarations(rule.content)
        try:
            texts = tinycss2.serialize(rule.prelude).split(",")
        except RecursionError:
            texts = [""]
        for text in texts:
            selectors = _compiled(text)
            whole &= bool(selectors)
            for selector in selectors:
                if selector.pseudo_element is None:
                    limits.SELECTOR_TESTS.spend(_tests(selector, text, marks, siblings))
                    matcher.add_selector(selector, declarations)
    return whole


def _marks(element: Element) -> set[str]:
    """What the matcher looks selectors up by."""
    classes = (f".{name}" for name in element.get("class", "").split())
    return {"*", element.tag.lower(), f"#{element.get('id', '')}", *classes}


def _tests(selector: Any, text: str, marks: Counter[str], siblings: int) -> int:
    """How many tests of an element this selector will cost."""
    mark = selector.lower_local_name or "*"
    if selector.id or selector.class_name:
        mark = f"#{selector.id}" if selector.id else f".{selector.class_name}"
    # These go through an element's siblings, ten in the time of one test.
    counts_siblings = re.search(r"(?i)nth.*[-\s]of\b", text)
    return marks[mark] * (1 + siblings // 10 if counts_siblings else 1)


def _compiled(text: str) -> list[Any]:
    steps = re.findall(r"[^\s>+]+", text)
    if len(steps) > _LONGEST_SELECTOR or len(text) > 200 or re.search(r"~(?!=)|:has|\(.*\(", text):
        return []
    try:
        return list(cssselect2.compile_selector_list(text))
    except Exception:  # Besides its own error, cssselect2 trips over such as :nth-child().
        return []


def _declarations(css: Any) -> list[Declaration]:
    if not css:
        return []
    try:
        return [
            (
                item.important,
                item.name if item.name.startswith("--") else item.lower_name,
                tinycss2.serialize(part for part in item.value if part.type != "comment").strip(),
            )
            for item in tinycss2.parse_blocks_contents(css)
            if item.type == "declaration"
            and _PROPERTY.fullmatch(item.name)
            and item.lower_name not in _STRUCTURE
        ]
    except RecursionError:
        return []
