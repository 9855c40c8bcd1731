"""Settings: defaults, then a TOML file, then the environment, then flags."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, fields
from functools import cache
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

import platformdirs

from pebble_mcp.errors import InputError, choose_from, file_error, quoted
from pebble_mcp.files import read_text

T = TypeVar("T")

TOOLSETS = ("all", "compact", "ring")
"""From the one that grants most to the one that grants least."""
SERVER_TOOLSETS = ("companion", *TOOLSETS)
"""`companion` is `all` and the pet. Only the server can turn it on, and not a token."""
CONFIG_VARIABLE = "PEBBLE_MCP_CONFIG"
PEBBLE_LOGIN = "pebble-login"


@dataclass(frozen=True)
class HttpToken:
    token: str = field(repr=False)
    toolset: str = "all"
    read_only: bool = False


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError("It must be text, in quotes.")
    return value.strip()


def _short_text(value: object) -> str:
    if len(text := " ".join(_text(value).split())) > 30:
        raise ValueError("It must have at most 30 characters.")
    return text


def _path(value: object) -> Path:
    if "\0" in (text := _text(value)):
        raise ValueError("It holds a NUL character.")
    return Path(text).expanduser()


def _switch(value: object) -> bool:
    word = str(value).strip().lower()
    if word not in ("true", "1", "yes", "on", "false", "0", "no", "off"):
        raise ValueError("It must be true or false.")
    return word in ("true", "1", "yes", "on")


def _number(kind: Callable[[str], T], low: float, high: float) -> Callable[[object], T]:
    def parse(value: object) -> T:
        try:
            if low <= float(str(value)) <= high:
                return kind(str(value))
        except ValueError:
            pass
        whole = "whole " if kind is int else ""
        raise ValueError(f"It must be a {whole}number from {low} to {high}.")

    return parse


def _one_of(*names: str) -> Callable[[object], str]:
    def parse(value: object) -> str:
        word = _text(value).lower()
        if word not in names:
            raise ValueError(choose_from(word, names))
        return word

    return parse


def _origin(value: object) -> str:
    url = urlsplit(_text(value))
    valid = re.fullmatch(r"(\[[\w:.]+\]|[\w.-]+)(:\d{1,5})?", url.netloc)
    if url.scheme not in ("http", "https") or not valid or url.query:
        raise ValueError("It must be an origin, such as https://example.org.")
    return f"{url.scheme}://{url.netloc}{url.path}".rstrip("/")


def _host_names(value: object) -> tuple[str, ...]:
    """People paste a tunnel's whole address."""
    items = map(_text, value if isinstance(value, list) else _text(value).split(","))
    names = [urlsplit(it if "//" in it else f"//{it}").hostname or "" for it in items if it]
    if not all(re.fullmatch(r"[\w.:-]+", name, re.ASCII) for name in names):
        raise ValueError("It must list whole host names, such as pebble.example.org, with no *.")
    return tuple(name.rstrip(".") for name in names)


@cache
def _zones() -> dict[str, str]:
    """Listing them walks the disk, and the settings may be read again."""
    import zoneinfo

    return {name.lower(): name for name in zoneinfo.available_timezones()}


def _zone(value: object) -> str:
    if zone := _zones().get(_text(value).lower().replace(" ", "_")):
        return zone
    raise ValueError("It must be a time zone, such as Europe/Berlin.")


def _tokens(value: object) -> tuple[HttpToken, ...]:
    if not isinstance(value, list) or not all(
        isinstance(row, dict) and row.get("token") and set(row) <= {"token", "toolset", "read_only"}
        for row in value
    ):
        raise ValueError(
            "Each [[http_tokens]] has a token, and may have toolset and read_only. "
            "Other settings go above the first table."
        )
    return tuple(
        HttpToken(
            _text(row["token"]),
            _one_of(*TOOLSETS)(row.get("toolset", "all")),
            _switch(row.get("read_only", False)),
        )
        for row in value
    )


def _named_paths(value: object) -> tuple[tuple[str, Path], ...]:
    if not isinstance(value, dict):
        raise ValueError('It must be a table of name = "path".')
    for name in value.keys() & _KNOWN.keys():
        raise ValueError(f"The setting {name} stands inside this table. Move it above the table.")
    return tuple((name, _path(path)) for name, path in value.items())


def _setting(
    default: T, parse: Callable[[object], object], *, secret: bool = False, variable: str = ""
) -> T:
    metadata = {"parse": parse, "secret": secret, "variable": variable}
    return field(default=default, repr=not secret, metadata=metadata)


_CACHE = platformdirs.user_cache_path("pebble-mcp", appauthor=False)
_DATA = platformdirs.user_data_path("pebble-mcp", appauthor=False)


