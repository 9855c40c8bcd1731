"""The toolset `companion`. This module is imported only where that is on."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Literal

from pebble_mcp.capabilities import Tier
from pebble_mcp.companion import notes, wardrobe
from pebble_mcp.companion.pet import INTERRUPTED, SPEECH_SECONDS, TREATS
from pebble_mcp.companion.store import Moment, Store
from pebble_mcp.errors import InputError, LimitError, NotFoundError, PebbleError
from pebble_mcp.tools.arguments import Arg
from pebble_mcp.tools.context import Call, service, unused
from pebble_mcp.tools.registry import Effect, Tool
from pebble_mcp.tools.reply import Reply, Result

TOOLS: dict[str, Tool] = {}
RESOURCES = ("state", "mood", "presence", "speech/live", "diary", "progress")

_REPORTING = {
    "pebble_build": "The build",
    "pebble_install": "The build",
    "flow_run": "The flow",
    "pebble_audit": "The audit",
}


def _tool(effect: Effect) -> Callable[[Callable[..., Reply]], Callable[..., Reply]]:
    def register(function: Callable[..., Reply]) -> Callable[..., Reply]:
        name = function.__name__
        TOOLS[name] = Tool(name, Tier.ALWAYS, effect, function, frozenset(["companion"]), False)
        return function

    return register


def _text(most: int, about: str = "", *, needed: bool = False) -> Arg:
    def parse(text: str) -> str:
        if len(text := text.strip()) > most:
            why = f"The limit is {most:,} characters, and it has {len(text):,}."
            raise LimitError("A text is too long.", why, "Shorten it.")
        if needed and not text:
            raise InputError("A text is empty.", "It holds only spaces.", "Write something.")
        return text.encode(errors="replace").decode()

    return Arg(f"{about}{'. ' if about else ''}Up to {most} characters", parse=parse)


def _change(change: Callable[[Moment], object], *, by_user: bool = True) -> Reply:
    """Every change answers with how the companion is afterwards."""
    store = service(Store)
    if not store.path.exists():
        # Tried in memory first, so that a refusal leaves not even an empty file.
        with store.reading() as trial:
            change(trial)
    with store.changing(by_user=by_user) as moment:
        own, shown = change(moment), moment.views()
    after = {"mood": shown["mood"], "says": (shown["speech/live"]["current"] or {}).get("text")}
    return Reply((own if isinstance(own, dict) else {}) | after | {"earned": moment.earned or None})


@_tool(Effect.WRITES)
def companion_headpat(
    intensity: Annotated[int, Arg(minimum=1, maximum=10)] = 3,
    note: Annotated[str, _text(300, "Kept as a memory")] = "",
) -> Reply:
    """Pat the companion: more affection and patience, and a little less energy."""

    def pat(moment: Moment) -> None:
        moment.pet.pat(moment.now, intensity)
        if note:
            notes.remember(moment, "pat", note, 0.5)

    return _change(pat)


@_tool(Effect.WRITES)
def companion_give_item(item_id: Annotated[str, Arg(choices=tuple(TREATS))]) -> Reply:
    """Give the companion a treat. The energy drink backfires when its energy is already high."""
    return _change(lambda moment: moment.pet.treat(moment.now, item_id))


@_tool(Effect.WRITES)
def companion_set_outfit(
    outfit: Annotated[str, _text(60)],
    accessory: Annotated[str, _text(40, "Anything; empty takes it off")] = "",
) -> Reply:
    """Dress the companion. companion_progress lists the wardrobe, and what is still locked."""

    def dress(moment: Moment) -> object:
        pet = moment.pet
        pet.outfit = wardrobe.unlocked(outfit, wardrobe.OUTFITS, pet.earned, "outfit")
        pet.accessory = accessory
        if wardrobe.key(accessory) in map(wardrobe.key, wardrobe.FEATURES):
            pet.accessory = wardrobe.unlocked(accessory, wardrobe.FEATURES, pet.earned, "feature")
        return {"outfit": pet.outfit, "accessory": pet.accessory or None}

    return _change(dress)


@_tool(Effect.WRITES)
def companion_toggle_feature(feature: Annotated[str, _text(60)], enabled: bool) -> Reply:
    """Show or hide Blush, Cat Ears, Round Glasses, Headphones or Band-aid on the companion."""

    def toggle(moment: Moment) -> object:
        pet = moment.pet
        piece = wardrobe.unlocked(feature, wardrobe.FEATURES, pet.earned, "feature")
        pet.features = sorted({*pet.features, piece} if enabled else {*pet.features} - {piece})
        return {"features": pet.features}

    return _change(toggle)


@_tool(Effect.WRITES)
def companion_remember_fact(
    category: Annotated[str, _text(40, "Such as preference", needed=True)],
    fact: Annotated[str, _text(300, needed=True)],
    confidence: Annotated[float, Arg(minimum=0, maximum=1)] = 0.7,
) -> Reply:
    """Have the companion remember a fact. The same fact again raises its confidence."""
    return _change(lambda moment: notes.remember(moment, category, fact, confidence))


@_tool(Effect.READS)
def companion_recall(
    query: Annotated[str, _text(200, "Words that a fact must all hold")] = "",
    category: Annotated[str, _text(40)] = "",
    limit: Annotated[int, Arg(minimum=1, maximum=50)] = 10,
) -> Reply:
    """Search the facts that the companion remembers. The surest come first."""
    with service(Store).reading() as moment:
        found = notes.recall(moment, query, category, limit + 1)
    return Reply({"results": found[:limit], "has_more": len(found) > limit})


@_tool(Effect.WRITES)
def companion_confess_bug(
    problem_description: Annotated[str, _text(2000)] = "",
    hypothesis: Annotated[str, _text(1000)] = "",
    status: Literal["open", "thinking", "resolved", "abandoned"] | None = None,
    confession_id: Annotated[int | None, Arg("To go on with one", 1, 10**9)] = None,
) -> Reply:
    """Tell the rubber duck about a bug. It answers with one question, and never with a fix."""
    return _change(
        lambda at: notes.confess(at, problem_description, hypothesis, status or "", confession_id)
    )


@_tool(Effect.WRITES)
def companion_write_diary_entry(
    entry: Annotated[str, _text(2000, needed=True)], mood_tag: Annotated[str, _text(40)] = ""
) -> Reply:
    """Add to the companion's diary. The entry carries the mood of this moment."""
    return _change(lambda moment: notes.write_diary(moment, entry, mood_tag))


