"""Hiding keys and tokens in what the phone requests. It goes by names and by looks."""

import re
from urllib.parse import unquote, urlsplit

HIDDEN = "HIDDEN"

_SECRET_NAME = re.compile(
    r"(key|token|secret|pass|password|passwd|pwd|auth|authorization|sig|signature|credentials?"
    r"|cookie|session|sid|app[-_]?id|client[-_]?id|jwt|^code)$",
    re.IGNORECASE,
)
# In a body, plain `key` and `code` are mostly data.
_SECRET_FIELD = re.compile(
    r'"[\w-]{0,40}(?:token|secret|password|api[-_]?key|access[-_]?key)"\s*:\s*"([^"\\]+)"',
    re.IGNORECASE,
)
_PAIR = re.compile(r"(?:^|(?<=[?&#;]))([\w.%\[\]-]+)=([^&#;\s]+)")
_FORM = re.compile(r"[\w.%\[\]-]+=[^\s\"'<>(){};]*\s*")
_USER = re.compile(r"(?<=://)[^/?#]+(?=@)")
# Some services take the key as a part of the path.
_LIKE_A_KEY = re.compile(r"(?<![\w-])(?=[a-z_-]*\d)(?=[\d_-]*[a-z])[\w-]{16,}(?![\w-])", re.I)
_RANDOM_RUN = re.compile(r"[a-z\d]{12}", re.IGNORECASE)
_SHORTEST_ECHO = 8


def url(text: str) -> str:
    text = _USER.sub(HIDDEN, _pairs(text))
    head, path, tail = text.partition(_path(text)) if len(_path(text)) > 1 else (text, "", "")
    return head + _LIKE_A_KEY.sub(lambda it: HIDDEN if _is_random(it[0]) else it[0], path) + tail


def _pairs(text: str) -> str:
    """A query, or a form's body."""
    return _PAIR.sub(lambda it: f"{it[1]}={HIDDEN}" if is_secret(it[1]) else it[0], text)


def is_secret(name: str) -> bool:
    return bool(_SECRET_NAME.search(unquote(name)))


def secrets_in(address: str, headers: dict[str, str], body: str) -> set[str]:
    """The values that must not show anywhere else either."""
    queries = (address, body) if _FORM.fullmatch(body) else (address,)
    found = {it[2] for query in queries for it in _PAIR.finditer(query) if is_secret(it[1])}
    found |= set(filter(_is_random, _LIKE_A_KEY.findall(_path(address))))
    found |= {value.rpartition(" ")[2] for name, value in headers.items() if is_secret(name)}
    found |= set(_SECRET_FIELD.findall(body))
    return {it for value in found for it in (value, unquote(value)) if len(it) >= _SHORTEST_ECHO}


def text(content: str, secrets: set[str]) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        content = content.replace(secret, HIDDEN)
    if _FORM.fullmatch(content):
        return _pairs(content)
    return _SECRET_FIELD.sub(lambda it: f'{it[0][: it.start(1) - it.start()]}{HIDDEN}"', content)


def _is_random(word: str) -> bool:
    return bool(_RANDOM_RUN.search(word))


def _path(address: str) -> str:
    try:
        return urlsplit(address).path
    except ValueError:
        return ""
