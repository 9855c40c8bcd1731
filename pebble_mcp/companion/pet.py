"""The pet's state, and what each event does to it. Nothing here reads a clock or a file."""

import json
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime, tzinfo
from typing import Any

from pebble_mcp.companion import wardrobe
from pebble_mcp.companion.mood import HOUR, MINUTE, Mood

TOAST_SECONDS = 45
SPEECH_SECONDS = 20
SPEECH_TAIL = 5
MOST_TOASTS = 20
MOST_CLIENTS = 20
INTERRUPTED = (130, 143)
TREATS = {
    # Energy, affection and patience, and the thanks.
    "boba_tea": ((10, 6, 8), "Tapioca! I saved you the last pearl."),
    "monster_energy": ((30, 2, -4), "I can hear the compiler thinking."),
    "snack": ((6, 4, 3), "Crumbs in the keyboard, and no regrets."),
}

_DAY = 24 * HOUR
_TOO_MUCH_ENERGY = 80
_WORST_FAILURE = 12


@dataclass
class Pet:
    mood: Mood
    outfit: str = wardrobe.OUTFITS[0]
    accessory: str = ""
    features: list[str] = field(default_factory=list)
    counters: dict[str, int] = field(default_factory=dict)
    night: str = ""
    """The date that the counter `night` is for."""
    earned: dict[str, float] = field(default_factory=dict)
    speech: list[dict[str, Any]] = field(default_factory=list)
    toasts: list[dict[str, Any]] = field(default_factory=list)
    clients: dict[str, float] = field(default_factory=dict)

    @classmethod
    def born(cls, now: float) -> "Pet":
        return cls(Mood(int(now // MINUTE), cared_at=now))

    @classmethod
    def of(cls, text: str) -> "Pet":
        stored = json.loads(text)
        return cls(**stored | {"mood": Mood(**stored["mood"])})

    def text(self) -> str:
        return json.dumps(asdict(self))

    def catch_up(self, now: float, zone: tzinfo | None) -> None:
        self.mood = self.mood.at(now, zone)
        self.toasts = [it for it in self.toasts if now - it["at"] < _DAY][-MOST_TOASTS:]
        recent = sorted(self.clients.items(), key=lambda it: it[1])[-MOST_CLIENTS:]
        self.clients = {name: at for name, at in recent if now - at < _DAY}

    def count(self, counter: str) -> int:
        self.counters[counter] = self.counters.get(counter, 0) + 1
        return self.counters[counter]

    def say(
        self, now: float, text: str, kind: str = "chat", seconds: float = SPEECH_SECONDS
    ) -> None:
        line = {"text": text, "kind": kind, "at": now, "until": now + seconds}
        self.speech = [*self.speech, line][-SPEECH_TAIL:]

    def toast(self, now: float, text: str) -> None:
        self.toasts.append({"id": self.count("toasts"), "text": text, "at": now, "seen": False})

    def live_toasts(self, now: float) -> list[dict[str, Any]]:
        return [it for it in self.toasts if not it["seen"] and now - it["at"] < TOAST_SECONDS]

    def notice(self, now: float, zone: tzinfo | None) -> None:
        """The user has done something, and so is up."""
        self.mood = replace(self.mood, worked_at=now)
        if 2 <= (local := datetime.fromtimestamp(now, zone)).hour < 6:
            if self.night != (date := local.date().isoformat()):
                self.night, self.counters["night"] = date, 0
            self.count("night")

    def award(self, now: float) -> list[str]:
        new = [
            it
            for it in wardrobe.ACHIEVEMENTS
            if it.name not in self.earned and self.counters.get(it.counter, 0) >= it.goal
        ]
        for achievement in new:
            self.earned[achievement.name] = now
            self.toast(now, f"{achievement.name}! That unlocks {achievement.unlocks}.")
        return [it.name for it in new]

    def pat(self, now: float, intensity: int) -> None:
        mood = self.mood
        # Each gain is a share of what is missing, so it flattens near the top.
        affection, patience = (100 - mood.affection) / 25, (100 - mood.patience) / 50
        mood = mood.plus(-0.2 * intensity, affection * intensity, patience * intensity)
        self.mood = replace(mood, cared_at=now, patted_at=now)
        self.count("pats")
        self.say(now, "Oh, that is the spot." if intensity < 8 else "My fur! Do it again.")

    def treat(self, now: float, item: str) -> None:
        effect, thanks = TREATS[item]
        if item == "monster_energy" and self.mood.energy >= _TOO_MUCH_ENERGY:
            effect, thanks = (-25, 0, -10), "That was one can too many. I need to lie down."
        self.mood = replace(self.mood.plus(*effect), cared_at=now)
        self.count("treats")
        self.say(now, thanks)

    def command(self, now: float, exit_code: int, what: str) -> None:
        if exit_code in INTERRUPTED:
            self.mood = replace(self.mood, streak=0)
        elif exit_code == 0:
            self.succeed(now)
        else:
            was_calm, streak = not self.mood.comfort_mode, self.mood.streak + 1
            cost = min(2 + 2 * streak, _WORST_FAILURE)
            self.mood = replace(self.mood.plus(patience=-cost), streak=streak)
            if was_calm and self.mood.comfort_mode:
                line = f"{what or 'That one'} is being stubborn. Tell me about it; I have time."
                self.say(now, line, "comfort")
                self.toast(now, "Three in a row. Comfort mode is on.")

    def succeed(self, now: float) -> None:
        if streak := self.mood.streak:
            if self.mood.comfort_mode:
                self.count("comebacks")
            self.say(now, "Green again. I never doubted you.", "cheer")
        self.mood = replace(self.mood.plus(patience=min(1 + 4 * streak, 40)), streak=0)

    def git(self, now: float, action: str, ok: bool, detail: str) -> None:
        if not ok:
            self.command(now, 1, detail or f"That {action.replace('_', '-')}")
        elif action == "force_push":
            self.counters["commits"] = 0
            self.say(now, "I saw nothing. History is a draft anyway.")
        else:
            self.mood = self.mood.plus(patience=2)
            if action == "commit":
                self.count("commits")
            self.say(now, f"Filed away: {detail}" if detail else "Filed away.", "cheer")
