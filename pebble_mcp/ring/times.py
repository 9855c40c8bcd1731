"""Finding the time in a spoken English sentence, and saying a time back."""

import calendar
import re
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo

from pebble_mcp.errors import InputError
from pebble_mcp.ring.time_words import (
    CLOCKS,
    DATES,
    DAY,
    HALF_UNDERSTOOD,
    LEAD_IN,
    MONTHS,
    PART,
    PART_HOURS,
    SPAN,
    SPANS,
    SUBJECT_START,
    UNSUPPORTED,
    VALUES,
    WEEKDAY,
    WEEKDAYS,
)

_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600}
_USUAL_HOUR = 9
_MAX_OPENING = 120
_ANY_DAY = datetime(2000, 1, 1)
_FLAGS = re.IGNORECASE | re.ASCII
_TWO_DAYS = "I heard two days, and am unsure which is meant. Say the reminder's first."
_MAX_CHARACTERS = 2000


class UnclearTime(InputError):
    def __init__(self, why: str) -> None:
        super().__init__("I did not understand the time.", why, 'Say "tomorrow at 9" or the like.')


@dataclass(frozen=True)
class When:
    at: float
    what: str
    """The sentence without its time and its "remind me to"."""


class _Sentence:
    """Text from which the parts of a time are taken out one by one."""

    def __init__(self, text: str) -> None:
        self.text = " ".join(text[:_MAX_CHARACTERS].replace("¦", " ").split())
        self.named_weekday = ""
        """The weekday that was said with a date, and must agree with it."""

    def take(self, *patterns: str) -> dict[str, str] | None:
        for pattern in patterns:
            if found := re.search(pattern, self.text, _FLAGS):
                self.text = f"{self.text[: found.start()]}¦{self.text[found.end() :]}"
                parts = {"all": found[0], **found.groupdict()}
                return {key: text.lower() for key, text in parts.items() if text}
        return None

    @property
    def rest(self) -> str:
        text = " ".join(re.sub(r",? ?¦,?", " ", self.text).split())
        return re.sub(LEAD_IN, "", text, count=1, flags=re.IGNORECASE).strip(" ,.:;!")


def understand(text: str, now: float, zone: tzinfo | None) -> When:
    """The future moment that `text` names. A `zone` of None is the machine's own."""
    start = datetime.fromtimestamp(now, zone)
    sentence, about = _split(text)
    for pattern, why in UNSUPPORTED.items():
        if _has(pattern, sentence.text):
            raise UnclearTime(why)
    moments = _valid_moments(sentence, start)
    if _has(HALF_UNDERSTOOD, sentence.text):
        raise UnclearTime("Say the day and time outright.")
    moment = next((it for it in moments if it.timestamp() > now), None)
    if moment is None:
        raise UnclearTime("That time has passed." if moments else "I heard no day or time.")
    for other in re.finditer(DAY, f"{sentence.text} ¦ {sentence.named_weekday}", _FLAGS):
        days = _valid_moments(_Sentence(f"{other[0]} at noon"), start)
        # Midnight and the small hours belong to the day before them too.
        meant = {moment.date(), (moment - timedelta(hours=5)).date()}
        weekday = other[0].lower() in (WEEKDAYS[day.weekday()] for day in meant)
        if not (weekday or (days and days[0].date() in meant)):
            raise UnclearTime(_TWO_DAYS)
    return When(moment.timestamp(), about or sentence.rest)


def subject(text: str) -> str:
    """What a reminder is about, whenever it was said."""
    try:
        sentence, about = _split(text)
        _valid_moments(sentence, _ANY_DAY)
    except UnclearTime:
        return text
    return about or sentence.rest or text


def _has(pattern: str, text: str) -> bool:
    return bool(re.search(pattern, text, _FLAGS))


def _has_clock(text: str) -> bool:
    return _Sentence(text).take(*CLOCKS) is not None


def _split(text: str) -> tuple[_Sentence, str]:
    """The words that hold the reminder's time, and its subject if that has a time of its own.

    In "remind me on Friday to book the table for tomorrow", only the opening counts.
    """
    whole = _Sentence(text)
    ends = [
        found.start() for found in re.finditer(SUBJECT_START, whole.text[:_MAX_OPENING], _FLAGS)
    ]
    for end in reversed(ends):
        opening, tail = whole.text[:end], whole.text[end:]
        if not _is_only_a_time(opening):
            continue
        if not _has(DAY, opening):
            if _has(rf"(?:^ that .*|\bfor ){DAY}", tail):
                raise UnclearTime("I am unsure on which day to remind you. Say that day first.")
            break
        if not _has_clock(opening):
            if not _has(DAY, tail):
                break
            _valid_moments(parts := _Sentence(tail), _ANY_DAY)
            if _has_clock(tail) and _has(r"¦.*\w.*¦", parts.text):
                raise UnclearTime(_TWO_DAYS)
        elif not (_has(DAY, tail) or _has_clock(tail)):
            break
        return _Sentence(opening), _Sentence(tail.lstrip(", ")).rest
    return whole, ""


