"""A project, with one face for both manifest forms. A value of the wrong type reads as absent."""

import uuid
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pebble_mcp.devloop.project.manifest import Keys, Manifest
from pebble_mcp.platforms import PLATFORMS, Platform

PACKAGE_JSON = "package.json"
APPINFO_JSON = "appinfo.json"

# Where each setting lives in package.json and in appinfo.json, if not under its own name.
_PLACES: dict[str, tuple[Keys, Keys]] = {
    "displayName": (("pebble", "displayName"), ("longName",)),
    "author": (("author",), ("companyName",)),
    "version": (("version",), ("versionLabel",)),
    "dependencies": (("dependencies",), ("dependencies",)),
    "messageKeys": (("pebble", "messageKeys"), ("appKeys",)),
    "watchface": (("pebble", "watchapp", "watchface"), ("watchapp", "watchface")),
    "media": (("pebble", "resources", "media"), ("resources", "media")),
}


@dataclass(frozen=True)
class Summary:
    path: Path
    name: str
    kind: str
    """face, app, library or plugin, after `alloy-` if it is one."""
    uuid: str | None
    version: str
    platforms: list[str]


@dataclass(frozen=True)
class Project:
    root: Path
    manifest: Manifest = field(repr=False)

    @property
    def legacy(self) -> bool:
        """Whether the manifest is the older appinfo.json."""
        return self.manifest.name == APPINFO_JSON

    def place(self, setting: str) -> Keys:
        """Where a setting, named as in package.json, lives in this manifest."""
        return _PLACES.get(setting, (("pebble", setting), (setting,)))[self.legacy]

    def get(self, setting: str) -> Any:
        return self.manifest.get(self.place(setting))

    def _text(self, setting: str) -> str:
        value = self.get(setting)
        return value if isinstance(value, str) else ""

    def _texts(self, setting: str) -> list[str]:
        value = self.get(setting)
        items = value if isinstance(value, list | dict) else []
        return [item for item in items if isinstance(item, str) and item]

    @property
    def name(self) -> str:
        """As the watch shows it."""
        fallback = self.manifest.get(("shortName" if self.legacy else "name",))
        return self._text("displayName") or str(fallback or self.root.name)

    @property
    def uuid(self) -> str:
        """In lower case, as bundles give it. Empty if there is no valid one, as in a library."""
        try:
            return str(uuid.UUID(self._text("uuid")))
        except ValueError:
            return ""

    @property
    def version(self) -> str:
        """As written. A bundle keeps only the first two numbers."""
        return self._text("version")

    @property
    def platforms(self) -> list[Platform]:
        """The targets; all of them if the manifest names none. A plugin has none."""
        if self.plugin:
            return []
        named = self._texts("targetPlatforms")
        return [item for name, item in PLATFORMS.items() if name in named or not named]

    @property
    def project_type(self) -> str:
        """`native` for C, `moddable` for Alloy, `package` for a library, `plugin`, or `rocky`."""
        return self._text("projectType") or "native"

    @property
    def library(self) -> bool:
        return self.project_type == "package"

    @property
    def plugin(self) -> bool:
        """Whether it runs on the phone alone. An app may carry a plugin too."""
        return self.project_type == "plugin"

    @property
    def named_files(self) -> dict[Keys, str]:
        """The files that go into the bundle because a setting names them, by that setting."""
        plugin, page = self.get("plugin"), self.get("configPage")
        found: dict[Keys, str] = {}
        if isinstance(plugin, dict):
            found[*self.place("plugin"), "script"] = str(plugin.get("script", "plugin.js"))
        if isinstance(page, str) and not page.startswith(("http://", "https://")):
            found[self.place("configPage")] = page
        return found

    @property
    def watchface(self) -> bool:
        return bool(self.get("watchface"))

    @property
    def capabilities(self) -> list[str]:
        return self._texts("capabilities")

    @property
    def dependencies(self) -> list[str]:
        return self._texts("dependencies")

    @property
    def message_keys(self) -> list[str]:
        """Their names, without any `[N]`. Their numbers are the bundle's to tell."""
        return [key.partition("[")[0] for key in self._texts("messageKeys")]

    @property
    def media(self) -> list[Any]:
        media = self.get("media")
        return media if isinstance(media, list) else []

    @property
    def resources_dir(self) -> Path:
        return self.root / ("src/resources" if self.library else "resources")

    @property
    def summary(self) -> Summary:
        kind = "library" if self.library else "face" if self.watchface else "app"
        kind = "plugin" if self.plugin else kind
        return Summary(
            self.root,
            self.name,
            f"alloy-{kind}" if self.project_type == "moddable" else kind,
            self.uuid or None,
            self.version,
            [platform.name for platform in self.platforms],
        )
