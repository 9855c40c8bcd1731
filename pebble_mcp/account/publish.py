"""Publishing in two steps: `preview` makes a plan, and `publish` carries out exactly that plan."""

import hashlib
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from PIL.Image import Image

from pebble_mcp import bundle
from pebble_mcp.account import credentials, pictures, plans, preview, shooting
from pebble_mcp.account.core import Core
from pebble_mcp.account.draft import Draft, Request
from pebble_mcp.account.plans import Plan, Plans
from pebble_mcp.account.portal import Portal, Submission
from pebble_mcp.account.rebble import Rebble
from pebble_mcp.account.upload import UPLOAD_SECONDS, Published, Upload
from pebble_mcp.design.encoding import png
from pebble_mcp.devloop.build.builder import completed, ensure_built, is_built
from pebble_mcp.devloop.project import Project, find_project
from pebble_mcp.devloop.session.pool import Emulators
from pebble_mcp.devloop.watch.apps import Package
from pebble_mcp.errors import InputError, PebbleError
from pebble_mcp.files import read_bytes, write_atomic
from pebble_mcp.flow import parser
from pebble_mcp.platforms import PLATFORMS
from pebble_mcp.settings import Settings
from pebble_mcp.store.cache import timestamp
from pebble_mcp.store.client import Store
from pebble_mcp.workspace import Workspace

_PORTALS: dict[str, type[Portal]] = {"core": Core, "rebble": Rebble}


@dataclass(frozen=True)
class Planned:
    preview: preview.Preview
    warnings: list[str] | None
    plan: str
    expires_at: str
    path: Path | None
    """Of the sheet."""
    sheet: Image | None = field(repr=False)
    next: str = (
        "Nothing was sent. Show the user this; if they agree, call with confirm=true and plan."
    )
    not_sent: tuple[str, ...] = field(default=(), repr=False)
    """The fields of the request that the store would not get."""