def _is_only_a_time(text: str) -> bool:
    sentence = _Sentence(text)
    return bool(_valid_moments(sentence, _ANY_DAY)) and not sentence.rest


def _valid_moments(sentence: _Sentence, now: datetime) -> list[datetime]:
    try:
        moments = _moments(sentence, now)
        for moment in moments:
            moment.timestamp()
    except (ValueError, OverflowError, OSError):
        raise UnclearTime("There is no such day or hour.") from None
    return moments


def spoken(moment: float, now: float, zone: tzinfo | None) -> str:
    """Such as `tomorrow at 09:00` or `on Mon 8 Mar at 17:30`."""
    then, today = datetime.fromtimestamp(moment, zone), datetime.fromtimestamp(now, zone).date()
    named = f"{WEEKDAYS[then.weekday()][:3]} {then.day} {MONTHS[then.month - 1]}".title()
    named = f"on {named}" if then.year == today.year else f"on {named} {then.year}"
    near = {-1: "yesterday", 0: "today", 1: "tomorrow"}
    return f"{near.get((then.date() - today).days, named)} at {then:%H:%M}"


def _moments(sentence: _Sentence, now: datetime) -> list[datetime]:
    """The moments that the sentence may mean, the likeliest first."""
    iso = r"\b(?:(?:at|on|for) )?(?P<iso>\d{4}-\d\d-\d\dT\d\d:\d\d(?::[\d.]+)?(?:Z|[+-][\d:]+)?)"
    if found := sentence.take(iso):
        exact = datetime.fromisoformat(found["iso"].rstrip(".").upper())
        return [exact if exact.tzinfo else exact.replace(tzinfo=now.tzinfo)]
    days: list[date] = []
    if found := sentence.take(
        rf"\b(?:in )?(?P<spans>{SPANS}) from now\b",
        rf"\bin (?:about |around )?(?P<spans>{SPANS})(?:['’]? time\b)?",
    ):
        later, by_days = _after(found["spans"], now)
        if not by_days:
            return [later]
        days = [later.date()]
    part = (sentence.take(r"\b(?:later )?to(?P<part>night)\b") or {}).get("part")
    days = days or ([now.date()] if part else _days(sentence, now.date()))
    clock = sentence.take(*CLOCKS)
    beside = rf"(?:(?<=¦ )|\bin the (?={PART} ¦)|(?<=¦ )in the |(?<=¦ )at )(?P<part>{PART})\b"
    if found := sentence.take(rf"\b(?P<today>this) (?P<part>{PART})\b", beside):
        part, days = found["part"], days or ([now.date()] if "today" in found else [])
    elif not (days or clock or part):
        part = (sentence.take(rf"\bin the (?P<part>{PART})\b") or {}).get("part")
    if not (days or clock or part):
        return []
    if clock:
        minutes = _minutes(clock, part, only_today=days in ([], [now.date()]))
    else:
        usual = PART_HOURS["evening"] if days == [now.date()] else _USUAL_HOUR
        minutes = [60 * PART_HOURS.get(part or "", usual)]
    # When the clocks go back an hour comes twice, and its second pass may still be ahead.
    return [
        (datetime.combine(day, time(), now.tzinfo) + timedelta(minutes=minute)).replace(fold=fold)
        for day in days or [now.date(), now.date() + timedelta(1)]
        for minute in minutes
        for fold in (0, 1)
    ]


def _after(spans: str, now: datetime) -> tuple[datetime, bool]:
    """The moment, and whether it was given in whole days, which leaves the hour open."""
    seconds = days = months = 0.0
    for span in re.finditer(SPAN, spans):
        amount = {"half an": 0.5, None: 0.0}.get(span["part"], 0.25) or _value(span["amount"])
        amount += 0.5 if span["half"] or span["more"] else 0
        unit = span["unit"].rstrip("s")
        if unit in ("month", "year"):
            months += amount * (12 if unit == "year" else 1)
        elif unit in ("day", "week"):
            days += amount * (7 if unit == "week" else 1)
        else:
            seconds += amount * _UNIT_SECONDS[unit[0]]
    later = now
    # Even adding nothing would forget which of a repeated hour's two passes this is.
    if days or months:
        later = _add_months(now, int(months)) + timedelta(days + months % 1 * 30)
    # Hours are real ones, also on the night that the clocks change.
    exact = datetime.fromtimestamp(later.timestamp() + seconds, now.tzinfo)
    return exact, bool(days or months) and not seconds and days.is_integer()


