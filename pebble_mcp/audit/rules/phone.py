"""What a bad network leaves on the screen, and settings that do not arrive or do not last."""

import re
from collections.abc import Iterator

from pebble_mcp.audit.findings import Severity
from pebble_mcp.audit.rules.table import Suspect, rule
from pebble_mcp.audit.samples import Runs, Sample
from pebble_mcp.errors import quoted
from pebble_mcp.flow.words import quote

_WAITING = re.compile(r"\b(loading|fetching|updating|connecting|locating|please wait)\b", re.I)
_TOO_LARGE = "and the inbox only"


@rule
def no_retry(runs: Runs) -> Iterator[Suspect]:
    """An app is opened again, but a face has to ask again by itself."""
    for run in runs.of("network"):
        for failed, waited in zip(run.tagged("failed"), run.tagged("waited"), strict=False):
            if failed.hosts and not waited.hosts:
                still = f" It still says {quoted(word)}." if (word := _waiting(waited)) else ""
                yield Suspect(
                    "network",
                    Severity.WARNING,
                    ("no retry",),
                    f"It does not ask {failed.hosts[-1]} again in 3 hours, {run.when}.{still}",
                    "Schedule the next request after a failure too, not only after a success.",
                    run.steps_to(waited),
                    'expect request "://" within 1',
                    frame=waited.frame,
                )


@rule
def stuck(runs: Runs) -> Iterator[Suspect]:
    """A face may say that it waits for as long as it retries. A denial is for good."""
    for run in runs.of("network"):
        for sample in run.tagged("failed"):
            lasts = not runs.face or not sample.hosts
            # More requests than a chain of services needs are retries.
            if lasts and len(sample.hosts) <= 3 and (word := _waiting(sample)):
                yield Suspect(
                    "network",
                    Severity.WARNING,
                    ("stuck", word),
                    f"After over a minute the screen still says {quoted(word)}, {run.when}.",
                    "Tell the watch of the failure, in each error callback, and show it.",
                    run.steps_to(sample),
                    f"expect no text {quote(word)} within 1",
                    frame=sample.frame,
                )


@rule
def settings_too_large(runs: Runs) -> Iterator[Suspect]:
    for run, sample in runs.samples("settings"):
        for why in (it for it in sample.dropped if _TOO_LARGE in it):
            yield Suspect(
                "settings",
                Severity.ERROR,
                ("inbox",),
                why,
                "Give app_message_open a larger inbox.",
                run.steps_to(sample),
                f"expect no warning {quote(_TOO_LARGE)} within 0",
            )


@rule
def settings_lost(runs: Runs) -> Iterator[Suspect]:
    """After a relaunch, every pixel that differs from the saved screen is as it was by default."""
    for run in runs.of("settings"):
        moments = [it for tag in ("default", "saved", "relaunched") for it in run.tagged(tag)]
        pixels = [it.frame.pixels for it in moments if it.frame and it.still]
        if len(pixels) < 3 or pixels[1] == pixels[2]:
            continue
        reverted = all(last in (first, saved) for first, saved, last in zip(*pixels, strict=True))
        # What a request brings, or fails to, also comes and goes with a launch.
        if pixels[0] == pixels[2] or (reverted and not any(it.hosts for it in run.samples)):
            yield Suspect(
                "settings",
                Severity.WARNING,
                ("lost",),
                "A saved setting shows at once, but is back at its default after a relaunch.",
                "Store it with persist_write_* when it arrives, and read it at launch.",
                run.steps_to(moments[2]),
                "expect same saved within 1",
                frame=moments[2].frame,
            )


def _waiting(sample: Sample) -> str | None:
    found = _WAITING.search(" ".join(sample.text))
    return found[0] if found else None
