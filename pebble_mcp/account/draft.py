"""Turning what was asked for into a submission, with every problem found in one pass."""

import hashlib
import io
import json
import re
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from pebble_mcp import bundle as bundles
from pebble_mcp.account import pictures, versions
from pebble_mcp.account.portal import MAX_SCREENSHOTS, File, Portal, Standing, Submission
from pebble_mcp.devloop.project import Problem, Project
from pebble_mcp.devloop.project.problems import first_rows
from pebble_mcp.errors import InputError, NetworkError, quoted
from pebble_mcp.files import plain_lines, read_bytes, safe_name
from pebble_mcp.platforms import Platform
from pebble_mcp.store.ids import parse_uuid

DEFAULT_CATEGORY = "tools"
TEXT_LIMITS = {"name": 100, "description": 10_000, "release_notes": 10_000, "source": 500}
ADVISED_DESCRIPTION = 1600

_ARTWORK = ("icon_large", "icon_small", "banner")
_FOR_NEW_APPS = ("name", "description", "category", "source", *_ARTWORK)
_GET_SCREENSHOTS = (
    "Pass screenshots: a flow file with `shot` steps, which is run on each platform unless it "
    "names some, or files or a folder with names such as emery_1.png."
)


@dataclass(frozen=True)
class Request:
    """What the caller asked for. None is "not given"."""

    project_dir: Path | None = None
    """A project, or a `.pbw`."""
    name: str | None = None
    description: str | None = None
    release_notes: str | None = None
    category: str | None = None
    source: str | None = None
    screenshots: Sequence[Path] | None = None
    replace_screenshots: bool | None = None
    icon_large: Path | None = None
    icon_small: Path | None = None
    banner: Path | None = None