@_tool(Effect.WRITES)
def companion_say(
    text: Annotated[str, _text(200, needed=True)],
    kind: Literal["chat", "cheer", "comfort", "question"] = "chat",
    ttl_ms: Annotated[int, Arg(minimum=100, maximum=3_600_000)] = SPEECH_SECONDS * 1000,
) -> Reply:
    """Put a line in the companion's speech bubble, for ttl_ms."""
    return _change(lambda at: at.pet.say(at.now, text, kind, ttl_ms / 1000), by_user=False)


@_tool(Effect.READS)
def companion_progress(
    view: Literal["all", "achievements", "wardrobe"] = "all", only_locked: bool = False
) -> Reply:
    """The companion's achievements, how near each is, and the wardrobe that they unlock."""
    shown = service(Store).view("progress")
    parts = ("achievements", "wardrobe") if view == "all" else (view,)
    return Reply(
        {it: [row for row in shown[it] if row["locked"] or not only_locked] for it in parts}
    )


@_tool(Effect.WRITES)
def companion_ack_toast(toast_id: int | None = None, all: bool = False) -> Reply:
    """Dismiss one of the toasts that companion://state lists, or all of them."""
    if all:
        unused("toast_id", "all dismisses every toast")
    elif toast_id is None:
        raise InputError("No toast is named.", "It needs one or all.", "Give toast_id or all.")

    def dismiss(moment: Moment) -> object:
        chosen = [it for it in moment.pet.toasts if all or it["id"] == toast_id]
        if not chosen and not all:
            why = "Toasts are forgotten after a day."
            raise NotFoundError(f"There is no toast {toast_id}.", why, "Read companion://state.")
        dismissed = sum(not it["seen"] for it in chosen)
        for toast in chosen:
            toast["seen"] = True
        return {"dismissed": dismissed}

    return _change(dismiss, by_user=False)


@_tool(Effect.WRITES)
def companion_report_command(exit_code: int, command: Annotated[str, _text(2000)] = "") -> Reply:
    """Tell the companion how a command ended. Builds, flows and audits here report themselves."""
    # Only the program's name is kept, since arguments can hold secrets.
    program = next((word for word in command.split() if "=" not in word), "")[:40]
    return _change(lambda moment: moment.pet.command(moment.now, exit_code, program))


@_tool(Effect.WRITES)
def companion_report_git(
    action: Literal["commit", "push", "force_push", "rebase"],
    ok: bool = True,
    detail: Annotated[str, _text(150)] = "",
) -> Reply:
    """Tell the companion of a commit, a push or a rebase."""
    return _change(lambda moment: moment.pet.git(moment.now, action, ok, detail))


@_tool(Effect.READS)
def companion_changes_since(
    uri: Annotated[str, Arg(choices=tuple(f"companion://{name}" for name in RESOURCES))],
    since_revision: Annotated[int, Arg(minimum=0)],
    limit: Annotated[int, Arg(minimum=1, maximum=50)] = 10,
) -> Reply:
    """Which keys of a companion resource changed in each later revision. With gap, read it anew."""
    name = uri.removeprefix("companion://")
    return Reply(service(Store).changes_since(name, since_revision, limit))


def report(call: Call, what: str, exit_code: int) -> None:
    """The work has ended as it did, whether or not the companion can hear of it."""
    with suppress(PebbleError), call.services.get(Store).changing() as moment:
        moment.pet.command(moment.now, exit_code, what)


def report_result(call: Call, tool: str, result: Result) -> None:
    """A slip in the arguments, or a missing SDK, says nothing about how the work goes."""
    if tool in _REPORTING:
        body = json.loads(result.text)
        if body.get("passed") is False or "crash" in body or body.get("code") == "build_failed":
            report(call, _REPORTING[tool], 1)
        elif not result.is_error or body["code"] == "cancelled":
            report(call, _REPORTING[tool], INTERRUPTED[0] if result.is_error else 0)
