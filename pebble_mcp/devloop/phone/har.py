"""Recorded requests, as HTTP Archive (HAR 1.2) files."""

import base64
import json
import time
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from http.client import responses
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

from pebble_mcp import __version__
from pebble_mcp.devloop.phone import redact
from pebble_mcp.devloop.phone.control import MAX_BODY_BYTES, Rule
from pebble_mcp.devloop.phone.hook.protocol import TRANSFER_HEADERS
from pebble_mcp.devloop.phone.traffic import Request, Traffic
from pebble_mcp.errors import InputError, LimitError
from pebble_mcp.files import MB, read_text, write_atomic

MAX_BYTES = 20 * MB

_RECORD = "Record it with update_baselines, or export it from a browser with its content."


class Recorder:
    def __init__(self, path: Path, traffic: Traffic) -> None:
        self._path, self._traffic, self._start = path, traffic, traffic.end
        self._saved: list[Request] = []

    def save(self) -> None:
        """Write what has been answered so far."""
        answered = [it for it in self._traffic.since(self._start, Request) if it.exchange]
        if answered != self._saved:
            _write(self._path, answered)
            self._saved = answered


def read(path: Path) -> list[Rule]:
    """Rules that answer each URL as it was answered, in order. Its last answer repeats."""
    rules, seen = [], set()
    for number, entry in reversed(list(enumerate(_entries(path), 1))):
        try:
            method, url = _identity(entry)
            rule = _rule(method, url, entry["response"], once=(method, url) in seen)
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            cause = f"It lacks {error}" if isinstance(error, KeyError) else str(error).capitalize()
            raise InputError(
                f"Entry {number} of {path.name} is broken.", f"{cause}.", _RECORD
            ) from None
        if len(rule.body) > MAX_BODY_BYTES:
            raise LimitError(
                f"Entry {number} of {path.name} is too large.",
                f"A body holds at most {MAX_BODY_BYTES:,} bytes.",
                "Take that entry out.",
            )
        seen.add((method, url))
        rules.append(rule)
    return rules


def _write(path: Path, requests: Sequence[Request]) -> None:
    """These replace the file's entries for the same URLs, and the others stay."""
    secrets: set[str] = set()
    for request in requests:
        for part in (request.exchange or {}).values():
            body = base64.b64decode(part["body"]).decode(errors="replace")
            secrets |= redact.secrets_in(request.url, part["headers"], body)
    new = [_entry(it, it.exchange, secrets) for it in requests if it.exchange]
    replaced = set(map(_identity, new))
    kept = [it for it in (_entries(path) if path.exists() else []) if _identity(it) not in replaced]
    creator = {"name": "pebble-mcp", "version": __version__}
    log = {"version": "1.2", "creator": creator, "entries": kept + new}
    write_atomic(path, json.dumps({"log": log}, indent=2, ensure_ascii=False) + "\n")


def _entries(path: Path) -> list[Any]:
    text = read_text(path, MAX_BYTES)
    try:
        if isinstance(entries := json.loads(text)["log"]["entries"], list):
            return entries
        raise TypeError
    except (KeyError, TypeError):
        cause = "It has no list at log.entries"
    except (ValueError, RecursionError) as error:
        cause = f"It is not JSON: {error}"
    raise InputError(f"{path.name} is not a HAR file.", f"{cause}.", _RECORD)


def _identity(entry: Any) -> tuple[str, str]:
    """A key in the URL is no part of it, so that the app may use another."""
    return entry["request"]["method"].upper(), redact.url(entry["request"]["url"])


def _rule(method: str, url: str, response: Any, once: bool) -> Rule:
    status, content = response["status"], response.get("content") or {}
    if not str(status).removeprefix("-").isdecimal():
        raise ValueError("its status is not a whole number")
    status = int(status)
    text = content.get("text") or ""
    if status == 200 and not text and content.get("size", 0) > 0:
        raise ValueError("it was saved without its content")
    headers = {
        it["name"].lower(): str(it["value"])
        for it in response.get("headers") or []
        if it["name"].lower() not in TRANSFER_HEADERS and not it["name"].startswith(":")
    }
    if content.get("encoding") == "base64":
        body = base64.b64decode(text, validate=True)
    else:
        body = text.encode()
        kind = headers.get("content-type") or content.get("mimeType") or "text/plain"
        headers["content-type"] = f"{kind.partition(';')[0]}; charset=utf-8"
    # Browsers record a request that failed with the status 0 or -1.
    answer = status if 100 <= status <= 599 else "fail"
    return Rule(url.replace(redact.HIDDEN, "*"), answer, method, headers, body, once=once)


def _entry(request: Request, exchange: Any, secrets: set[str]) -> dict[str, Any]:
    url = redact.url(redact.text(request.url, secrets))
    sent, sent_body = _message(exchange["request"], secrets)
    answer, content = _message(exchange["response"], secrets)
    query = parse_qsl(url.partition("?")[2], keep_blank_values=True)
    sent |= {"method": request.method, "url": url, "queryString": _rows(query)}
    if sent_body["size"]:
        sent["postData"] = {key: sent_body[key] for key in ("mimeType", "text")}
    status = exchange["response"]["status"]
    location = (it["value"] for it in answer["headers"] if it["name"].lower() == "location")
    answer |= {"status": status, "statusText": responses.get(status, ""), "content": content}
    return {
        "startedDateTime": (
            datetime.now(UTC) - timedelta(seconds=time.monotonic() - request.at)
        ).isoformat(),
        "time": 0,
        "request": sent,
        "response": answer | {"redirectURL": next(location, "")},
        "cache": {},
        "timings": {"send": 0, "wait": 0, "receive": 0},
    }


def _message(part: Any, secrets: set[str]) -> tuple[dict[str, Any], dict[str, Any]]:
    """What a request and a response have in common, and the body."""
    headers = {
        name: redact.HIDDEN if redact.is_secret(name) else redact.text(value, secrets)
        for name, value in part["headers"].items()
    }
    kind = next((it for name, it in headers.items() if name.lower() == "content-type"), "")
    data = base64.b64decode(part["body"])
    content = {"size": len(data), "mimeType": kind}
    try:
        content["text"] = redact.text(data.decode(), secrets)
    except UnicodeDecodeError:
        content |= {"text": part["body"], "encoding": "base64"}
    common = {"httpVersion": "HTTP/1.1", "cookies": [], "headers": _rows(headers.items())}
    return common | {"headersSize": -1, "bodySize": len(data)}, content


def _rows(pairs: Any) -> list[dict[str, str]]:
    return [{"name": name, "value": value} for name, value in pairs]
