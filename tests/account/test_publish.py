"""The two calls, against both stores."""

import hashlib
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from PIL import Image

from pebble_mcp import bundle, settings
from tests.account.listings import new_face, pbw, picture, plan_for, publish, shots
from tests.clients import run_command
from tests.fakes import bundles, pebble_cli
from tests.fakes.accounts import TOKEN, form_of
from tests.fakes.bundles import UUID
from tests.fakes.projects import make_project
from tests.fakes.store import FakeStore


def refused(tools, status, **arguments):
    answer = tools.fails("pebble_publish", confirm=True, **arguments)
    assert answer["plan_status"] == status, answer.raw
    assert "without confirm" in answer["next"]
    return answer


def test_a_preview_shows_the_listing_and_writes_nothing(tools, either):
    screenshots = [picture("emery_1.png", (200, 228), "blue")]
    answer = tools.ok("pebble_publish", **new_face(screenshots=screenshots))
    shown = answer["preview"]
    assert (shown["kind"], shown["name"], shown["version"]) == ("new app", "Sample", "1.0")
    assert (shown["uuid"], shown["description"]) == (UUID, "Tells the time.")
    assert shown["screenshots"] == {"emery": "emery_1.png"}
    assert shown["sha256"] == hashlib.sha256(Path("app.pbw").read_bytes()).hexdigest()
    assert "not audited" in shown["audit"]
    assert "public at once" in shown["will"][0]
    assert len(answer.images) == 1
    with Image.open(answer["path"]) as sheet:
        assert (200 * 228, (0, 0, 255)) in sheet.getcolors(10_000)
    assert either.writes == []


def test_a_preview_warns_of_the_starter_s_author(tools, either):
    Path("new.pbw").write_bytes(
        bundles.make_pbw(watchface=True, info={"companyName": "MakeAwesomeHappen"})
    )
    answer = tools.ok("pebble_publish", **new_face(project_dir="new.pbw"))
    assert "placeholder, MakeAwesomeHappen" in answer.raw


def test_confirming_writes_once_and_reads_the_listing_back(tools, either):
    answer = publish(tools, **new_face(release_notes="First."))
    [app], [write] = either.store.apps, either.writes
    assert (app.title, app.uuid, app.description) == ("Sample", UUID, "Tells the time.")
    assert Path("app.pbw").read_bytes() in [data for _, _, data in write.parts]
    assert (answer["app_id"], answer["listed"], answer.get("warnings")) == (app.id, True, None)
    assert answer["url"].startswith("https://apps.") and answer["url"].endswith(app.id)
    assert either.store.requests[-1].path == f"/api/v1/apps/id/{app.id}"


def test_a_project_is_built_once_and_its_git_remote_stays_home(tools, core, fake_sdk, machine):
    remote = '[remote "origin"]\nurl = https://example.org/private.git\n'
    project = make_project(machine / "app", {".git/config": remote})
    assert publish(tools, **new_face(project_dir=project))["version"] == "1.0.0"
    [build] = pebble_cli.calls()
    assert TOKEN not in json.dumps(build)
    assert form_of(core.writes[0])[0]["source"] == ""


def test_a_failed_build_gives_its_errors_and_no_plan(tools, core, fake_sdk, machine):
    project = make_project(machine / "app", {"src/c/main.c": "#error no\n"})
    answer = tools.fails("pebble_publish", **new_face(project_dir=project))
    assert answer["errors"] and "plan" not in answer


@pytest.mark.parametrize(
    ("given", "replace", "said", "left"),
    [
        (0, False, "Keep the store's 2", ["old-0", "old-1"]),
        (1, False, "Add 1 screenshot(s) to the store's 2", ["old-0", "old-1", "emery_1.png"]),
        (1, True, "Replace the store's 2", ["emery_1.png"]),
    ],
)
def test_a_release_says_what_becomes_of_screenshots(tools, either, given, replace, said, left):
    either.own("Unrelated")
    app = either.own("Renamed", uuid=UUID, builds=("emery",))
    answer = tools.ok(
        "pebble_publish",
        project_dir=pbw(version="1.1"),
        screenshots=shots(count=given),
        replace_screenshots=replace,
    )
    shown = answer["preview"]
    assert (shown["kind"], shown["name"], shown["store_version"]) == ("release", "Renamed", "1.0")
    assert said in shown["will"][1]
    assert tools.ok("pebble_publish", confirm=True, plan=answer["plan"])["listed"]
    assert (app.version, either.shots[app.id, "emery"]) == ("1.1", left)
    assert len([write for write in either.writes if "release" in write.path]) == 1


