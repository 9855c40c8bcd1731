"""Phone-side JavaScript that the SDK's bundler or one of the phones cannot run.

Android runs it in a WebView. iOS runs it in a bare JavaScriptCore, to which the phone app adds
only XMLHttpRequest, WebSocket, timers, localStorage, console and navigator.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING

from pebble_mcp.bundle import Bundle
from pebble_mcp.devloop.project.problems import Problem
from pebble_mcp.devloop.project.sources import Source, first_use

if TYPE_CHECKING:
    from tree_sitter import Node, Parser, Query

_BY_HAND = "Bundle a small function or package that does it."
_NOT_ON_IOS = {
    "fetch": "Use XMLHttpRequest.",
    "AbortController": "Use XMLHttpRequest and its abort().",
    "URL": "Put the address together as text, with encodeURIComponent.",
    "URLSearchParams": "Put the query together as text, with encodeURIComponent.",
    "FormData": "Put the body together as text.",
    "structuredClone": "Use JSON.parse(JSON.stringify(value)).",
    **dict.fromkeys(("atob", "btoa", "TextEncoder", "TextDecoder", "DOMParser", "Blob"), _BY_HAND),
}
# Each is a query, and its name in a message.
_AFTER_2015 = {
    "(optional_chain) @it": "`?.`",
    '"??" @it': "`??`",
    '["??=" "||=" "&&="] @it': "A logical assignment",
    '["**" "**="] @it': "`**`",
    '"async" @it': "`async`",
    "(object (spread_element) @it) (object_pattern (rest_pattern) @it)": "`...` in an object",
    "(catch_clause !parameter) @it": "`catch` without a name",
    "(field_definition) @it": "A class field",
}
_OF_2015 = {
    "(arrow_function) @it": "an arrow function",
    "(formal_parameters (assignment_pattern) @it)": "a default parameter",
    "[(class_declaration) (class)] @it": "a class",
    "(template_string) @it": "a template string",
    '"let" @it': "`let`",
    "[(spread_element) (rest_pattern)] @it": "`...`",
    "[(object_pattern) (array_pattern)] @it": "destructuring",
}
_CALLED = (
    "(call_expression function: (identifier) @it) (new_expression constructor: (identifier) @it)"
)
# Where a name is the app's own, or the app has checked that it exists.
_KNOWN = """
(function_declaration name: (identifier) @it) (function_expression name: (identifier) @it)
(class_declaration name: (identifier) @it) (variable_declarator name: (identifier) @it)
(formal_parameters (identifier) @it) (arrow_function parameter: (identifier) @it)
(shorthand_property_identifier_pattern) @it
(unary_expression operator: "typeof" argument: (identifier) @it)
(assignment_expression left: (identifier) @it)
"""
# Clay's custom function runs in the settings page, which is a browser.
_OF_THE_PAGE = r"\b(getItemBy\w+|getAllItems|getItemsBy\w+|AFTER_BUILD)\b"


def phone_scripts(sources: Sequence[Source]) -> list[Source]:
    return [it for it in sources if it.name.startswith(("src/pkjs/", "src/js/")) and _is_js(it)]


def script_of(app: Bundle) -> Source:
    return Source("pebble-js-app.js", app.member("pebble-js-app.js").decode(errors="replace"))


def problems(scripts: Sequence[Source], *, bundler: bool) -> Iterator[Problem]:
    """With `bundler`, they have yet to pass the SDK's, which reads nothing after ES2015."""
    for source in scripts:
        root = _parser().parse(source.text.encode(errors="replace")).root_node
        for line, name in _first_uses(root, _AFTER_2015) if bundler else ():
            message = f"{name} is newer than ES2015, where the SDK's bundler stops."
            yield Problem(source.name, line, message, "Write it in ES5.", "warning")
        if not source.name.startswith("src/") or not first_use([source], _OF_THE_PAGE):
            yield from _missing_calls(source, root, scripts)


def syntax_of_2015(source: Source) -> list[tuple[int, str]]:
    """The line and name of each kind's first use."""
    if first_use([source], _OF_THE_PAGE):
        return []
    return _first_uses(_parser().parse(source.text.encode(errors="replace")).root_node, _OF_2015)


def _is_js(source: Source) -> bool:
    return source.name.endswith(".js")


def _missing_calls(source: Source, root: "Node", scripts: Sequence[Source]) -> Iterator[Problem]:
    known = {_text(it) for it in _matches(root, _KNOWN)}
    for node in _matches(root, _CALLED):
        if (name := _text(node)) in _NOT_ON_IOS and name not in known:
            known.add(name)
            if not first_use(scripts, rf"\b(window|global|globalThis|self)\.{name}\b"):
                message = f"{name} does not exist on iOS, so this line throws there."
                line = node.start_point[0] + 1
                yield Problem(source.name, line, message, _NOT_ON_IOS[name], "warning")


def _first_uses(root: "Node", kinds: dict[str, str]) -> list[tuple[int, str]]:
    uses = ((_matches(root, query), name) for query, name in kinds.items())
    return sorted((nodes[0].start_point[0] + 1, name) for nodes, name in uses if nodes)


def _matches(root: "Node", query: str) -> list["Node"]:
    from tree_sitter import QueryCursor

    found = QueryCursor(_query(query)).captures(root).get("it", [])
    return sorted(found, key=lambda node: node.start_byte)


def _text(node: "Node") -> str:
    return (node.text or b"").decode(errors="replace")


def _parser() -> "Parser":
    """A new one, since threads cannot share it."""
    import tree_sitter_javascript
    from tree_sitter import Language, Parser

    return Parser(Language(tree_sitter_javascript.language()))


@cache
def _query(text: str) -> "Query":
    from tree_sitter import Query

    language = _parser().language
    assert language
    return Query(language, text)
