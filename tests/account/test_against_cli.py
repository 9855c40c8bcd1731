"""The real `pebble publish` and pebble_publish, pointed at one loopback server."""

import re
from pathlib import Path

import pytest

from pebble_mcp import bundle
from pebble_mcp.devloop.sdk import process
from tests.account.listings import picture, publish, shots
from tests.fakes.accounts import TOKEN, form_of
from tests.fakes.bundles import UUID
from tests.fakes.projects import make_project
from tests.places import FIXTURES

ABOUT = {"description": 'Tells the "tïme".\nTwice.', "release_notes": "First."}
LISTED = {"name": "Other Name", "category": "games", "source": "https://example.org/sample"}
ICONS = {"icon_small": "small.png", "icon_large": "large.png"}


def flags(arguments):
    for name, value in arguments.items():
        yield f"--{name.replace('_', '-')}"
        yield from [] if value is True else value if isinstance(value, list) else [value]


def essence(request):
    """All that a server reads of a write, but for the bundle's time stamps and temporary name."""
    kind = request.headers["Content-Type"].split(";")[0]
    head = (request.method, request.path, request.headers["Authorization"], kind)
    if kind == "application/json":
        return head, request.json
    fields, files = form_of(request)
    types = re.findall(rb'name="(\w+)"; filename="[^"]+"\r\nContent-Type: (\S+)', request.body)
    contents = [
        (key, bundle.parse(data).appinfo) if key == "pbwFile" else (key, name, data)
        for key, name, data in files
    ]
    return head, fields, sorted(contents), sorted(types)


@pytest.mark.parametrize(
    ("kind", "arguments"),
    [
        ("app", ABOUT | LISTED | ICONS),
        ("app", ABOUT),
        ("first face", ABOUT),
        ("release", {"release_notes": "Better."}),
        ("release", {"replace_screenshots": True}),
    ],
    ids=["app", "app with defaults", "face and new account", "release", "replacing release"],
)
def test_both_send_the_same_writes(real_sdk, patient, tools, core, machine, kind, arguments):
    project = make_project(
        machine / "app",
        {"wscript": (FIXTURES / "text_app" / "wscript").read_text()},
        package={"version": "1.2.0"},
        uuid=UUID.upper(),
        watchapp={"watchface": kind == "first face"},
    )
    picture("small.png", (80, 80))
    picture("large.png", (144, 144))
    pictures = [*shots(count=2), picture("shots/emery_3.gif", (200, 228))]
    arguments = arguments | {"screenshots": [str(Path(name).resolve()) for name in pictures]}
    arguments |= {name: str(machine / ICONS[name]) for name in ICONS if name in arguments}

    def reset():
        for record in (core.store.apps, core.store.requests, core.shots):
            record.clear()
        core.enrolled = kind != "first face"
        if kind == "release":
            core.own(uuid=UUID, id="ab" * 12, builds=("emery",))

    reset()
    done = process.run_pebble(
        ["publish", "--non-interactive", "--api-base", core.store.url, *flags(arguments)],
        seconds=300,
        cwd=project,
        env={"PEBBLE_FIREBASE_ID_TOKEN": TOKEN},
    )
    assert done.exit_code == 0, done.output
    theirs = [essence(request) for request in core.writes]
    assert len(theirs) == (2 if kind == "first face" else 1)
    assert len(theirs[-1][3]) == len(theirs[-1][2]) >= 4

    reset()
    assert publish(tools, project_dir=project, **arguments)["listed"]
    assert [essence(request) for request in core.writes] == theirs