@pytest.mark.parametrize(("old", "new"), [(5, 5), (1, 5), (5, 1), (0, 2)])
def test_rebble_keeps_one_to_five_screenshots_while_they_are_replaced(tools, rebble, old, new):
    app = rebble.own(uuid=UUID, builds=("emery",), shots=old)
    files = shots(count=new)
    publish(tools, project_dir=pbw(version="2.0"), screenshots=files, replace_screenshots=True)
    assert rebble.shots[app.id, "emery"] == [Path(name).name for name in files]


def test_a_developer_account_is_made_only_as_the_preview_said(tools, either):
    either.enrolled = False
    answer = tools.ok("pebble_publish", **new_face())
    assert "Create a developer account" in " ".join(answer["preview"]["will"])
    assert not either.enrolled
    tools.ok("pebble_publish", confirm=True, plan=answer["plan"])
    assert either.enrolled and len(either.writes) == 2


def test_a_developer_account_that_the_preview_did_not_mention_is_not_made(tools, either):
    plan = plan_for(tools, **new_face())
    either.enrolled = False
    refused(tools, "outdated", plan=plan)
    assert either.writes == []


def test_a_watchapp_goes_with_its_artwork(tools, either):
    arguments = new_face(
        project_dir=pbw(watchface=False, info={"capabilities": ["timeline"]}),
        icon_large=picture("icon.png", (144, 144)),
        banner=picture("banner.png", (720, 320)),
        category="Health & Fitness",
        source="https://example.org/sample",
        name='Ünï "Q"\r\n--x',
    )
    publish(tools, **arguments)
    fields, files = form_of(either.writes[0])
    assert either.store.apps[0].title == 'Ünï "Q" --x'
    assert fields["source"] == "https://example.org/sample"
    if either.rebble:
        assert (fields["category"], fields["timeline_enabled"]) == ("Health & Fitness", "true")
    else:
        assert fields["category"] == "health" and "iconPrompt" not in fields
        assert {"iconSmall", "iconLarge"} < {key for key, _, _ in files}


def test_generated_icons_are_announced(tools, core):
    answer = tools.ok("pebble_publish", **new_face(project_dir=pbw(watchface=False)))
    assert "generate icons" in answer["preview"]["will"][-1]
    tools.ok("pebble_publish", confirm=True, plan=answer["plan"])
    assert form_of(core.writes[0])[0]["iconPrompt"] == "Sample: Tells the time."


def test_an_upper_case_uuid_is_sent_in_lower_case(tools, core):
    publish(tools, **new_face(project_dir=pbw(uuid=UUID.upper())))
    assert bundle.parse(form_of(core.writes[0])[1][0][2]).appinfo["uuid"] == UUID


@pytest.mark.parametrize("plan", [None, "", "plan-0123456789ab", "../../settings", "x" * 5000])
def test_a_missing_plan_is_refused_before_anything_else(tools, core, plan):
    refused(tools, "missing", project_dir="no-such-project", plan=plan)
    assert core.store.requests == []


def test_a_plan_without_confirm_sends_nothing(tools, core):
    plan = plan_for(tools, **new_face())
    assert "confirm" in tools.fails("pebble_publish", plan=plan)["error"]
    tools.ok("pebble_publish", plan=plan, confirm=True)
    assert len(core.writes) == 1


def test_a_used_plan_says_what_it_did(tools, either):
    plan = plan_for(tools, **new_face())
    url = tools.ok("pebble_publish", confirm=True, plan=plan)["url"]
    assert url in refused(tools, "used", plan=plan)["why"]
    assert len(either.writes) == 1


