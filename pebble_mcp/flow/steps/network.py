"""The phone's network and position."""

import json
import mimetypes
import re
from dataclasses import MISSING, dataclass, replace
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pebble_mcp.devloop.phone import control, har
from pebble_mcp.devloop.phone.report import RequestRow
from pebble_mcp.devloop.phone.traffic import MAX_ENTRIES, Request
from pebble_mcp.errors import FlowError, NotFoundError, quoted
from pebble_mcp.files import decode_text, read_bytes
from pebble_mcp.flow.arguments import (
    Argument,
    Choice,
    Flag,
    Number,
    Rest,
    Seconds,
    Whole,
    json_value,
)
from pebble_mcp.flow.session import Session, Setup
from pebble_mcp.flow.steps.checks import DEADLINE_SECONDS, LATER, AbsentText, Text, Within
from pebble_mcp.flow.table import Step, step
from pebble_mcp.flow.words import StepError, Words, quote

_METHODS = ("get", "post", "put", "patch", "delete", "head", "options")
_BROKEN = ("fail", "timeout")
_NO_POSITION = ("denied", "unavailable", "timeout")
_TEXT_TYPES = re.compile(r"text/|.*(json|xml|javascript)")


class _Url(Argument):
    def check(self, value: Any) -> str:
        if not re.fullmatch(r"(\*|(http|ws)s?\*?://)\S*", text := str(value)):
            raise StepError(
                f"{quoted(value)} is not a URL.",
                "Write it whole, or with * for the rest: https://api.example/* or *api.example*.",
            )
        return text


class _Status(Argument):
    def check(self, value: Any) -> int | str:
        if str(value).isalpha():
            return str(Choice("A status that is no number", _BROKEN).check(value))
        return Whole(self.what, 200, 599).check(value)


class _Body(Argument):
    """JSON, text, or a file's `Path`."""

    def take(self, words: Words) -> Any:
        if words[0].raw.startswith(("{", "[")):
            text = words.line[words[0].start : words[-1].start + len(words[-1].raw)]
            words.clear()
            return json_value(text)
        word = words.next(self.what)
        return word.text if word.unquoted == '"' else Path(word.text)

    def check(self, value: Any) -> Any:
        if not isinstance(value, dict | list | str | Path):
            raise StepError(f"{self.what} must be JSON, text or a file's path.")
        return value

    def show(self, value: Any) -> str:
        if isinstance(value, Path):
            return f"{'/' if value.root else './'}{quote(value.as_posix().removeprefix('/'))}"
        return quote(value) if isinstance(value, str) else json.dumps(value)


class _Method(Choice):
    def check(self, value: Any) -> str:
        return str(super().check(value)).upper()

    def take(self, words: Words) -> Any:
        return MISSING


@step("http", '[METHOD] URL STATUS [JSON|FILE|"text"] [after SECONDS] [once]')
@dataclass(frozen=True)
class Http(Step):
    """Answer the phone's requests to URL, where `*` matches anything. The latest matching rule
    wins. In place of STATUS, `fail` breaks the connection and `timeout` never answers."""

    url: Annotated[str, _Url("The URL")]
    status: Annotated[int | str, _Status("The status")]
    body: Annotated[dict[str, Any] | list[Any] | str | Path, _Body("The body")] = ""
    after: Annotated[float, Seconds("`after`", 0, 3600, "s", "after")] = 0
    once: Annotated[bool, Flag("once")] = False
    method: Annotated[str | None, _Method("The method", _METHODS)] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.status in _BROKEN and self.body != "":
            raise StepError(f"A request that ends in `{self.status}` gets no body.")

    def __str__(self) -> str:
        line = super().__str__()
        rest = line.removeprefix("http").removesuffix(f" {self.method}")
        return f"http {self.method}{rest}" if self.method else line

    @classmethod
    def parse(cls, words: Words) -> Self:
        method = words.pop(0).text if words and words[0].is_keyword(*_METHODS) else None
        if len(words) > 3 and words[-3].is_keyword("once") and words[-2].is_keyword("after"):
            words.append(words.pop(-3))
        return replace(super().parse(words), method=method)

    def prepare(self, setup: Setup) -> None:
        self._rule(setup)

    def run(self, session: Session) -> None:
        session.act(control.add_rules, [self._rule(session.setup)], session.has_app)

    def _rule(self, setup: Setup) -> control.Rule:
        body: object = self.body
        kind = "application/json" if isinstance(body, dict | list) else "text/plain"
        if isinstance(body, Path):
            kind = mimetypes.guess_type(body.name)[0] or "application/octet-stream"
            data = read_bytes(setup.find(body), control.MAX_BODY_BYTES)
            body = decode_text(data, body.name) if _TEXT_TYPES.match(kind) else data
        elif not isinstance(body, str):
            body = json.dumps(body, ensure_ascii=False)
        elif body.lstrip().startswith("<"):
            kind = "text/html"
        if isinstance(body, str):
            kind, body = f"{kind}; charset=utf-8", body.encode(errors="replace")
        assert isinstance(body, bytes)
        if len(body) > control.MAX_BODY_BYTES:
            raise StepError(f"A body holds at most {control.MAX_BODY_BYTES:,} bytes.")
        headers = {"Content-Type": kind}
        return control.Rule(
            self.url, self.status, self.method, headers, body, self.after, self.once
        )