@dataclass(frozen=True)
class Settings:
    """A field `name` is the file's key `name` and the variable `PEBBLE_MCP_NAME`.

    The fields' docstrings are the manual's table of settings.
    """

    repo_root: Path = _setting(Path(), _path)
    """Where relative paths in tool calls start."""
    out_dir: Path = _setting(_CACHE / "out", _path)
    """Where pictures and reports go."""
    out_max_mb: int = _setting(200, _number(int, 1, 100_000))
    """Above this, the oldest output is deleted, except that of the last hour. An `out_dir` that you
    set is never pruned."""
    cache_dir: Path = _setting(_CACHE, _path)
    """Holds what can be fetched or built again. Safe to delete."""
    data_dir: Path = _setting(_DATA, _path)
    """Holds the journal, the console's tokens and the companion. Back it up."""
    toolset: str = _setting("all", _one_of(*SERVER_TOOLSETS))
    """Which tools are listed: `all`, `compact`, `ring` or `companion`."""
    read_only: bool = _setting(False, _switch)
    """List only tools that change nothing beyond the output folder and the cache."""
    call_seconds: float = _setting(45.0, _number(float, 0.1, 3600))
    """After this, long work returns a `job` and continues; other calls are stopped. Keep it 10 s
    below your MCP host's timeout."""
    window: str = _setting("auto", _one_of("auto", "never"))
    """`auto` shows the emulator's window where there is a display; `never` hides it."""
    debug: str = _setting("memory", _one_of("memory", "crashes", "off"))
    """What the debugger always tracks: `memory` (crashes, the heap and vibrations), `crashes` or
    `off`."""
    store: str = _setting("core", _one_of("core", "rebble"))
    """Which appstore to use: `core` (Core Devices) or `rebble`."""
    store_url: str | None = _setting(None, _origin)
    """Another server with the store's API."""
    search_url: str | None = _setting(None, _origin)
    """Another search index. With only `store_url` set, search uses a local catalogue."""
    timeline_url: str | None = _setting(None, _origin)
    """Another timeline server than Rebble's."""
    login_url: str | None = _setting(None, _origin)
    """Another server than Core's for refreshing the account of `pebble login`."""
    api_token: str | None = _setting(None, _text, secret=True, variable="PEBBLE_API_TOKEN")
    """Unlocks the account tools: the store's bearer token, or the word `pebble-login`."""
    timeline_user_token: str | None = _setting(None, _text, secret=True)
    """For one user's pins: what `Pebble.getTimelineToken()` gives on their phone."""
    timeline_api_key: str | None = _setting(None, _text, secret=True)
    """For shared pins: the app's key from Rebble's developer portal."""
    http_token: str | None = _setting(None, _text, secret=True)
    """A bearer token for HTTP that grants everything the server offers."""
    http_tokens: tuple[HttpToken, ...] = _setting((), _tokens, secret=True)
    """File only: more tokens, as tables of `token` and optionally `toolset` and `read_only`."""
    console_token: str | None = _setting(None, _text, secret=True)
    """A token that signs in to the console."""
    host: str = _setting("127.0.0.1", _text)
    """The address on which `serve --http` listens."""
    port: int = _setting(8765, _number(int, 0, 65535))
    """Its port. 0 takes any free one."""
    allowed_hosts: tuple[str, ...] = _setting((), _host_names)
    """Other names of this server, such as a tunnel's. In a variable, separate them with commas."""
    requests_per_minute: int = _setting(600, _number(int, 1, 1_000_000))
    """The HTTP rate limit for each token."""
    timezone: str | None = _setting(None, _zone)
    """The zone of spoken times, such as `America/New_York`. By default, the machine's."""
    ring_pins: bool = _setting(False, _switch)
    """Whether the ring's `schedule` also sends a timeline pin. Needs `timeline_user_token`."""
    ring_flows: tuple[tuple[str, Path], ...] = _setting((), _named_paths)
    """File only: the flows that the ring may run, as a table of `"spoken name" = "path"`."""
    web_search_url: str | None = _setting(None, _origin)
    """A SearXNG server with its JSON format turned on, for the ring."""
    model_url: str | None = _setting(None, _origin)
    """An OpenAI-compatible server for the ring, such as `http://127.0.0.1:11434/v1`."""
    model: str | None = _setting(None, _text)
    """The model's name on that server."""
    model_key: str | None = _setting(None, _text, secret=True)
    """That server's key, if it needs one."""
    model_daily_tokens: int = _setting(50_000, _number(int, 0, 1_000_000_000))
    """The model's budget for one day in `timezone`."""
    companion_name: str = _setting("Pip", _short_text)
    """The pet's name, up to 30 characters."""
    companion_pronouns: str = _setting("they/them", _short_text)
    """Its pronouns, up to 30 characters."""
    sources: Mapping[str, str] = field(default_factory=dict, compare=False)
    """Where each value that is not a default came from."""
    file: Path | None = field(default=None, compare=False)
    """The settings file, which may not exist."""

    @property
    def secrets(self) -> list[str]:
        """Every credential, so that it can be kept out of results."""
        values = [getattr(self, name) for name in _SECRET if name != "http_tokens"]
        values += [row.token for row in self.http_tokens]
        return [value for value in values if value and value != PEBBLE_LOGIN]

    def rows(self) -> Iterator[tuple[str, object, str]]:
        """Name, value and source of each setting, with secrets hidden."""
        for name in _KNOWN:
            value = getattr(self, name)
            hidden = name in _SECRET and value and value != PEBBLE_LOGIN
            yield name, "(hidden)" if hidden else value, self.sources.get(name, "default")


