"""Text that cannot be read. The screen's reader finds it; these rules choose what is a fault."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from pebble_mcp.audit.findings import Severity
from pebble_mcp.audit.rules.table import Suspect, rule
from pebble_mcp.audit.samples import Runs, Sample
from pebble_mcp.devloop.text.faults import BEZEL
from pebble_mcp.errors import quoted
from pebble_mcp.flow.words import quote

_LARGER = "Give the text a larger box or a smaller font; font_plan measures it."
_INWARD = "Lay it out from the window's bounds, further from the edge, or use a smaller font."
_QUOTED = re.compile(r"""'.*'|".*"| \(and \d+ more\)|['"].*…""")
_LAYER = re.compile(r"made at (\S+):(\d+)")


@dataclass(frozen=True)
class _Fault:
    sign: str
    """What the reader's warning holds."""
    rule: str
    fix: str
    excused_by: str = ""
    """`scrolling` or `drawing`: what in a window makes it look so on purpose."""


_FAULTS = (
    _Fault("has poor contrast", "contrast", "Choose colours further apart; color_nearest helps."),
    _Fault("is cut by the", "layout", _INWARD, "scrolling"),
    _Fault("but shows only", "layout", _LARGER),
    _Fault("has a box where", "layout", "Use a font that has the character; font_plan checks it."),
    _Fault("is clipped", "layout", _LARGER, "scrolling"),
    _Fault("ends in an ellipsis", "layout", _LARGER, "scrolling"),
    _Fault("is partly hidden", "layout", "Move it, or give it a larger box.", "drawing"),
)


@rule
def unreadable_text(runs: Runs) -> Iterator[Suspect]:
    """Not under the settings' extremes: a user who picks black on black gets it."""
    for run, sample in runs.samples("launch", "calendar", "states", "walk"):
        if not sample.still or sample.tag == "covered":
            continue
        for warning in sample.warnings:
            # A layer's warning tells the same, and names its line.
            if BEZEL in warning and not _is_a_layers(warning) and _layer_cut(sample):
                continue
            fault = next((it for it in _FAULTS if it.sign in warning), None)
            if not fault or (fault.excused_by == "scrolling" and _scrolls(sample)):
                continue
            # A watch's hands cross its text, and an app may scroll text by its own means.
            doubtful = fault.excused_by and _draws(sample, runs.face, fault.excused_by)
            made = _LAYER.search(warning)
            yield Suspect(
                fault.rule,
                Severity.NOTE if doubtful else Severity.WARNING,
                (fault.sign, made[0] if made else _QUOTED.sub("", warning).strip()),
                warning,
                fault.fix,
                run.steps_to(sample),
                f"expect no warning {quote(fault.sign)}",
                shrinks=True,
                file=made[1] if made else None,
                line=int(made[2]) if made else None,
                frame=sample.frame,
            )


@rule
def under_quick_view(runs: Runs) -> Iterator[Suspect]:
    """A face may give up its lesser lines, but not its largest, which is the time."""
    top = runs.platform.height - (runs.platform.quick_view_height or 0)
    for run in runs.of("states"):
        for before, after in zip(run.tagged("uncovered"), run.tagged("covered"), strict=False):
            lines = sorted(before.lines, key=lambda line: -line.box[3])
            said = " ".join(after.text)
            lost = [it for it in lines if it.box[1] + it.box[3] > top and it.text not in said]
            if not lost or not before.still or not _is_unmoved(before, after, top):
                continue
            yield Suspect(
                "layout",
                Severity.WARNING if lost[0] is lines[0] else Severity.NOTE,
                ("quick view",),
                f"Quick View covers {quoted(lost[0].text, 40)}, and the face does not make room.",
                "Lay it out in layer_get_unobstructed_bounds, and subscribe to their changes.",
                run.steps_to(after),
                f"expect text {quote(lost[0].text)} within 1",
                frame=after.frame,
            )


def _is_a_layers(warning: str) -> bool:
    return warning.startswith("The text layer")


def _layer_cut(sample: Sample) -> bool:
    return any(BEZEL in it and _is_a_layers(it) for it in sample.warnings)


def _scrolls(sample: Sample) -> bool:
    return any(it.kind in ("scroll", "menu") for it in sample.layers)


def _draws(sample: Sample, face: bool, excuse: str) -> bool:
    custom = not sample.layers or any(it.kind in ("layer", "rot_bitmap") for it in sample.layers)
    return custom and (excuse == "drawing" or not face)


def _is_unmoved(before: Sample, after: Sample, top: int) -> bool:
    above = [it for it in before.lines if it.box[1] + it.box[3] <= top]
    return {it.box[:2] for it in above} <= {it.box[:2] for it in after.lines}
