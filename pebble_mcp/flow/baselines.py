"""Stored screens to compare with: `baselines/FLOW/PLATFORM/NAME.png` beside the flow's file."""

import io
from pathlib import Path

from PIL import Image, ImageChops

from pebble_mcp.design.palette import level
from pebble_mcp.devloop.watch.frame import Frame
from pebble_mcp.errors import FlowError, InputError
from pebble_mcp.files import MB, read_bytes, safe_name
from pebble_mcp.flow import sheet
from pebble_mcp.flow.session import Session, Setup
from pebble_mcp.platforms import Platform

_UPDATE = "run with update_baselines (--update-baselines) to store it."


class Mismatch(FlowError):
    """The screen is not as stored. The flow can go on, to show every mismatch in one run."""

    def __init__(
        self,
        what: str,
        why: str,
        next: str,
        pictures: dict[str, Path],
        baseline: Path | None = None,
    ) -> None:
        super().__init__(what, why, next)
        self.pictures = pictures
        self.baseline = baseline


def path_of(setup: Setup, platform: Platform, name: str) -> Path:
    folder, flow = (setup.file.parent, setup.file.stem) if setup.file else (None, "inline")
    relative = Path("baselines", flow, platform.name, f"{safe_name(name, 'shot')}.png")
    return setup.workspace.resolve(relative, folder)


def expect(session: Session, name: str, allowed: float, seconds: float) -> None:
    """Wait for the screen to match, with `allowed` pixels to spare; or store it, if asked."""
    platform = session.device.platform
    path = path_of(session.setup, platform, name)
    if session.setup.update_baselines:
        session.do(lambda device: device.camera.settle(device.camera.glance()))
        frame = session.take_shot(name).screen.frame
        session.check()
        session.require_app()
        first = session.stored.setdefault(str(path).casefold(), frame)
        if _count(differing_pixels(frame, first)) > allowed:
            raise FlowError(
                f"Two different screens are named {name}.",
                "An earlier `expect shot` of this flow has the same file, and was stored.",
                "Give each screen its own name. Letter case and punctuation do not count.",
            )
        if first is frame:
            session.note(_update(path, frame, allowed))
        return
    if not path.exists():
        actual = {"actual": session.take_shot(name).screen.path}
        why = f"{path} does not exist, and baselines are written only on request."
        raise Mismatch(
            f"{name} has no baseline.", why, f"If the screen is right, {_UPDATE}", actual, path
        )
    expected = load(path, platform)
    frame, held = session.until_shown(
        seconds,
        lambda: session.device.camera.shot(),
        lambda seen: _count(differing_pixels(seen, expected)) <= allowed,
    )
    shot = session.take_shot(name, frame).screen.path
    if held:
        return
    differing = differing_pixels(frame, expected)
    left, top, right, bottom = differing.getbbox() or (0, 0, 0, 0)
    diff = sheet.difference(expected, frame, differing, shot.with_stem(f"{shot.stem}-diff"))
    raise Mismatch(
        f"{name} differs from its baseline.",
        f"{_count(differing)} pixels differ, within x {left}-{right - 1}, y {top}-{bottom - 1}.",
        f"Look at the diff. If the change is wanted, {_UPDATE}",
        {"expected": path, "actual": shot, "diff": diff},
        path,
    )


def load(path: Path, platform: Platform) -> Frame:
    """Any PNG of the right size will do, so that baselines survive an image optimiser."""
    try:
        with Image.open(io.BytesIO(read_bytes(path, 8 * MB))) as image:
            if image.size != platform.size:
                raise ValueError(f"It is {image.width}x{image.height}, not the size of {platform}")
            levels = image.convert("RGBA").convert("RGB").point(level)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        why = str(error) if isinstance(error, ValueError) else "It is not a readable PNG"
        raise InputError(
            f"The baseline {path} cannot be used.",
            f"{why}.",
            f"Restore it (with Git LFS, pull it), or {_UPDATE}",
        ) from error
    return Frame.of_levels(platform, levels)


def _update(path: Path, frame: Frame, allowed: float) -> str | None:
    try:
        if _count(differing_pixels(frame, load(path, frame.platform))) <= allowed:
            return None
    except InputError:
        pass
    return f"Stored {frame.save(path)}"


def differing_pixels(one: Frame, other: Frame) -> Image.Image:
    return ImageChops.difference(one.indexes(), other.indexes()).point([0] + [255] * 255)


def _count(differing: Image.Image) -> int:
    return differing.histogram()[255]