_KNOWN = {item.name: item.metadata for item in fields(Settings) if item.metadata}
_SECRET = [name for name, about in _KNOWN.items() if about["secret"]]
VARIABLES = {
    name: about["variable"] or f"PEBBLE_MCP_{name.upper()}" for name, about in _KNOWN.items()
}
SECRET_VARIABLES = frozenset(VARIABLES[name] for name in _SECRET)


def default_file() -> Path:
    return platformdirs.user_config_path("pebble-mcp", appauthor=False) / "settings.toml"


def _chosen_file(named: Path | None) -> Path:
    text = named or os.environ.get(CONFIG_VARIABLE)
    # Unlike Path's, this leaves the ~ of an unknown user alone.
    return Path(os.path.expanduser(text)).absolute() if text else default_file()  # noqa: PTH111


def load(flags: Mapping[str, object] | None = None, file: Path | None = None) -> Settings:
    """Read the settings. Relative paths in the file start at the file's folder."""
    try:
        return _load(flags or {}, file)
    except OSError as error:
        raise file_error(error, error.filename or "The working directory") from error


def _load(flags: Mapping[str, object], file: Path | None) -> Settings:
    file = _chosen_file(file)
    saved = _read_file(file) if file != default_file() or file.exists() else {}
    values: dict[str, Any] = {"repo_root": Path.cwd()}
    sources = {}
    for name, variable in VARIABLES.items():
        for source, raw, base in (
            (str(file), saved.get(name), file.parent),
            (variable, os.environ.get(variable), Path()),
            (f"--{name.replace('_', '-')}", flags.get(name), Path()),
        ):
            if raw is not None and str(raw).strip():
                values[name] = _anchored(_parse(name, raw, source), base)
                sources[name] = source
    values.setdefault("cache_dir", platformdirs.user_cache_path("pebble-mcp", appauthor=False))
    values.setdefault("data_dir", platformdirs.user_data_path("pebble-mcp", appauthor=False))
    values.setdefault("out_dir", values["cache_dir"] / "out")
    return Settings(**values, sources=sources, file=file)


def _anchored(value: object, base: Path) -> object:
    if isinstance(value, tuple):
        return tuple(_anchored(item, base) for item in value)
    return (base / value).absolute() if isinstance(value, Path) else value


def _parse(name: str, raw: object, source: str) -> object:
    try:
        return _KNOWN[name]["parse"](raw)
    except (ValueError, RuntimeError) as error:
        # An address may hold a password, and a table a token that was written below its heading.
        private = name in _SECRET or name.endswith("_url") or isinstance(raw, dict)
        shown = "" if private else f" {quoted(raw)}"
        raise InputError(
            f"The setting {name} has a bad value{shown}.", str(error), f"Correct it in {source}."
        ) from None


def _read_file(file: Path) -> dict[str, Any]:
    import tomllib

    text = read_text(file)
    try:
        table = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        lookalikes = any(character in text for character in "“”‘’\u00a0\u200b")
        raise InputError(
            f"{file} is not valid TOML.",
            f"{error}." + (" It holds curly quotes or special spaces." if lookalikes else ""),
            'Correct that line. Text goes in straight quotes, as in store = "core". '
            "A path with backslashes goes in single ones.",
        ) from None
    saved: dict[str, Any] = {}
    for key, value in table.items():
        if (name := key.lower().replace("-", "_")) in saved:
            raise InputError(f"{file} sets {name} twice.", "The spellings differ.", "Keep one.")
        saved[name] = value
    for key in saved.keys() - _KNOWN.keys():
        raise InputError(
            f"{file} has an unknown setting, {quoted(key)}.",
            "A misspelt setting would otherwise be ignored.",
            choose_from(key, _KNOWN),
        )
    return saved
