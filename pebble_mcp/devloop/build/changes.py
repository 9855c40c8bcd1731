"""What a set of changed files asks of the next build, so that it equals a clean one.

waf and Ninja miss some changes: a header that their scan does not reach, a script that the build
file does not list, a first script or worker, which sets a flag in every binary.
"""

import shutil
from collections.abc import Collection
from pathlib import Path, PurePosixPath

from pebble_mcp.devloop.build import inputs
from pebble_mcp.devloop.project import Project, resources
from pebble_mcp.errors import file_error

_SIGNS_OF_A_BUILD = ("c4che", "config.log", "CMakeCache.txt", "mods")
_C = (".c", ".h")
_SCRIPTS = (".js", ".json")
_ALLOY = "src/embeddedjs/"


def is_code(name: str) -> bool:
    """Whether it is C or the phone's JavaScript, which need no step of the CLI's own."""
    return name.endswith(_C + _SCRIPTS) and not name.startswith(("resources/", _ALLOY))


def is_script(name: str) -> bool:
    return is_code(name) and name.endswith(_SCRIPTS)


def reason_to_clean(project: Project, before: inputs.Snapshot, now: inputs.Snapshot) -> str | None:
    changed = inputs.changed(before, now)
    # waf keeps message keys and resource ids from an earlier configuration.
    if name := next((name for name in inputs.CONFIGURATION if name in changed), None):
        return f"{name} changed"
    tracked = {
        resources.tagged(project.resources_dir / str(entry["file"]), [])
        for entry in project.media
        if isinstance(entry, dict)
        and isinstance(entry.get("file"), str)
        and entry["file"].strip("./")
    }
    for name in sorted(changed):
        if name not in before or name not in now:
            if not (name.startswith("src/") and name.endswith(_C)):
                return f"{name} was {'added' if name in now else 'removed'}"
        elif not (
            is_code(name)
            or name.startswith(_ALLOY)
            or name in project.named_files.values()
            or resources.tagged(project.root / name, []) in tracked
        ):
            return f"{name} changed"
    return None


def discard_outputs(root: Path, changed: Collection[str], files: Collection[str]) -> None:
    """Remove what was made from the changed files, for every platform."""
    names = {PurePosixPath(name).name for name in changed if is_code(name)}
    unread = {name: inputs.text_of(root / name) for name in files if name.endswith(_C)}
    # Whatever mentions a file's name may include it.
    while found := [name for name, text in unread.items() if any(it in text for it in names)]:
        names |= {PurePosixPath(name).name for name in found}
        unread = {name: text for name, text in unread.items() if name not in found}
    stale = [
        path
        for path in (root / "build").rglob("*.o*")
        if path.suffix in (".o", ".obj") and path.name.partition(".c.")[0] + ".c" in names
    ]
    if any(map(is_script, changed)):
        stale.append(root / "build" / "pebble-js-app.js")
    remove(stale)


def clean(root: Path) -> bool:
    """As `pebble clean` does, without its second of start-up."""
    folder = root / "build"
    if not any((folder / name).exists() for name in _SIGNS_OF_A_BUILD):
        return False
    remove(list(folder.iterdir()))
    return True


def remove(paths: Collection[Path]) -> None:
    try:
        for path in paths:
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink(missing_ok=True)
    except OSError as error:
        raise file_error(error) from error
