import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pebble_mcp import settings
from pebble_mcp.errors import InputError

SAMPLE = """\
store = "rebble"
out_dir = "Büro/out"
timezone = "america/new york"

[ring_flows]
smoke = "flows/smoke.flow"

[[http_tokens]]
token = "ring-token-0123456789"
toolset = "Ring"
"""


@pytest.fixture
def load(machine):
    def load(content, **flags):
        file = machine / "conf" / "settings.toml"
        file.parent.mkdir(exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return settings.load(flags, file)

    return load


def test_flags_beat_the_environment_which_beats_the_file(load, monkeypatch):
    assert load("").port == 8765
    assert load("port = 1").port == 1
    monkeypatch.setenv("PEBBLE_MCP_PORT", "")
    assert load("port = 1").port == 1
    monkeypatch.setenv("PEBBLE_MCP_PORT", " 2 ")
    assert (load("port = 1").port, load("").sources["port"]) == (2, "PEBBLE_MCP_PORT")
    assert (load("port = 1", port="0").port, load("", port=3).sources["port"]) == (0, "--port")


def test_paths_start_beside_the_file_or_at_the_working_directory(load, machine, monkeypatch):
    monkeypatch.setenv("PEBBLE_MCP_CACHE_DIR", "cache")
    assert load("").out_dir == machine / "cache" / "out"
    loaded = load(SAMPLE)
    assert (loaded.repo_root, loaded.out_dir) == (machine, machine / "conf" / "Büro" / "out")
    assert loaded.ring_flows == (("smoke", machine / "conf" / "flows" / "smoke.flow"),)
    assert (loaded.timezone, loaded.http_tokens[0].toolset) == ("America/New_York", "ring")
    assert "ring-token" not in repr(loaded)


@pytest.mark.parametrize(
    "saved",
    [
        SAMPLE.replace("\n", "\r\n").encode("utf-8-sig"),
        SAMPLE.encode("utf-16"),
        SAMPLE.encode("cp1252"),
        SAMPLE.replace("out_dir", "Out-Dir").replace(" = ", "\t=\t").rstrip(),
    ],
)
def test_a_file_as_people_save_it_gives_the_same_settings(load, saved):
    assert load(saved) == load(SAMPLE)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("stor = 1", "Did you mean store?"),
        ('store = "rebel"', "Did you mean rebble?"),
        ("store = “core”", "curly quotes"),
        ("store = core", "line 1"),
        ('out_dir = "C:\\Users\\me"', "backslashes"),
        ("port = 70000", "from 0 to 65535"),
        ("port = 80.5", "whole number"),
        ('read_only = "maybe"', "true or false"),
        ('timezone = "Mars/Olympus"', "Europe/Berlin"),
        ('allowed_hosts = ["*.example.org"]', "no *"),
        ('store_url = "https://me:hunter2@example.org"', "an origin"),
        ('store_url = "http://example.org:port"', "an origin"),
        ('[ring_flows]\nhttp_token = "hunter2"', "Move it above"),
        ('[[http_tokens]]\ntoken = "hunter2"\nreadonly = true', "read_only"),
        ('[[http_tokens]]\ntoken = "hunter2"\ntoolset = "rnig"', "Did you mean ring?"),
        ("read_only = true\nread-only = false", "twice"),
        (b"\x89PNG\r\n\x1a\n\0\0", "not a text file"),
    ],
)
def test_a_mistake_is_named_and_no_secret_with_it(load, content, message):
    with pytest.raises(InputError, match=re.escape(message)) as refused:
        load(content)
    assert "hunter2" not in str(refused.value)


def test_a_named_file_must_exist(machine, monkeypatch):
    monkeypatch.setenv("PEBBLE_MCP_CONFIG", "absent.toml")
    with pytest.raises(InputError, match=r"absent\.toml does not exist"):
        settings.load()


VALUES = (
    '1 -1 1e999 nan true "" "x" "~nobody/x" "http://[" "\\u0000" [] [1] [[]] [{}] {} {a=1} 07:00:00'
)


@given(st.sampled_from(sorted(settings.VARIABLES)), st.sampled_from(VALUES.split()))
def test_any_value_is_read_or_explained(load, name, value):
    try:
        assert name in [row[0] for row in load(f"{name} = {value}").rows()]
    except InputError as error:
        assert name in error.what
