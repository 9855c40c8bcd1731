"""What the companion keeps in words: facts, confessed bugs and its diary."""

from dataclasses import replace

from pebble_mcp.companion.mood import MINUTE
from pebble_mcp.companion.store import Moment
from pebble_mcp.companion.views import View
from pebble_mcp.errors import InputError, NotFoundError

_QUESTIONS = (
    "What did you expect to happen, and what happened instead?",
    "What is the last thing that you know for certain was still right?",
    "What changed between the last time it worked and now?",
    "What is the smallest case that still goes wrong?",
    "Which of your assumptions have you not checked yet?",
)
_ABOUT_HYPOTHESIS = "If that guess were wrong, what would you see that you have not looked for?"
_HARD_SECONDS = 20 * MINUTE


def remember(moment: Moment, category: str, fact: str, confidence: float) -> View:
    """The same fact again closes a quarter of the gap to certainty."""
    row = moment.database.execute(
        "INSERT INTO memories (category, fact, folded, confidence, at) VALUES (?, ?, ?, ?, ?) "
        "ON CONFLICT (category, folded) DO UPDATE SET at = excluded.at, "
        "confidence = round(max(excluded.confidence, confidence + (1 - confidence) / 4), 3) "
        "RETURNING category, fact, confidence",
        (category.casefold(), fact, _folded(fact), confidence, moment.now),
    ).fetchall()[0]
    return dict(row)


def recall(moment: Moment, query: str, category: str, limit: int) -> list[View]:
    """Facts that hold every word, the surest first."""
    words = _folded(query).split()
    rows = moment.database.execute(
        "SELECT category, fact, confidence FROM memories WHERE ? IN ('', category) "
        + "AND instr(folded, ?) " * len(words)
        + "ORDER BY confidence DESC, at DESC LIMIT ?",
        (category.casefold(), *words, limit),
    )
    return [dict(row) for row in rows]


def confess(moment: Moment, problem: str, hypothesis: str, status: str, number: int | None) -> View:
    """Open a confession, or go on with one. The answer is one question, and never a fix."""
    database, pet = moment.database, moment.pet
    if number is None:
        if not problem:
            why = "The duck cannot ask about a bug that it has not heard of."
            raise InputError("Nothing was confessed.", why, "Give problem_description.")
        row = (problem, pet.mood.label(moment.now), moment.now)
        opening = "INSERT INTO confessions VALUES (NULL, ?, '', 'open', 0, ?, ?)"
        number, status = database.execute(opening, row).lastrowid, status or "open"
    bug = database.execute("SELECT * FROM confessions WHERE id = ?", (number,)).fetchone()
    if not bug:
        why = "An id comes from an earlier companion_confess_bug."
        raise NotFoundError(f"There is no confession {number}.", why, "Leave it out to open one.")
    if bug["status"] in ("resolved", "abandoned"):
        why = "A closed confession stays closed."
        raise InputError(f"Confession {number} is {bug['status']}.", why, "Open a new one.")
    status, asked, question = status or "thinking", bug["questions"], None
    if status in ("open", "thinking"):
        is_new_guess = hypothesis and hypothesis != bug["hypothesis"]
        question = _ABOUT_HYPOTHESIS if is_new_guess else _QUESTIONS[asked % len(_QUESTIONS)]
        pet.say(moment.now, question, "question")
    elif status == "resolved":
        took_long = asked >= 2 or moment.now - bug["at"] >= _HARD_SECONDS
        if took_long or bug["mood"] in ("worried", "sleepy"):
            pet.count("hard_bugs")
        pet.mood = replace(pet.mood.plus(patience=8), streak=0)
        pet.say(moment.now, "You found it yourself. I only nodded.", "cheer")
    database.execute(
        "UPDATE confessions SET (problem, hypothesis, status, questions) = (?,?,?,?) WHERE id = ?",
        (
            problem or bug["problem"],
            hypothesis or bug["hypothesis"],
            status,
            asked + bool(question),
            number,
        ),
    )
    return {"confession_id": number, "status": status, "question": question}


def open_confessions(moment: Moment) -> list[View]:
    rows = moment.database.execute(
        "SELECT id, problem, hypothesis FROM confessions WHERE status IN ('open', 'thinking') "
        "ORDER BY id DESC LIMIT 3"
    )
    return [dict(row) for row in rows]


def write_diary(moment: Moment, entry: str, tag: str) -> None:
    row = (entry, moment.pet.mood.label(moment.now), tag, moment.now)
    moment.database.execute("INSERT INTO diary VALUES (NULL, ?, ?, ?, ?)", row)


def _folded(text: str) -> str:
    return " ".join(text.casefold().split()).rstrip(".!")