def test_an_expired_plan_is_refused(tools, core):
    plan = plan_for(tools, **new_face())
    path = settings.load().cache_dir / "plans" / f"{plan}.json"
    saved = json.loads(path.read_text())
    assert saved["expires"] == pytest.approx(time.time() + 3600, abs=60)
    path.write_text(json.dumps(saved | {"expires": time.time() - 1}))
    refused(tools, "expired", plan=plan)
    path.write_text("{")
    refused(tools, "missing", plan=plan)
    assert core.writes == []


@pytest.mark.parametrize(
    "change",
    [
        lambda: pbw(code=b"other code"),
        lambda: Path("app.pbw").unlink(),
        lambda: picture("shots/emery_1.png", (200, 228), "green"),
    ],
)
def test_changed_files_are_refused_without_a_request(tools, either, change):
    plan = plan_for(tools, **new_face())
    either.store.requests.clear()
    change()
    assert "has changed" in refused(tools, "outdated", plan=plan)["why"]
    assert either.store.requests == []


def test_an_edited_project_is_refused_and_not_rebuilt(tools, core, fake_sdk, machine):
    project = make_project(machine / "app")
    plan = plan_for(tools, **new_face(project_dir=project))
    (project / "src/c/main.c").write_text("int main(void) {}\n")
    assert "edited" in refused(tools, "outdated", plan=plan)["why"]
    assert (len(pebble_cli.calls()), core.writes) == (1, [])


def test_repeated_arguments_must_be_those_of_the_preview(tools, core):
    arguments = new_face()
    plan = plan_for(tools, **arguments)
    for name, value in {"description": "Other", "name": "X", "replace_screenshots": True}.items():
        assert name in refused(tools, "outdated", plan=plan, **{name: value})["why"]
    tools.ok("pebble_publish", confirm=True, plan=plan, replace_screenshots=False, **arguments)
    assert len(core.writes) == 1


@pytest.mark.parametrize("version", ["1.1", "1.5"])
def test_a_release_made_meanwhile_outdates_the_plan(tools, either, version):
    app = either.own(uuid=UUID)
    plan = plan_for(tools, project_dir=pbw(version="1.2"))
    app.version = version
    refused(tools, "outdated", plan=plan)
    assert either.writes == []


def test_of_simultaneous_confirmations_one_uploads(tools, core):
    plan, together = plan_for(tools, **new_face()), threading.Barrier(4)
    core.store.latency = 0.05

    def confirm(_):
        together.wait()
        return tools.call("pebble_publish", confirm=True, plan=plan).is_error

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(confirm, range(4))) == [False, True, True, True]
    assert len(core.writes) == 1


def test_a_plan_passes_between_processes_but_not_between_stores(tools, core, monkeypatch):
    first = run_command(
        "call",
        "pebble_publish",
        f"project_dir={pbw()}",
        "description=Hi",
        f"screenshots={shots()[0]}",
    )
    plan = json.loads(first.stdout)["plan"]
    with FakeStore() as other, monkeypatch.context() as patch:
        other.use(patch)
        refused(tools, "outdated", plan=plan)
        assert other.requests == []
    second = run_command("call", "pebble_publish", "confirm=true", f"plan={plan}")
    assert json.loads(second.stdout)["listed"]
    assert len(core.writes) == 1


def test_the_largest_preview_fits_uncut(tools, rebble):
    platforms = ("aplite", "basalt", "chalk", "diorite", "emery", "flint", "gabbro")
    for platform in platforms:
        for name in shots(platform, 5):
            Path(name).rename(name.replace(".png", "_with_a_long_descriptive_name.png"))
    rebble.enrolled = False
    arguments = new_face(
        project_dir=pbw(platforms),
        screenshots="shots",
        name="名" * 100,
        description='語"\n' * 3000,
        release_notes='é"\n' * 3000,
        source="https://example.org/" + "x" * 100,
    )
    answer = tools.ok("pebble_publish", **arguments)
    assert "cut" not in answer
    assert "8,999 characters" in answer["preview"]["description"]
