"""What a tool returns, and how that becomes one JSON object and its images."""

import dataclasses
import io
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import TYPE_CHECKING, Any

from pebble_mcp.errors import PebbleError
from pebble_mcp.files import write_atomic
from pebble_mcp.platforms import Platform
from pebble_mcp.workspace import Workspace

if TYPE_CHECKING:
    from PIL.Image import Image

TEXT_BYTES = 4000
LONG_TEXT_BYTES = 64_000
"""For a caller who asked for more than the default."""
PICTURE_BYTES = 450_000
"""For all of a result's. In base64 that is 600 KB, and Claude Desktop refuses a result of 1 MB."""

# Models misread watch-sized glyphs, and hosts shrink anything over about 1,500 px.
_READABLE_SIDE = 400
_LARGEST_SIDE = 1500


@dataclass(frozen=True)
class Reply:
    data: object = None
    """A dataclass or a mapping. Keys whose value is None are left out."""
    pictures: Sequence["Image"] = ()
    """At their true size; they are enlarged here."""
    failure: PebbleError | None = None
    """Marks the result as an error, which keeps the keys of `data` too."""
    budget: int = TEXT_BYTES
    updates: Sequence[str] = ()
    """The URIs of resources that this call changed."""


@dataclass(frozen=True)
class Result:
    """A reply as it goes on the wire."""

    text: str
    images: Sequence[bytes] = ()
    is_error: bool = False
    updates: Sequence[str] = ()
    structured: dict[str, Any] | None = None
    meta: dict[str, Any] | None = None


def build(
    reply: Reply, workspace: Workspace, secrets: Sequence[str], notes: Sequence[str] = ()
) -> Result:
    body = plain(reply.data) or {}
    if error := reply.failure:
        rest = body | plain(error.details)
        body = plain(error.summary) | {
            key: rest[key] for key in rest if key not in ("code", "next")
        }
    if notes:
        body["notes"] = [*notes, *body.get("notes", [])]
    text = compact(redacted(body, secrets))
    if len(text.encode()) > reply.budget:
        text = _cut(text, reply.budget, workspace)
    images = _within_budget(reply.pictures)
    return Result(text, images, error is not None, reply.updates)


def with_notes(result: Result, notes: Sequence[str]) -> Result:
    if not notes:
        return result
    body = json.loads(result.text)
    body["notes"] = [*notes, *body.get("notes", [])]
    return dataclasses.replace(result, text=compact(body))


def plain(value: object) -> Any:
    """A value as JSON types."""
    if value is None or isinstance(value, bool | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, Enum):
        return value.value
    if dataclasses.is_dataclass(value) and not isinstance(value, Platform | type):
        # `repr=False` marks what is for code alone, such as pixels.
        names = (item.name for item in dataclasses.fields(value) if item.repr)
        return plain({name: getattr(value, name) for name in names})
    if isinstance(value, Mapping):
        return {plain(str(key)): plain(item) for key, item in value.items() if item is not None}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return str(value).encode(errors="replace").decode()


def compact(body: object) -> str:
    return json.dumps(body, ensure_ascii=False, separators=(",", ":"))


def redacted(value: Any, secrets: Sequence[str]) -> Any:
    """JSON types with every credential in their text hidden."""
    if not secrets:
        return value
    if isinstance(value, dict):
        return {redacted(key, secrets): redacted(item, secrets) for key, item in value.items()}
    if isinstance(value, list):
        return [redacted(item, secrets) for item in value]
    if isinstance(value, str):
        # A very short value would match ordinary words and numbers, and is no real credential.
        for secret in sorted((item for item in secrets if len(item) >= 8), key=len, reverse=True):
            value = value.replace(secret, "[hidden]")
    return value


def _cut(text: str, budget: int, workspace: Workspace) -> str:
    """Shorten the largest lists and strings until the text fits, and save the whole."""
    body = json.loads(text)
    shortened: list[str] = []
    body["cut"] = {"keys": shortened}
    try:
        body["cut"]["whole"] = str(write_atomic(workspace.new_output("result", ".json"), text))
    except PebbleError as error:
        body["cut"]["unsaved"] = error.why
    while (excess := len(compact(body).encode()) - budget) > 0:
        candidates = [
            (len(compact(holder[key]).encode()), top, holder, key)
            for top in body
            if top != "cut"
            for holder, key in _shortenable(body, top)
        ]
        if not candidates:
            break
        size, top, holder, key = max(candidates, key=lambda candidate: candidate[0])
        value = holder[key]
        keep = min(len(value) - 1, max(len(value) // 2, len(value) * (size - excess) // size))
        if isinstance(value, str):
            holder[key] = value[: keep - 3] + "…"
        else:
            # The end of a log is the part that matters.
            holder[key] = value[-keep:] if top == "logs" else value[:keep]
        if top not in shortened:
            shortened.append(top)
        if "returned" in body and holder is body and key == "results":
            # The caller pages on from `returned`, and would skip what was cut.
            body |= {"returned": keep, "has_more": True}
    return compact(body)


def _shortenable(holder: Any, key: Any) -> Iterator[tuple[Any, Any]]:
    value = holder[key]
    if isinstance(value, str | list) and len(value) > (200 if isinstance(value, str) else 1):
        yield holder, key
    elif isinstance(value, list | dict):
        for inner in value if isinstance(value, dict) else range(len(value)):
            yield from _shortenable(value, inner)


def _within_budget(pictures: Sequence["Image"]) -> list[bytes]:
    images = [_png(_readable(picture)) for picture in pictures]
    if sum(map(len, images)) <= PICTURE_BYTES:
        return images
    share = PICTURE_BYTES // len(images)
    return [
        image if len(image) <= share else _squeezed(_readable(picture), share)
        for picture, image in zip(pictures, images, strict=True)
    ]


def _squeezed(picture: "Image", most: int) -> bytes:
    """A watch's colours all fit in a palette, so that comes before any shrinking."""
    from PIL.Image import Resampling

    picture = picture.convert("RGBA")
    while len(image := _png(picture.quantize(256), level=9)) > most and min(picture.size) > 1:
        scale = min(0.9, math.sqrt(most / len(image)))
        width, height = (max(1, int(side * scale)) for side in picture.size)
        picture = picture.resize((width, height), Resampling.BOX)
    return image


def _readable(picture: "Image") -> "Image":
    from PIL.Image import Resampling

    longest = max(picture.size)
    if longest > _LARGEST_SIDE:
        size = [max(1, side * _LARGEST_SIDE // longest) for side in picture.size]
        return picture.convert("RGBA").resize((size[0], size[1]), Resampling.BOX)
    if (scale := -(-_READABLE_SIDE // longest)) > 1:
        size = [side * scale for side in picture.size]
        return picture.resize((size[0], size[1]), Resampling.NEAREST)
    return picture


def _png(picture: "Image", level: int = 1) -> bytes:
    encoded = io.BytesIO()
    picture.save(encoded, "PNG", compress_level=level)
    return encoded.getvalue()
