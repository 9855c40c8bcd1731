"""The API search, for PebbleKit JS and Alloy."""

import ast
import importlib.util
import re
from pathlib import Path

import pytest

from pebble_mcp.devloop.sdk import typings
from tests.fakes.projects import install_headers

LAMP = """/*
 * A licence; with {braces} and a "quote.
 */
export type Shade =
  | "warm"
  | "cold"
interface LampOptions { onLit?: (shade: Shade) => void, level: number }
declare class PebbleLamp {
  constructor(options: LampOptions);
  /** Switch it on. */
  light(): void
  light(seconds: number): void  // for a while
  get level(): number;
}
export default PebbleLamp;
"""


@pytest.fixture
def ask(tools, fake_sdk):
    install_headers(fake_sdk)
    return lambda query, **more: tools.call("pebble_api", query=query, **more)


@pytest.fixture
def lamp(fake_sdk):
    root = fake_sdk / "toolchain" / "moddable"
    for name, text in {
        "typings/pebble/lamp.d.ts": LAMP,
        "typings/wifi.d.ts": "declare class WiFi {}",
        "examples/manifest_typings.json": '{"pebble/lamp": "$(TYPINGS)/pebble/lamp"}',
    }.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def best(answer):
    return answer["language"], answer["match"], answer["results"][0]["name"]


def test_an_alloy_method_comes_with_its_overloads_module_and_platforms(lamp, ask):
    assert ask("lamp.light()", language="alloy", platform="basalt")["results"][0] == {
        "name": "PebbleLamp.light",
        "declaration": "light(): void light(seconds: number): void",
        "doc": "Switch it on.",
        "platforms": ["emery", "gabbro"],
        "note": 'Not on basalt. From the module "pebble/lamp".',
    }
    assert best(ask("warm", language="alloy")) == ("alloy", "words", "Shade")
    assert best(ask("Lamp", language="alloy")) == ("alloy", "exact", "PebbleLamp")
    assert ask("WiFi", language="alloy")["match"] == "none"


def test_an_sdk_without_alloy_says_so(ask):
    assert "no declarations of Alloy" in ask("Poco", language="alloy")["error"]


@pytest.mark.parametrize(
    ("query", "language", "found"),
    [
        ("Pebble.sendAppMessage({})", None, ("pkjs", "exact", "Pebble.sendAppMessage")),
        ("Pebble.sendMessage", None, ("pkjs", "nearest", "Pebble.sendAppMessage")),
        ("getCurrentPosition", None, ("pkjs", "exact", "geolocation.getCurrentPosition")),
        ("open the settings page", "pkjs", ("pkjs", "words", "Pebble.openURL")),
        ("webviewclosed", "pkjs", ("pkjs", "words", "Pebble.addEventListener")),
        ("WindowStackPush", None, ("c", "exact", "window_stack_push")),
    ],
)
def test_the_phones_api_is_found_by_name_and_by_words(ask, query, language, found):
    assert best(ask(query, **({"language": language} if language else {}))) == found


def test_the_pebble_object_is_declared_as_pypkjs_has_it():
    if not (package := importlib.util.find_spec("pypkjs")):
        pytest.skip("needs pypkjs")
    source = (Path(package.origin).parent / "javascript" / "pebble.py").read_text()
    exposed = ast.literal_eval(re.search(r'expose\("Pebble", self,\s*(\[.*?\])', source, re.S)[1])
    declared = {it.name for it in typings.pebblekit().values() if it.topic == "Pebble"}
    assert declared == {f"Pebble.{name}" for name in exposed}


def test_the_real_sdks_alloy_is_found(real_sdk, tools):
    if not typings.alloy(real_sdk):
        pytest.skip("needs an SDK with Alloy")
    for query, name in {
        "render.drawText": "Poco.drawText",
        "draw circle": "Poco.drawCircle",
        "button": "PebbleButton",
        "minutechange": "TimeEventType",
        "Vibes.shortPuls": "Vibes.shortPulse",
    }.items():
        assert best(tools.ok("pebble_api", query=query, language="alloy"))[2] == name
