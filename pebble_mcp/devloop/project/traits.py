"""Rules that differ between SDK releases, read from the installed one's own build scripts."""

import re
from dataclasses import dataclass
from pathlib import Path

from pebble_mcp.devloop.sdk import Sdk, find_cli


@dataclass(frozen=True)
class Traits:
    """The defaults, for a machine with no SDK, find fault with as little as possible."""

    installed: bool = False
    patch_versions: bool = True
    pixel_height: bool = True
    permissions_by_default: bool = False
    """Whether a manifest with no `manifestVersion` is of version 2."""
    linked_permissions: tuple[str, ...] = ()
    """Those without which it refuses to link an app that makes their calls."""
    bundles_named_files: bool = True
    """Whether it puts a plugin's script and a `configPage` into the bundle."""
    alloy: bool = True
    cmake: bool = True
    cli_picks_cmake: bool | None = None
    """Whether the CLI builds with CMake wherever there is a CMakeLists.txt. None if unknown."""
    font_keys: frozenset[str] = frozenset()


def traits_of(sdk: Sdk | None) -> Traits:
    if sdk is None:
        return Traits()
    core = sdk.root / "sdk-core" / "pebble"
    # waf unpacks its scripts at its first run; until then only the version number can tell.
    scripts = _text(core, ".waf*/waflib/extras/pebble_sdk.py")
    newer = tuple(map(int, re.findall(r"\d+", sdk.version))) > (4, 9, 148)
    rules = _text(core, "common/tools/pebble_project.py")
    cli = find_cli()
    package = cli and next(
        cli.resolve().parent.parent.glob("lib/*/site-packages/pebble_tool"), None
    )
    return Traits(
        installed=True,
        patch_versions="patch version of an app must be 0" not in scripts if scripts else newer,
        pixel_height="pixelHeight" in _text(core, "common/*/resources/*/*_font.py"),
        permissions_by_default="manifestVersion" in rules,
        linked_permissions=tuple(name for name in ("Health", "Timers") if f'"{name}"' in rules),
        bundles_named_files="configPage" in rules,
        cmake=(core / "cmake" / "PebbleSDKConfig.cmake").exists(),
        cli_picks_cmake="CMakeLists" in _text(package, "sdk/project.py") if package else None,
        alloy=(sdk.root / "toolchain" / "moddable-tools" / "mcrun").exists(),
        font_keys=frozenset(re.findall(r"FONT_KEY_\w+", _text(core, "*/include/pebble_fonts.h"))),
    )


def _text(folder: Path, pattern: str) -> str:
    return "".join(path.read_text("utf-8", "replace") for path in folder.glob(pattern))
