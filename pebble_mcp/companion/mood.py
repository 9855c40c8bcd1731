"""The mood, as a pure function of the stored values and the time since."""

from dataclasses import dataclass, replace
from datetime import datetime, tzinfo

MINUTE, HOUR = 60, 3600
COMFORT_STREAK = 3

_WORKING_SECONDS = 10 * MINUTE
_LOWEST_AFFECTION = 6
# Left alone for this long, every value has reached its limit or its daily round.
_FORGETS_MINUTES = 3 * 24 * 60


@dataclass(frozen=True)
class Mood:
    minute: int
    """The values are those at the start of this minute since 1970."""
    cared_at: float
    worked_at: float = 0
    patted_at: float = 0
    energy: float = 70
    affection: float = 50
    patience: float = 55
    streak: int = 0
    """Failures in a row."""

    @property
    def comfort_mode(self) -> bool:
        return self.streak >= COMFORT_STREAK

    def label(self, now: float) -> str:
        labels = {
            "worried": self.comfort_mode or self.patience < 25,
            "sleepy": self.energy < 20,
            "lonely": self.affection < 20,
            "purring": self.affection >= 85,
            "blushing": self.affection >= 60 and now - self.patted_at < 10 * MINUTE,
            "smug": self.patience >= 80,
        }
        return next((name for name, holds in labels.items() if holds), "content")

    def plus(self, energy: float = 0, affection: float = 0, patience: float = 0) -> "Mood":
        return replace(
            self,
            energy=_in_range(self.energy + energy),
            affection=_in_range(self.affection + affection),
            patience=_in_range(self.patience + patience),
        )

    def at(self, now: float, zone: tzinfo | None) -> "Mood":
        """It moves in whole minutes of the clock, so it does not matter when it was last stored."""
        mood, last = self, int(now // MINUTE)
        for minute in range(max(self.minute, last - _FORGETS_MINUTES), last):
            mood = mood._after(minute * MINUTE, zone)
        return replace(mood, minute=max(self.minute, last))

    def _after(self, start: float, zone: tzinfo | None) -> "Mood":
        hour = datetime.fromtimestamp(start, zone).hour
        if start - self.worked_at < _WORKING_SECONDS:
            energy = -0.4
        elif hour >= 23 or hour < 6:
            energy = 0.9
        else:
            energy = _toward(self.energy, 60, 0.3) if hour < 9 else _toward(self.energy, 55, 0.2)
        alone = start - self.cared_at
        cooling = 0.1 if alone >= 8 * HOUR else 0.05 if alone >= 3 * HOUR else 0
        affection = -min(cooling, max(self.affection - _LOWEST_AFFECTION, 0))
        patience = -0.1 if self.streak else _toward(self.patience, 55, 0.1)
        return self.plus(energy, affection, patience)


def _toward(value: float, target: float, step: float) -> float:
    return max(-step, min(step, target - value))


def _in_range(value: float) -> float:
    return round(max(0, min(100, value)), 3)
