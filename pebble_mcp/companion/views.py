"""What each `companion://` resource shows of the pet."""

from datetime import UTC, datetime
from typing import Any

from pebble_mcp.companion import wardrobe
from pebble_mcp.companion.mood import MINUTE
from pebble_mcp.companion.pet import Pet

View = dict[str, Any]

_STATUSES = {MINUTE: "active", 3 * MINUTE: "idle", 5 * MINUTE: "sleeping"}


def of(pet: Pet, now: float, diary: list[View]) -> dict[str, View]:
    """None holds a time that moves by itself, so only a real change raises a revision."""
    said = [{"text": it["text"], "kind": it["kind"]} for it in pet.speech]
    current = said[-1] if said and now < pet.speech[-1]["until"] else None
    toasts = [{"id": it["id"], "text": it["text"]} for it in pet.live_toasts(now)]
    looks = {"outfit": pet.outfit, "accessory": pet.accessory or None, "features": [*pet.features]}
    return {
        "state": {"mood": pet.mood.label(now), **looks, "toasts": toasts},
        "mood": {
            "label": pet.mood.label(now),
            **{it: round(getattr(pet.mood, it)) for it in ("energy", "affection", "patience")},
            "comfort_mode": pet.mood.comfort_mode,
            "failure_streak": pet.mood.streak,
        },
        "presence": _presence(pet, now),
        "speech/live": {"current": current, "recent": said},
        "diary": {"entries": diary},
        "progress": _progress(pet),
    }


def when(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="seconds")


def _presence(pet: Pet, now: float) -> View:
    def status(at: float) -> str:
        return next((name for limit, name in _STATUSES.items() if now - at < limit), "detached")

    attached = {name: at for name, at in pet.clients.items() if status(at) != "detached"}
    return {
        "clients": [
            {"client": name, "status": status(at)} for name, at in sorted(pet.clients.items())
        ],
        "focus": max(attached, key=attached.__getitem__, default=None),
    }


def _progress(pet: Pet) -> View:
    locked = {it.unlocks for it in wardrobe.ACHIEVEMENTS if it.name not in pet.earned}
    pieces = {"outfit": wardrobe.OUTFITS, "feature": wardrobe.FEATURES}
    return {
        "achievements": [
            {
                "name": it.name,
                "condition": it.condition,
                "done": it.goal if it.name in pet.earned else pet.counters.get(it.counter, 0),
                "goal": it.goal,
                "unlocks": it.unlocks,
                "locked": it.name not in pet.earned,
            }
            for it in wardrobe.ACHIEVEMENTS
        ],
        "wardrobe": [
            {"name": name, "kind": kind, "locked": name in locked}
            for kind, names in pieces.items()
            for name in names
        ],
    }
