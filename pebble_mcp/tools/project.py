"""Tier 3: projects, the API reference and builds."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pebble_mcp.capabilities import Tier
from pebble_mcp.errors import InputError
from pebble_mcp.platforms import DEFAULT, Platform
from pebble_mcp.tools.arguments import Arg
from pebble_mcp.tools.context import current, unused
from pebble_mcp.tools.registry import Effect, tool
from pebble_mcp.tools.reply import LONG_TEXT_BYTES, TEXT_BYTES, Reply

if TYPE_CHECKING:
    from pebble_mcp.devloop.project import Problem

_TAKES = {
    "create": ("name", "kind", "phone", "changes"),
    "check": ("offset",),
    "update": ("changes",),
    "add_resource": ("source", "resource", "name", "variant", "overwrite"),
}
_KINDS = {"watchface": "face", "watchapp": "app", "alloy": "alloy-app"}


@tool(Tier.DEVLOOP, Effect.DESTROYS, compact=True)
def pebble_project(
    action: Literal["create", "check", "update", "add_resource"],
    path: Annotated[Path, Arg("Project folder; check also takes a .pbw")],
    name: Annotated[str, Arg("The app's, or the resource's (IMAGE_BG, FONT_X_24)")] = "",
    kind: Annotated[
        Literal["face", "app", "alloy-face", "alloy-app"] | None,
        Arg("Default face. C, or JavaScript with alloy", aliases=_KINDS),
    ] = None,
    phone: Annotated[
        Literal["none", "javascript", "settings"] | None,
        Arg("Add phone-side code, or that and a settings page", aliases={"js": "javascript"}),
    ] = None,
    changes: Annotated[
        dict[str, Any] | None,
        Arg('E.g. {"version":"1.1.0","platforms":["emery"],"+messageKeys":["A"],"-media":["B"]}'),
    ] = None,
    source: Annotated[Path | None, Arg("File to add: a design tool's path, or a font")] = None,
    resource: Annotated[dict[str, Any] | None, Arg("That tool's resource entry")] = None,
    variant: Annotated[str, Arg("Use the file only on: color, bw, round, emery…")] = "",
    overwrite: bool = False,
    offset: Annotated[int, Arg(minimum=0)] = 0,
) -> Reply:
    """Create, check or edit a Pebble project. Start here: create writes a working face or app
    for every screen, with a flow that tests it, and never overwrites. check gives file, line and
    fix for faults in the manifest, resources and message keys. update (and create) apply changes to
    the manifest; +key adds to a list, -key removes. add_resource copies source in and returns the
    C that loads it; repeat it with the same name for each variant."""
    from pebble_mcp.devloop.project import add_resource, check, create, edit, resources

    others = (name for names in _TAKES.values() for name in names if name not in _TAKES[action])
    unused(" ".join(others), f"besides path, {action} takes {', '.join(_TAKES[action])}")
    cache_dir = current().settings.cache_dir
    if action == "check":
        checked = check.check(path)
        valid = not any(problem.severity == "error" for problem in checked.problems)
        page = _page(checked.problems, offset, 3200)
        return Reply({"ok": valid, "project": checked.project, **page})
    result: dict[str, object]
    if action == "create":
        made = create.create(path, name, kind or "face", phone or "none", changes or {})
        project = made.project
        flow = project.root / create.FLOW
        then = f"Edit the source, then pebble_install(target=path) to see it. flow_run tests {flow}"
        result = {"files": made.files, "next": then}
    elif action == "update":
        project, changed = edit.update(path, changes or {}, cache_dir)
        result = {"changed": changed}
    elif source:
        for file in [] if variant else resources.variants(source):
            # Each is copied too, and may be a link that leads out of the root.
            current().workspace.resolve(file)
        added = add_resource.add_resource(
            path,
            source,
            cache_dir,
            resource=resource,
            name=name,
            variant=variant,
            overwrite=overwrite,
        )
        project = added.project
        result = {"resource": added.resource, "files": added.files, "c": added.c}
    else:
        raise InputError(
            "add_resource needs source.",
            "It is the file to add, such as the path that image_prep or pdc_convert returned.",
            "Call again with source.",
        )
    problems = check.problems_of(project)
    if action == "add_resource":
        words = "|".join(re.escape(str(added.resource[key])) for key in ("name", "file"))
        names_it = re.compile(rf"(?<![^\W_])({words})\b").search
        problems = [it for it in problems if it.file in added.files or names_it(it.message)]
    return Reply({"project": project.summary, **result, **_page(problems, 0, 1800)})


def _page(problems: Sequence["Problem"], offset: int, max_bytes: int) -> dict[str, object]:
    from pebble_mcp.devloop.project.problems import first_rows

    rows = first_rows(problems[offset:], max_bytes)
    end = offset + len(rows)
    more = f"{len(problems) - end} more: check with offset={end}" if end < len(problems) else None
    return {"problems": rows, "more": more}


@tool(Tier.DEVLOOP, Effect.READS, compact=True)
def pebble_api(
    query: str,
    platform: Platform = DEFAULT,
    limit: Annotated[int, Arg(minimum=1, maximum=50)] = 6,
    offset: Annotated[int, Arg(minimum=0)] = 0,
    language: Annotated[
        Literal["c", "pkjs", "alloy"] | None, Arg("Default c. pkjs is the phone's JavaScript")
    ] = None,
) -> Reply:
    """Look up the installed SDK's API, by name, misspelt name or words
    ("draw circle"). Use it before writing a call from memory. Gives declaration, documentation
    and platforms; only the first row is in full."""
    from pebble_mcp.devloop import sdk
    from pebble_mcp.devloop.sdk import api

    found = api.search(query, sdk.require_sdk(), platform, limit, offset, language)
    return Reply(found, budget=TEXT_BYTES if limit <= 6 else LONG_TEXT_BYTES)


@tool(Tier.DEVLOOP, Effect.WRITES, resumable=True)
def pebble_build(project_dir: Path, clean: bool = False) -> Reply:
    """Build a project into a .pbw. Gives errors and warnings with file and line, and memory use
    in bytes per platform. pebble_install and flows build by themselves. Skips an unchanged
    project, and cleans by itself when the manifest changed."""
    from pebble_mcp.devloop.build import ensure_built
    from pebble_mcp.devloop.project.problems import first_rows

    built = ensure_built(project_dir, current().settings.cache_dir, clean=clean)
    warnings = first_rows(built.warnings, 2200)
    more = len(built.warnings) - len(warnings)
    return Reply(
        {
            "success": True,
            "pbw": built.pbw,
            "rebuilt": built.rebuilt,
            "cleaned": built.cleaned,
            "errors": [],
            "warnings": warnings,
            "more_warnings": more or None,
            "log": built.log if more else None,
            "memory": built.memory,
        }
    )
