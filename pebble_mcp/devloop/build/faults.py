"""The faults of a project that the SDK would take long over, or let through."""

from collections.abc import Sequence
from dataclasses import replace

from pebble_mcp.bundle import Bundle
from pebble_mcp.devloop.project import Problem, Project, check, check_resources
from pebble_mcp.devloop.project.problems import merged
from pebble_mcp.devloop.project.traits import traits_of
from pebble_mcp.devloop.sdk import Sdk

# Words of an SDK's warning, and of the row of `check` that says the same with a line and a fix.
_SAID_BY_BOTH = (
    ("resources are too large", "The resources come to"),
    ("menuIcon", "The menu icon"),
    ("microphone", "WatchMicrophone"),
)


def before_building(project: Project, sdk: Sdk) -> list[Problem]:
    """What is sure to fail. The SDK judges all else, since a build script can do anything."""
    slips = project.manifest.encoding_problems() + project.manifest.syntax_problems()
    return slips or list(check_resources.giant_fonts(project, traits_of(sdk)))


def after_building(
    project: Project, app: Bundle | None, by_sdk: Sequence[Problem]
) -> list[Problem]:
    """What will fail on the watch or in the store, with the SDK's own warnings."""
    found = check.problems_of(project)
    if app and not any(row.fix == check_resources.SHRINK for row in found):
        found += check.oversize_packs(app)
    ours = " ".join(row.message for row in found)
    for row in by_sdk:
        if not any(theirs in row.message and own in ours for theirs, own in _SAID_BY_BOTH):
            found.append(row)
    return merged(replace(row, severity="warning") for row in found)