class Draft:
    """Reads the bundle and the store, then gathers problems until `submission` is asked for."""

    def __init__(
        self, request: Request, pbw: Path, project: Project | None, portal: Portal
    ) -> None:
        self.request = request
        self.portal = portal
        self.problems: list[Problem] = []
        self.warnings: list[str] = []
        self.not_sent: list[str] = []
        self.files: dict[str, str] = {}
        """The SHA-256 of each file that goes into the submission, by path."""
        self.screenshot_paths: dict[Platform, list[Path]] = {}
        self.pbw = pbw
        self.bundle = bundles.parse(self._noted(pbw, read_bytes(pbw, bundles.MAX_BYTES)), pbw.name)
        self.standing = self._standing()
        self.is_release = self.standing.account.app_id is not None
        self._screenshots: dict[Platform, list[File]] = {}
        self._check_bundle(project)
        self._submission = self._listing(self._version(project))

    def add_screenshots(self, paths: Sequence[Path], *, from_folder: bool = False) -> None:
        """Each goes to the platform in its name, else to the only one with its size."""
        skipped = []
        for path in paths:
            with self._collecting():
                platform = pictures.platform_named(path) or self._platform_by_size(
                    path, from_folder
                )
                if platform and platform in self.bundle.platforms:
                    self.add_screenshot(platform, path)
                else:
                    skipped.append(path.name)
        if skipped:
            names = ", ".join(skipped[:4]) + (
                f" and {len(skipped) - 4} more" if skipped[4:] else ""
            )
            self.warnings.append(f"Left out, as not for a platform of this app: {names}.")

    def add_screenshot(self, platform: Platform, path: Path) -> None:
        paths = self.screenshot_paths.setdefault(platform, [])
        if path in paths:
            return
        paths.append(path)
        file = self._picture(path, platform.size, f"A screenshot for {platform}")
        self._screenshots.setdefault(platform, []).append(file)

    def submission(self) -> Submission:
        for platform in self.bundle.platforms:
            self._count_screenshots(platform)
        self._require_screenshots()
        self.raise_problems()
        shots = self._screenshots
        ordered = {item: shots[item] for item in self.bundle.platforms if item in shots}
        return replace(self._submission, screenshots=ordered)

    def raise_problems(self) -> None:
        if not self.problems:
            return
        count, shown = len(self.problems), first_rows(self.problems, 2200)
        raise InputError(
            f"{self.bundle.name[:60]} is not ready to publish. Nothing was sent.",
            self.problems[0].message,
            f"Correct all {count} problems, then call again." if count > 1 else str(shown[0].fix),
            problems=shown,
            warnings=self.warnings or None,
        )

    def _fail(self, message: str, fix: str) -> None:
        self.problems.append(Problem(None, None, message, fix))

    @contextmanager
    def _collecting(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self._fail(f"{error.what} {error.why}", error.next)

    def _noted(self, path: Path, data: bytes) -> bytes:
        self.files[str(path)] = hashlib.sha256(data).hexdigest()
        most = self.portal.max_file_bytes
        if most and len(data) > most:
            self._fail(
                f"{path.name} has {len(data):,} bytes, and the store takes {most:,} a file.",
                "Make it smaller.",
            )
        return data

    def _picture(self, path: Path, size: tuple[int, int], purpose: str) -> File:
        return pictures.checked(self._noted(path, pictures.read(path)), path.name, size, purpose)

    def _standing(self) -> Standing:
        portal, account = self.portal, self.portal.account(self.bundle)
        if app_id := account.app_id:
            shots = {item: portal.screenshots(app_id, item) for item in self.bundle.platforms}
            return Standing(account, portal.listing(app_id), shots)
        # Only an early warning: the store itself refuses a UUID that is taken.
        with suppress(NetworkError):
            found = portal.store.by_uuid(self.bundle.uuid, refresh=True)
            return Standing(account, found.value if found else None, {})
        return Standing(account, None, {})

    def _check_bundle(self, project: Project | None) -> None:
        bundle, listing = self.bundle, self.standing.listing
        if not bundle.binaries:
            bundle.require_runnable()
        uuids = {binary.uuid for binary in bundle.binaries.values()}
        uuids |= {parse_uuid(str(bundle.appinfo.get("uuid"))) or "none"}
        if len(uuids | {project.uuid if project else bundle.uuid}) > 1:
            self._fail(
                "The manifest, the bundle and its binaries do not agree on the UUID.",
                "Build it afresh with pebble_build(clean=true).",
            )
        new_uuid = "For a new app, set a new random UUID in package.json."
        if len(set(bundle.uuid.replace("-", ""))) < 4:
            self._fail(f"The UUID {bundle.uuid} is a placeholder.", new_uuid)
        elif listing and not self.is_release:
            self._fail(
                f'The UUID belongs to "{listing.title}" by {listing.author} ({listing.id}), '
                "which this account does not own.",
                f"Use its owner's account. {new_uuid}",
            )
        elif listing and listing.type != ("watchface" if bundle.watchface else "watchapp"):
            self.warnings.append(f"The store lists it as a {listing.type}; this bundle is not one.")
        if bundle.company == "MakeAwesomeHappen":
            self.warnings.append("The author is the SDK's placeholder, MakeAwesomeHappen.")
        for message, fix in self.portal.bundle_faults(bundle, self.is_release):
            self._fail(message, fix)
        for platform, binary in bundle.binaries.items():
            if (size := len(binary.resources or b"")) > platform.store_resources:
                self._fail(
                    f"The resources for {platform} take {size:,} bytes, and a store app may have "
                    f"{platform.store_resources:,}.",
                    "Use smaller or fewer images and fonts.",
                )

    def _version(self, project: Project | None) -> str:
        built = self.bundle.version
        listing = self.standing.listing if self.is_release else None
        if self.is_release and not (listing and listing.version):
            self.warnings.append("The store shows no version of this app to compare with.")
        with self._collecting():
            written = project.version if project else built
            version, notes = versions.choose(
                written, built, self.portal.keeps_patch_number, listing
            )
            self.warnings += notes
            return version
        return built

    def _listing(self, version: str) -> Submission:
        request, bundle, listing = self.request, self.bundle, self.standing.listing
        common = Submission(
            bundle=bundle,
            pbw=File(f"{safe_name(self.pbw.stem)}.pbw", _with_plain_uuid(bundle)),
            version=version,
            release_notes=self._text("release_notes"),
            screenshots={},
            replace_screenshots=self.is_release and bool(request.replace_screenshots),
            name=listing.title if listing else bundle.name,
        )
        if self.is_release:
            self._leave_out(_FOR_NEW_APPS, f"a release cannot change; use {self.portal.dashboard}")
            return common
        if bundle.watchface:
            self._leave_out(["category"], "a watchface does not have")
        new = replace(
            common,
            name=" ".join(self._text("name").split()) or bundle.name,
            description=self._text("description"),
            category=None if bundle.watchface else request.category or DEFAULT_CATEGORY,
            source=self._text("source"),
            artwork=self._artwork(),
        )
        if not new.name:
            self._fail("The app has no name.", "Pass name.")
        if not new.description:
            self._fail("A new app needs a description.", "Pass description.")
        elif len(new.description) > ADVISED_DESCRIPTION:
            self.warnings.append(
                f"A store may refuse over {ADVISED_DESCRIPTION} characters of description."
            )
        # Not echoed: a git remote often holds a password.
        if new.source and not re.fullmatch(r"https?://[^\s/@]+(/\S*)?", new.source):
            self._fail(
                "source is not a public web address.",
                "Give an http or https link, with no user name or password.",
            )
        return new

    def _text(self, name: str) -> str:
        text = plain_lines(getattr(self.request, name) or "").strip()
        if len(text) > TEXT_LIMITS[name]:
            self._fail(
                f"{name} has {len(text):,} characters, and the limit is {TEXT_LIMITS[name]:,}.",
                "Shorten it.",
            )
        return text

    def _leave_out(self, names: Sequence[str], reason: str) -> None:
        if given := [name for name in names if getattr(self.request, name)]:
            self.not_sent += given
            self.warnings.append(f"Not sent: {', '.join(given)}, which {reason}.")

    def _artwork(self) -> Mapping[str, File]:
        sizes, artwork = self.portal.artwork_sizes, {}
        self._leave_out(
            [name for name in _ARTWORK if name not in sizes], "this store does not take"
        )
        for name, size in sizes.items():
            if path := getattr(self.request, name):
                with self._collecting():
                    artwork[name] = self._picture(path, size, name)
        if "icon_large" in artwork and not self.request.icon_small:
            small = pictures.resized(
                artwork["icon_large"], sizes["icon_small"], "from-icon_large.png"
            )
            artwork["icon_small"] = small
        for name in self.portal.required_artwork(self.bundle.watchface):
            if not getattr(self.request, name):
                size_text = "{}x{}".format(*sizes[name])
                self._fail(
                    f"This store needs {name} for a watchapp.",
                    f"Pass {name}, a {size_text} PNG; image_prep(target='{size_text}') makes one.",
                )
        return artwork

    def _platform_by_size(self, path: Path, from_folder: bool) -> Platform | None:
        size = pictures.size_of(pictures.read(path), path.name)
        fitting = [item for item in self.bundle.platforms if item.size == size]
        # A folder may hold icons and the like too.
        if len(fitting) == 1 or (from_folder and not fitting):
            return fitting[0] if fitting else None
        if len(self.bundle.platforms) == 1:
            return self.bundle.platforms[0]
        options = fitting or self.bundle.platforms
        raise InputError(
            f"It is not clear which platform {quoted(path.name)} shows.",
            f"It is {size[0]}x{size[1]}; the choices are "
            + ", ".join(f"{item} ({item.width}x{item.height})" for item in options)
            + ".",
            f"Start its name with the platform, as in {options[0]}_1.png.",
        )

    def _count_screenshots(self, platform: Platform) -> None:
        added = len(self.screenshot_paths.get(platform, ()))
        kept = 0 if self._submission.replace_screenshots else len(self._in_store(platform))
        if added and added + kept > MAX_SCREENSHOTS:
            self._fail(
                f"{platform} would have {added + kept} screenshots ({added} new), and the limit "
                f"is {MAX_SCREENSHOTS}.",
                "Give fewer" + (", or pass replace_screenshots=true." if kept else "."),
            )

    def _require_screenshots(self) -> None:
        without = [item for item in self.bundle.platforms if item not in self.screenshot_paths]
        if self.is_release and not self._submission.replace_screenshots:
            if bare := [item.name for item in without if not self._in_store(item)]:
                self.warnings.append(f"The store shows no screenshot for {', '.join(bare)}.")
        elif without:
            sizes = ", ".join(f"{item} ({item.width}x{item.height})" for item in without)
            needer = "Replacing screenshots" if self.is_release else "A new app"
            self._fail(f"{needer} needs a screenshot for {sizes}.", _GET_SCREENSHOTS)

    def _in_store(self, platform: Platform) -> Sequence[str]:
        return self.standing.screenshots.get(platform, ())


def _with_plain_uuid(bundle: bundles.Bundle) -> bytes:
    """Core compares UUIDs as text, so pebble-tool puts the bundle's in lower case, as this does."""
    if bundle.appinfo.get("uuid") == bundle.uuid:
        return bundle.data
    info = json.dumps({**bundle.appinfo, "uuid": bundle.uuid}).encode()
    data = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(bundle.data)) as old, zipfile.ZipFile(data, "w") as new:
        for entry in old.infolist():
            new.writestr(entry, info if entry.filename == "appinfo.json" else old.read(entry))
    return data.getvalue()