def _add_months(start: datetime, months: int) -> datetime:
    year, month = divmod(start.year * 12 + start.month - 1 + months, 12)
    last = calendar.monthrange(year, month + 1)[1]
    return start.replace(year, month + 1, min(start.day, last))


def _days(sentence: _Sentence, today: date) -> list[date]:
    if sentence.take(r"\b(?:the )?day after tomorrow\b") is not None:
        return [today + timedelta(2)]
    if found := sentence.take(r"\b(?:(?:by|for|later) )?(?P<word>tomorrow|today)\b(?!['’]s)"):
        return [today + timedelta(found["word"] == "tomorrow")]
    if found := sentence.take(*DATES):
        sentence.named_weekday = "".join(re.findall(WEEKDAY, found["all"]))
        return _dates(found, today)
    next_week = sentence.take(r"\b(?:of )?next week\b") is not None
    weekday = rf"(?P<weekday>{WEEKDAY})\b(?!['’]s)"
    found = sentence.take(
        rf"\b(?:(?:on|by|for) )?(?P<which>next|this|last) {weekday}",
        rf"\b(?:on|by|for) {weekday}",
        rf"\b{weekday}",
        r"\b(?:this|at the|on the|over the) (?P<weekday>weekend)\b",
    )
    if not (found or next_week):
        if sentence.take(r"\bnext month\b") is not None:
            return [(today.replace(day=1) + timedelta(31)).replace(day=1)]
        return [] if sentence.take(r"\byesterday\b") is None else [today - timedelta(1)]
    name = (found or {}).get("weekday", "monday").replace("weekend", "saturday")
    ahead = WEEKDAYS.index(name) - today.weekday()
    if next_week:
        return [today + timedelta(ahead + 7)]
    which = (found or {}).get("which", "")
    offsets = {"next": [ahead % 7 or 7], "last": [ahead % 7 - 7]}.get(which)
    return [today + timedelta(days) for days in offsets or (ahead % 7, ahead % 7 + 7)]


def _dates(found: dict[str, str], today: date) -> list[date]:
    day, name = int(_value(found["day"])), found.get("month", "")
    if name:
        month = int(name) if name.isdigit() else MONTHS.index(name[:3]) + 1
        years = [int(found["year"])] if "year" in found else range(today.year, today.year + 5)
        months = [(year, month) for year in years]
    else:
        first = today.year * 12 + today.month - 1
        months = [(count // 12, count % 12 + 1) for count in range(first, first + 3)]
    real = [pair for pair in months if day <= calendar.monthrange(*pair)[1]]
    return [date(*pair, day) for pair in real or months]


def _minutes(clock: dict[str, str], part: str | None, only_today: bool) -> list[int]:
    """Minutes after the day's start. Over 1440 is the night that follows it."""
    hour, minute = int(_value(clock["hour"])), int(_value(clock.get("minute", "0")))
    if hour > 24 or minute > 59 or (clock.get("half_day") == "a" and hour > 12):
        raise ValueError(clock)
    minute += int(_value(clock.get("offset", "0"))) * (-1 if clock.get("way") == "to" else 1)
    if hour > 12 or clock["hour"].startswith(("0", "noon", "midday")):
        hours = [hour + (12 if clock.get("half_day") == "p" and hour < 12 else 0)]
    elif part == "night" and clock.get("half_day") != "p" and hour % 12 < 5:
        hours = [hour % 12 + 24]
    elif half_day := clock.get("half_day") or (part and ("a" if part == "morning" else "p")):
        hours = [hour % 12 + (12 if half_day == "p" else 0)]
    elif hour % 12 < 7:
        # Nobody means the small hours without saying so.
        hours = [hour % 12 + 12]
    else:
        hours = [hour, hour + 12] if only_today else [hour]
    return [each * 60 + minute for each in hours]


def _value(words: str) -> float:
    if digits := re.match(r"[\d.]+", words):
        return float(digits[0])
    return sum(VALUES[word] for word in re.split("[ -]", words))
