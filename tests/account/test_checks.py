"""What the first call refuses, and what it warns of."""

import contextlib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pebble_mcp.account import pictures, versions
from pebble_mcp.errors import InputError
from tests.account.listings import new_face, pbw, picture, problems, shots
from tests.fakes.bundles import UUID
from tests.fakes.projects import make_project
from tests.fakes.store import Response


def test_every_problem_comes_at_once(tools, rebble):
    text = problems(tools, project_dir=pbw(("emery", "chalk"), watchface=False))
    for wanted in ("description", "icon_large", "banner", "emery (200x228)", "chalk (180x180)"):
        assert wanted in text


@pytest.mark.parametrize(
    ("arguments", "wanted"),
    [
        (lambda: {"screenshots": picture("emery_1.png", (400, 456))}, "exactly 200x228"),
        (lambda: {"screenshots": picture("a.png", (144, 168))}, "exactly 200x228"),
        (lambda: {"screenshots": picture("a.png", (200, 228), format="JPEG")}, "is a JPEG"),
        (lambda: {"screenshots": "emery_9.png"}, "does not exist"),
        (lambda: {"screenshots": shots(count=6)}, "limit is 5"),
        (lambda: {"icon_large": picture("icon.png", (48, 48))}, "exactly 144x144"),
        (lambda: {"icon_small": picture("icon.png", (48, 48))}, "exactly 80x80"),
        (lambda: {"description": " \n"}, "needs a description"),
        (lambda: {"description": "x" * 10_001}, "limit is 10,000"),
        (lambda: {"source": "git@example.org:me/app.git"}, "not a public web address"),
        (lambda: {"project_dir": pbw(version="1.256")}, "at most 255"),
        (lambda: {"project_dir": pbw(version="beta")}, "dotted numbers"),
        (lambda: {"project_dir": pbw(uuid="0" * 32)}, "placeholder"),
        (lambda: {"project_dir": pbw(info={"uuid": "ab12" * 8})}, "do not agree"),
        (lambda: {"project_dir": pbw(resources=bytes(300_000))}, "resources for emery"),
    ],
)
def test_a_problem_is_named(tools, core, arguments, wanted):
    assert wanted in problems(tools, **new_face(**arguments()))


@pytest.mark.parametrize(
    ("info", "wanted"),
    [
        ({"targetPlatforms": ..., "appKeys": ...}, "Rebble requires: appKeys, targetPlatforms"),
        ({"watchapp": {}}, "Set pebble.watchapp.watchface in package.json"),
        ({"targetPlatforms": ["emery", "chalk"]}, "chalk"),
    ],
)
def test_what_rebble_requires_of_a_bundle_is_named(tools, rebble, info, wanted):
    assert wanted in problems(tools, **new_face(project_dir=pbw(info=info)))


def test_core_does_not_require_those_fields(tools, core):
    assert tools.ok("pebble_publish", **new_face(project_dir=pbw(info={"appKeys": ...})))["plan"]


def test_a_password_in_the_source_link_is_refused_unseen(tools, core):
    answer = tools.fails("pebble_publish", **new_face(source="https://me:hunter2@example.org/app"))
    assert "hunter2" not in answer.raw


def test_a_file_above_cores_limit_is_refused(tools, core):
    [name] = shots()
    Path(name).write_bytes(Path(name).read_bytes() + bytes(5_000_000))
    assert "4,613,734 a file" in problems(tools, **new_face(screenshots=name))


def test_someone_elses_uuid_is_refused(tools, either):
    either.store.add("Theirs", uuid=UUID, author="Another")
    assert '"Theirs" by Another' in problems(tools, **new_face())


@pytest.mark.parametrize(("theirs", "ours"), [("1.2", "1.2"), ("1.2.0", "1.2"), ("1.10", "1.9")])
def test_the_version_must_be_above_the_stores(tools, either, theirs, ours):
    either.own(uuid=UUID, version=theirs)
    assert f"the store has {theirs}" in problems(tools, project_dir=pbw(version=ours))


def test_a_version_is_never_used_twice(tools, core):
    core.own(uuid=UUID, overrides={"changelog": [{"version": "1.0"}, {"version": "2.0"}]})
    assert "such as 2.1.0" in problems(tools, project_dir=pbw(version="2.0"))