@step("http offline")
@dataclass(frozen=True)
class HttpOffline(Step):
    """Requests and WebSockets that no rule answers fail."""

    offline: ClassVar[bool] = True

    def run(self, session: Session) -> None:
        session.act(control.set_offline, self.offline)


@step("http live")
@dataclass(frozen=True)
class HttpLive(HttpOffline):
    """They go out to the network, as they do at first."""

    offline = False


@step("http replay", "FILE.har")
@dataclass(frozen=True)
class HttpReplay(Step):
    """Answer from a recording. With `update_baselines` requests go out, and are recorded there."""

    file: Annotated[str | Path, Rest("The file")]

    def prepare(self, setup: Setup) -> None:
        if (path := setup.find(self.file)).exists():
            har.read(path)
        elif not setup.update_baselines:
            raise NotFoundError(
                f"There is no recording {path}.",
                "A flow records only when it is told to.",
                "Run it once with update_baselines and the network.",
            )

    def run(self, session: Session) -> None:
        path = session.setup.find(self.file)
        if session.setup.update_baselines:
            session.act(control.start_recording)
            session.har = har.Recorder(path, session.device.watch.phone.traffic)
        else:
            session.act(control.add_rules, har.read(path), session.has_app)


class _Latitude(Number):
    def check(self, value: Any) -> Any:
        if str(value).isalpha():
            return Choice("A position in words", (*_NO_POSITION, "live")).check(value)
        return super().check(str(value).removesuffix(",") if isinstance(value, str) else value)

    def show(self, value: Any) -> str:
        return value if isinstance(value, str) else super().show(value)


@step("location", "LATITUDE LONGITUDE|denied|unavailable|timeout|live [standard]")
@dataclass(frozen=True)
class Location(Step):
    """The phone's position, or its error. The phone app gives every error the code 1; `standard`
    gives 1, 2 or 3, as browsers do."""

    latitude: Annotated[float | str, _Latitude("The latitude", -90, 90, "°")]
    longitude: Annotated[float | None, Number("The longitude", -180, 180, "°")] = None
    standard: Annotated[bool, Flag("standard")] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.latitude, str) != (self.longitude is None):
            raise StepError("A position is a latitude and a longitude, or one word.")

    def run(self, session: Session) -> None:
        word = None if self.latitude == "live" else str(self.latitude)
        position = word if self.longitude is None else (float(self.latitude), self.longitude)
        session.act(control.set_location, position, self.standard)


@step("expect request", '"…"')
@dataclass(frozen=True)
class ExpectRequest(Step):
    """The phone asked for a URL that holds this. Each request satisfies one `expect request`."""

    text: Text
    within: Within = DEADLINE_SECONDS

    def run(self, session: Session) -> None:
        def look() -> Request | None:
            asked = _asked_for(session, self.text)
            return next((it for it in asked if it not in session.matched_traffic), None)

        found, _ = session.until(self.within, look, bool)
        if not found:
            seen = ", ".join(str(RequestRow.of(it)) for it in _asked_for(session, "")[-3:])
            why = f"In {self.within:g} s it asked for: {seen or 'nothing'}."
            raise FlowError(f"No new request holds {quoted(self.text, 200)}.", why, LATER)
        session.matched_traffic.add(found)


@step("expect no request", '"…"')
@dataclass(frozen=True)
class ExpectNoRequest(Step):
    """No request holds this, so far. `within` keeps listening."""

    text: AbsentText
    within: Within = 0

    def run(self, session: Session) -> None:
        session.do(control.settle)
        if found := session.until(self.within, lambda: _asked_for(session, self.text), bool)[0]:
            what, row = f"A request holds {quoted(self.text, 200)}.", RequestRow.of(found[0])
            raise FlowError(what, f"It is: {row}.", "Correct the app or the flow.")


@step("expect requests", 'N "…"')
@dataclass(frozen=True)
class ExpectRequests(Step):
    """Exactly N requests hold this."""

    count: Annotated[int, Whole("The count", 0, MAX_ENTRIES)]
    text: AbsentText
    within: Within = DEADLINE_SECONDS

    def run(self, session: Session) -> None:
        session.do(control.settle)
        found, _ = session.until(
            self.within, lambda: len(_asked_for(session, self.text)), lambda it: it >= self.count
        )
        if found != self.count:
            what = f"{found} request(s) hold {quoted(self.text, 200)}, not {self.count}."
            raise FlowError(what, "They count from the launch or the last `mark`.", LATER)


def _asked_for(session: Session, text: str) -> list[Request]:
    phone = session.device.watch.phone
    phone.require_hook()
    return [it for it in phone.traffic.of_launch(Request, session.traffic_from) if it.holds(text)]