@dataclass(frozen=True)
class Publisher:
    settings: Settings
    store: Store
    workspace: Workspace
    emulators: Callable[[], Emulators]
    """Called only when a flow is to take the screenshots."""
    upload_seconds: float = UPLOAD_SECONDS

    def preview(self, request: Request) -> Planned:
        """Build and check. It only reads from the store."""
        # A missing login should not cost a build.
        credentials.store_token(self.settings)
        pbw, project = self._build(request.project_dir or self.workspace.root)
        with self._portal() as portal:
            draft = Draft(request, pbw, project, portal)
        for source in dict.fromkeys(request.screenshots or ()):
            self._add_screenshots(draft, source)
        submission = draft.submission()
        sheet = preview.sheet(submission)
        path = None
        if sheet:
            path = write_atomic(self.workspace.new_output("listing", ".png"), png(sheet))
        plan = Plan(
            request=_saved(request),
            project=str(project.root) if project else None,
            pbw=str(pbw),
            screenshots={
                platform.name: [str(item) for item in paths]
                for platform, paths in draft.screenshot_paths.items()
            },
            files=draft.files,
            store=self._store_name(),
            digest=_digest(draft, submission),
        )
        Plans(self.settings.cache_dir).save(plan)
        shown = preview.describe(draft, submission, self.settings.cache_dir)
        expires, not_sent = timestamp(plan.expires), tuple(draft.not_sent)
        return Planned(
            shown, draft.warnings or None, plan.id, expires, path, sheet, not_sent=not_sent
        )

    def publish(self, plan_id: str | None, repeated: Request | None = None) -> Published:
        """Send what the plan's preview showed. Whatever `repeated` gives must be as it was then."""
        kept = Plans(self.settings.cache_dir)
        plan = kept.load(plan_id)
        project = self._check_unchanged(plan, repeated or Request())
        with self._portal() as portal:
            # Drafted afresh from the same files, so the bytes that are compared are those sent.
            try:
                draft = Draft(_restored(plan), Path(plan.pbw), project, portal)
                for name, paths in plan.screenshots.items():
                    for path in paths:
                        draft.add_screenshot(PLATFORMS[name], Path(path))
                submission = draft.submission()
            except InputError as error:
                raise plans.outdated(f"Since the preview: {error.why}") from None
            if _digest(draft, submission) != plan.digest:
                raise plans.outdated("The account, or the app in the store, has changed.")
            kept.spend(plan)
            try:
                done = Upload(portal, submission, draft.standing, self.upload_seconds).run()
            except PebbleError as error:
                kept.record(plan, f"Its upload ended so: {error.what} {error.why}")
                raise
        kept.record(plan, f"It published version {done.version}, at {done.url}.")
        return done

    @contextmanager
    def _portal(self) -> Iterator[Portal]:
        with credentials.connect(self.settings) as service:
            yield _PORTALS[self.store.site.name](service, self.store)

    def _store_name(self) -> str:
        return f"{self.store.site.title} at {self.store.site.origin}"

    def _build(self, target: Path) -> tuple[Path, Project | None]:
        if target.suffix.lower() == ".pbw" and not target.is_dir():
            return completed(target, self.settings.cache_dir), None
        if find_project(target).library:
            raise InputError(
                f"{target.name} is a library.",
                "The stores take apps and watchfaces.",
                "Publish a library with `pebble package publish`.",
            )
        built = ensure_built(target, self.settings.cache_dir)
        return built.pbw, built.project

    def _add_screenshots(self, draft: Draft, source: Path) -> None:
        if source.is_dir():
            found = [self.workspace.resolve(path) for path in pictures.in_folder(source)]
            if not found:
                draft.warnings.append(f"{source.name} holds no pictures.")
            draft.add_screenshots(found, from_folder=True)
        elif source.suffix.lower() in parser.SUFFIXES:
            # A flow takes a while on each platform.
            draft.raise_problems()
            package = Package(draft.pbw, draft.bundle)
            shots = shooting.shoot(source, package, self.emulators(), self.settings, self.workspace)
            draft.warnings += shots.warnings
            draft.add_screenshots(shots.paths)
        else:
            draft.add_screenshots([source])

    def _check_unchanged(self, plan: Plan, repeated: Request) -> Project | None:
        """What can be told without the network."""
        if plan.store != self._store_name():
            raise plans.outdated(f"It is for {plan.store}.")
        for name, value in _saved(repeated).items():
            before = plan.request[name] or (plan.project if name == "project_dir" else None)
            if value is not None and (value or None) != before:
                raise plans.outdated(f"{name} is not what the preview had.")
        for path, digest in plan.files.items():
            if _sha256(self.workspace.resolve(path)) != digest:
                raise plans.outdated(f"{path} has changed since the preview, or is gone.")
        if plan.project is None:
            return None
        try:
            project = find_project(Path(plan.project))
        except InputError as error:
            raise plans.outdated(error.what) from None
        if not is_built(project, self.settings.cache_dir):
            raise plans.outdated("The project has been edited since the preview.")
        return project


def _saved(request: Request) -> dict[str, Any]:
    saved: dict[str, Any] = json.loads(json.dumps(asdict(request), default=str))
    return saved


def _restored(plan: Plan) -> Request:
    """Screenshots are restored apart, as the very files that were found or shot."""
    saved: dict[str, Any] = {**plan.request, "screenshots": None}
    paths = ("project_dir", "icon_large", "icon_small", "banner")
    saved.update({name: Path(saved[name]) for name in paths if saved[name]})
    return Request(**saved)


def _sha256(path: Path) -> str | None:
    try:
        return hashlib.sha256(read_bytes(path, bundle.MAX_BYTES)).hexdigest()
    except InputError:
        return None


def _digest(draft: Draft, submission: Submission) -> str:
    standing = draft.standing
    state = [
        asdict(draft.portal.writes(submission, standing)),
        standing.account.developer_id,
        standing.listing.version if standing.listing else None,
        [len(shots) for shots in standing.screenshots.values()],
    ]
    text = json.dumps(state, default=lambda data: hashlib.sha256(data).hexdigest())
    return hashlib.sha256(text.encode()).hexdigest()
