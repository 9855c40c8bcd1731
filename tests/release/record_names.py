"""Finds the Python names that a release promises: those that its docs give, its packages export,
and its tools import or use. mypy tells which class each attribute in a tool belongs to."""

import ast
import importlib
import inspect
import re

from mypy import build, nodes, types
from mypy.modulefinder import BuildSource
from mypy.options import Options
from mypy.server.subexpr import get_subexpressions

from tests.release import names

PACKAGE = "pebble_mcp"


def promised(root):
    """Each name with its signature. `root` holds the release, which must be the one imported."""
    sources = {f"{PACKAGE}.tools.{it.stem}": it.read_text("utf-8") for it in _tool_files(root)}
    for page in [*root.glob("*.md"), *root.glob("docs/*.md")]:
        for block in re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
            if PACKAGE in block:
                sources[f"example_{len(sources)}"] = block
    used, called = _used(root, sources)
    for text in sources.values():
        used |= set(_imported(text))
    exported = set(_exported(root))
    snapshot = {}
    for name in sorted(used | exported):
        found = names.resolve(name)
        # A class that the tools only receive may change its constructor.
        constructed = inspect.isclass(found) and name in called | exported
        has_signature = constructed or inspect.isfunction(found) or inspect.ismethod(found)
        snapshot[name] = names.signature(found) if has_signature else None
    return snapshot


def _tool_files(root):
    return sorted((root / PACKAGE / "tools").glob("[!_]*.py"))


def _imported(text):
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.ImportFrom) and node.module.startswith(PACKAGE):
            for alias in node.names:
                found = getattr(importlib.import_module(node.module), alias.name, None)
                is_module = found is None or inspect.ismodule(found)
                yield f"{node.module}{'.' if is_module else ':'}{alias.name}"


def _exported(root):
    for file in (root / PACKAGE).rglob("__init__.py"):
        module = importlib.import_module(".".join(file.parent.relative_to(root).parts))
        for name in getattr(module, "__all__", ()):
            yield f"{module.__name__}:{name}"
            if inspect.isclass(found := getattr(module, name)):
                public = (it for it in names.members(found) if not it.startswith("_"))
                yield from (f"{module.__name__}:{name}.{member}" for member in public)
    for tool in importlib.import_module(f"{PACKAGE}.tools.registry").TOOLS.values():
        yield f"{tool.function.__module__}:{tool.name}"


def _used(root, sources):
    options = Options()
    options.preserve_asts = options.export_types = options.ignore_missing_imports = True
    options.incremental = False
    options.mypy_path = [str(root)]
    files = [BuildSource(f"{module}.py", module, text) for module, text in sources.items()]
    result = build.build(files, options)
    used, called = set(), set()
    for module in sources:
        for node in get_subexpressions(result.files[module]):
            if isinstance(node, nodes.MemberExpr):
                used.update(_attribute(node, result.types))
            if isinstance(node, nodes.CallExpr):
                called.update(_attribute(node.callee, result.types))
                if isinstance(cls := getattr(node.callee, "node", None), nodes.TypeInfo):
                    called.add(f"{cls.module_name}:{cls.name}")
    public = re.compile(rf"{PACKAGE}(\.[a-z]\w*)*:[A-Za-z]\w*(\.[A-Za-z]\w*)?")
    return set(filter(public.fullmatch, used)), called


def _attribute(node, inferred):
    if not isinstance(node, nodes.MemberExpr):
        return
    owner = getattr(node.expr, "node", None)
    if isinstance(owner, nodes.MypyFile):
        yield f"{owner.fullname}:{node.name}"
    elif isinstance(owner, nodes.TypeInfo):
        yield f"{owner.module_name}:{owner.name}.{node.name}"
    elif getattr(node.expr, "name", None) != "self" and node.expr in inferred:
        for kind in types.flatten_nested_unions([inferred[node.expr]]):
            kind = types.get_proper_type(kind)
            kind = getattr(kind, "partial_fallback", kind)
            if not isinstance(kind, types.Instance):
                continue
            declarer = kind.type.get_containing_type_info(node.name)
            if declarer and declarer.module_name.startswith(PACKAGE):
                yield f"{kind.type.module_name}:{kind.type.name}.{node.name}"
