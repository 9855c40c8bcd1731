import json
import re
import subprocess
import sys
import zipfile

import pytest

from pebble_mcp.tools.registry import TOOLS
from pebble_mcp.tools.reply import compact
from tests import surface
from tests.places import REPO


def test_snapshots_and_references_are_current():
    wanted = surface.generated()
    stale = [path.name for path, text in wanted.items() if path.read_text("utf-8") != text]
    assert not stale, "run `uv run python -m tests.surface`, and review the difference"
    assert {path.stem for path in surface.SNAPSHOTS.iterdir()} == set(TOOLS)


def test_with_every_tier_open_the_list_is_small(fake_sdk, spawn):
    env = {"PEBBLE_API_TOKEN": "any-token"}
    listed = spawn(env=env).request("list_tools").tools
    wire = [tool.model_dump(by_alias=True, exclude_none=True, mode="json") for tool in listed]
    assert len(wire) == 30 and len(compact(wire).encode()) <= 26_000
    assert len(spawn("--toolset", "compact", env=env).tool_names()) <= 15


def test_links_between_the_docs_lead_somewhere():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", it.lower()).replace(" ", "-") for it in headings}

    for page in [*REPO.glob("*.md"), *REPO.glob("docs/**/*.md")]:
        for file, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)", page.read_text("utf-8")):
            target = page.parent / file if file else page
            assert target.exists(), f"{page.name} links to {file}"
            assert not anchor or anchor in anchors(target), f"{page.name} links to {file}#{anchor}"


def test_the_desktop_bundle_holds_a_package_that_starts(tmp_path):
    if not (REPO / ".git").exists():
        pytest.skip("the bundle is built from a git checkout")
    subprocess.run([sys.executable, REPO / ".ci" / "mcpb.py", tmp_path], check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.mcpb"))) as archive:
        archive.extractall(tmp_path / "bundle")
    manifest = json.loads((tmp_path / "bundle" / "manifest.json").read_bytes())
    command = [sys.executable, "-m", "pebble_mcp", "call", "capabilities"]
    report = json.loads(subprocess.check_output(command, cwd=tmp_path / "bundle"))
    assert report["version"] == manifest["version"]


@pytest.mark.parametrize(
    ("tool", "given", "meant"),
    [
        ("store_search", "platform", "hardware"),
        ("pdc_convert", "source", "svg_text"),
        ("pebble_install", "project_dir", "target"),
    ],
)
def test_another_tools_word_for_an_argument_leads_to_this_ones(fake_sdk, tools, tool, given, meant):
    assert f"Did you mean {meant}?" in tools.fails(tool, **{given: "x"})["next"]