def test_a_patch_number_counts_only_where_the_store_sees_it(tools, either, fake_sdk, machine):
    either.own(uuid=UUID, version="1.2")
    project = make_project(machine / "app", package={"version": "1.2.1"})
    if either.rebble:
        assert "see 1.2.1 as 1.2" in problems(tools, project_dir=project)
    else:
        answer = tools.ok("pebble_publish", project_dir=project)
        assert answer["preview"]["version"] == "1.2.1"
        assert "see 1.2.1 as 1.2" in " ".join(answer["warnings"])


def test_a_remembered_listing_does_not_stand_in_for_the_stores_version(tools, core):
    core.own(uuid=UUID)
    tools.ok("pebble_publish", project_dir=pbw(version="1.1"))
    core.store.fail(Response(500), path="/apps/id/")
    assert "plan" not in tools.fails("pebble_publish", project_dir="app.pbw")


def test_screenshots_do_not_pile_up(tools, either):
    either.own(uuid=UUID, shots=4)
    text = problems(tools, project_dir=pbw(version="1.1"), screenshots=shots(count=2))
    assert "6 screenshots" in text and "replace_screenshots" in text


def test_replacing_must_cover_every_platform(tools, either):
    either.own(uuid=UUID)
    arguments = {"project_dir": pbw(("basalt", "emery"), version="1.1"), "screenshots": shots()}
    assert "basalt" in problems(tools, replace_screenshots=True, **arguments)


def test_a_release_names_what_it_leaves_out(tools, either):
    either.own(uuid=UUID, builds=("emery",))
    answer = tools.ok(
        "pebble_publish", project_dir=pbw(("emery", "gabbro"), version="1.1"), description="New"
    )
    assert "description" not in answer["preview"]
    warnings = " ".join(answer["warnings"])
    assert "Not sent: description" in warnings and "no screenshot for gabbro" in warnings


def test_a_folder_as_people_keep_it(tools, core):
    for name, size in {
        "Emery_10.PNG": (200, 228),
        "Emery_2.PNG": (200, 228),
        "menu~basalt.gif": (144, 168),
        "flint/a.png": (144, 168),
        "round.png": (260, 260),
        "icon.png": (144, 144),
        "chalk_1.png": (180, 180),
    }.items():
        picture(f"my shots/{name}", size)
    Path("my shots/._emery_1.png").write_bytes(b"\0\5\26\7")
    Path("my shots/notes.md").write_text("x")
    bundle = pbw(("basalt", "emery", "flint", "gabbro"))
    answer = tools.ok("pebble_publish", **new_face(project_dir=bundle, screenshots="my shots"))
    assert answer["preview"]["screenshots"] == {
        "basalt": "menu-basalt.gif",
        "emery": "Emery_2.png, Emery_10.png",
        "flint": "a.png",
        "gabbro": "round.png",
    }
    assert "chalk_1.png, icon.png" in answer["warnings"][0]


def test_a_file_named_twice_is_sent_once(tools, core):
    answer = tools.ok("pebble_publish", **new_face(screenshots=[*shots(), "shots"]))
    assert answer["preview"]["screenshots"] == {"emery": "emery_1.png"}


def test_a_size_that_fits_two_platforms_is_not_guessed(tools, core):
    arguments = {
        "project_dir": pbw(("basalt", "flint")),
        "screenshots": picture("a.png", (144, 168)),
    }
    assert "basalt_1.png" in problems(tools, **new_face(**arguments))


@given(
    st.sampled_from(["a.png", "a.gif"]), st.integers(0, 400), st.binary(max_size=8), st.booleans()
)
def test_a_damaged_picture_is_refused_or_can_be_shown(name, at, junk, cut):
    data = Path(picture(name, (200, 228))).read_bytes()
    damaged = data[:at] + junk + (b"" if cut else data[at + len(junk) :])
    with contextlib.suppress(InputError):
        file = pictures.checked(damaged, name, (200, 228), "It")
        assert pictures.sheet({"emery": [file]}).height > 228


@given(st.text("0123456789.-v ٣", max_size=12))
def test_any_version_is_refused_or_kept_as_written(text):
    with contextlib.suppress(InputError):
        assert versions.choose(text, text, True, None) == (text, [])
        assert all(0 <= int(part) <= 255 for part in text.split("."))
