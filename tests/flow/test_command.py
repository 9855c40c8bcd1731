"""`pebble-mcp test`."""

import signal
import subprocess
from html.parser import HTMLParser
from xml.etree import ElementTree

from pebble_mcp.devloop.emulator import state_file
from tests import probe
from tests.clients import COMMAND, run_command
from tests.fakes import phone

MARKUP = "<img src=x onerror=alert(1)>"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def test_a_folder_passes_and_its_emulators_are_stopped(fake_emulator, machine):
    probe.make(platforms=["emery", "flint"])
    write(machine / "flows" / "a.flow", "app ../probe\nexpect shot home")
    write(machine / "flows" / "deep" / "a.flow", "platforms emery\napp probe\nshot other")
    write(machine / "flows" / "._a.flow", "\0")
    ran = run_command("test", "flows", "--platform=flint", "--update-baselines", "--junit=j.xml")
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert "flint: expect shot home" in ran.stderr and "2 passed." in ran.stdout
    assert (machine / "flows" / "baselines" / "a" / "flint" / "home.png").exists()
    names = [case.get("name") for case in ElementTree.parse("j.xml").iter("testcase")]
    assert names == ["flows/a.flow on flint", "flows/deep/a.flow on flint"]
    assert state_file.recorded() == []


def test_a_failure_exits_1_and_markup_stays_text(fake_emulator, machine):
    project = probe.make()
    source = project / probe.C_FILE
    source.write_text(source.read_text() + "// logs: <script>alert(2)</script>\n")
    flow = f'app probe\nshot "{MARKUP}"\nexpect log "</pre>\x01]]>" within 0'
    write(machine / "bad.flow", flow)
    ran = run_command("test", "bad.flow", "--out", "out")
    assert ran.returncode == 1 and "Line 3" in ran.stdout

    suite = ElementTree.parse(machine / "out" / "junit.xml").getroot()
    assert (suite.get("tests"), suite.get("failures"), suite.get("errors")) == ("1", "1", "0")
    assert "</pre>" in suite.find(".//failure").text
    assert "<script>" in suite.findtext(".//system-out")
    page = Page(machine / "out" / "report.html")
    assert MARKUP in page.text and "<script>alert(2)</script>" in page.text
    assert "script" not in dict(page.tags)
    images = [attributes for tag, attributes in page.tags if tag == "img"]
    assert {image["src"][:22] for image in images} == {"data:image/png;base64,"}
    assert "The screen after line 1" in [image["alt"] for image in images]


def test_a_broken_build_is_a_failure_with_its_line(fake_emulator, machine):
    (probe.make() / probe.C_FILE).write_text("\n#error unfinished\n")
    write(machine / "a.flow", "app probe")
    ran = run_command("test", "a.flow")
    assert ran.returncode == 1 and "src/c/probe.c:2" in ran.stdout


def test_what_cannot_run_exits_2(machine):
    write(machine / "typo.flow", "pres up\nwait nan")
    write(machine / "fine.flow", "tap")
    (machine / "empty").mkdir()
    for arguments, cause in (
        (["typo.flow", "--junit", "j.xml"], "Line 2"),
        (["fine.flow"], "uv tool install pebble-tool"),
        (["fine.flow", "--platform", "apple"], "not a Pebble platform"),
        (["gone.flow"], "does not exist"),
        (["empty"], "no .flow file"),
    ):
        ran = run_command("test", *arguments)
        assert ran.returncode == 2 and cause in ran.stdout + ran.stderr
    assert ElementTree.parse("j.xml").getroot().get("errors") == "1"


def test_ctrl_c_stops_the_run_and_its_emulator(fake_emulator, machine):
    probe.make()
    write(machine / "long.flow", "app probe\npress up\nwait 600")
    with subprocess.Popen([*COMMAND, "test", "long.flow"], stderr=subprocess.DEVNULL) as running:
        probe.wait_for(lambda: phone.notes("press"))
        running.send_signal(signal.SIGINT)
        assert running.wait(60) == 130
    assert state_file.recorded() == []
