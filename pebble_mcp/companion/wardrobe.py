"""Achievements, and the clothes that they unlock."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from pebble_mcp.errors import InputError, LockedError, choose_from, quoted


@dataclass(frozen=True)
class Achievement:
    name: str
    condition: str
    counter: str
    goal: int
    unlocks: str


ACHIEVEMENTS = (
    Achievement(
        "Night Owl", "3 events in one night, 02:00 to 05:59", "night", 3, "Oversized Sleepy Hoodie"
    ),
    Achievement("Gentle Touch", "100 pats", "pats", 100, "Cat Ears"),
    Achievement("Git Master", "20 commits with no force-push between", "commits", 20, "Cyber Maid"),
    Achievement(
        "Bug Whisperer",
        "a resolved bug that took 2 questions or 20 minutes, or came while worried or sleepy",
        "hard_bugs",
        1,
        "Round Glasses",
    ),
    Achievement("Sugar Rush", "10 treats", "treats", 10, "Headphones"),
    Achievement("Green At Last", "a success out of comfort mode", "comebacks", 1, "Band-aid"),
)
OUTFITS = ("Everyday Scarf", "Raincoat", "Oversized Sleepy Hoodie", "Cyber Maid")
FEATURES = ("Blush", "Cat Ears", "Round Glasses", "Headphones", "Band-aid")


def key(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.strip().lower())


def unlocked(name: str, pieces: Sequence[str], earned: Collection[str], kind: str) -> str:
    """The piece of this name, as the catalogue spells it."""
    piece = next((it for it in pieces if key(it) == key(name)), None)
    if not piece:
        why = f"The wardrobe has {len(pieces)} of them."
        raise InputError(f"There is no {kind} {quoted(name)}.", why, choose_from(name, pieces))
    for achievement in ACHIEVEMENTS:
        if achievement.unlocks == piece and achievement.name not in earned:
            raise LockedError(
                f"{piece} is locked.",
                f"It comes with the achievement {achievement.name}: {achievement.condition}.",
                "companion_progress shows how near that is.",
            )
    return piece
