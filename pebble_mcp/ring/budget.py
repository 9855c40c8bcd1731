"""The model's daily budget of tokens, kept in the journal's file so that servers share it."""

from dataclasses import dataclass
from datetime import datetime

from pebble_mcp.errors import LimitError
from pebble_mcp.ring.journal import Journal


@dataclass(frozen=True)
class Spending:
    day: str
    tokens: int = 0
    calls: int = 0


class Budget:
    def __init__(self, journal: Journal, daily_tokens: int) -> None:
        self._journal = journal
        self.daily_tokens = daily_tokens

    def today(self) -> Spending:
        day = self._day()
        with self._journal.open() as database:
            row = database.execute("SELECT * FROM spending WHERE day = ?", (day,)).fetchone()
        return Spending(*row) if row else Spending(day)

    def reserve(self, tokens: int) -> Spending:
        """Spend before the call, so that calls at the same time cannot overdraw together."""
        day = self._day()
        with self._journal.open(create=True) as database:
            database.execute("INSERT OR IGNORE INTO spending VALUES (?, 0, 0)", (day,))
            reserved = database.execute(
                "UPDATE spending SET tokens = tokens + ?1, calls = calls + 1 "
                "WHERE day = ?2 AND tokens + ?1 <= ?3",
                (tokens, day, self.daily_tokens),
            ).rowcount
        if not reserved:
            raise LimitError(
                "Today's budget for the model is spent.",
                f"It is {self.daily_tokens:,} tokens, and this call could take {tokens:,}.",
                "Ask tomorrow, or raise model_daily_tokens.",
            )
        return Spending(day, tokens, 1)

    def settle(self, reserved: Spending, used: int) -> None:
        with self._journal.open() as database:
            change = (used - reserved.tokens, reserved.day)
            database.execute("UPDATE spending SET tokens = tokens + ? WHERE day = ?", change)

    def _day(self) -> str:
        return datetime.now(self._journal.zone).date().isoformat()
