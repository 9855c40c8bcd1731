"""The English words and patterns for days and times."""

import re

_ONES = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ORDINALS = (
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth "
    "fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"
)
# A phrase is the sum of its words, so "a couple" is 2 and "a few" 3.
VALUES = (
    {word: value for value, word in enumerate(_ONES.split())}
    | {word: value * 10 for value, word in enumerate(_TENS.split(), 2)}
    | {word: value for value, word in enumerate(_ORDINALS.split(), 1)}
    | {"thirtieth": 30, "oh": 0, "a": 1, "an": 1, "couple": 1, "few": 2, "of": 0}
    | {"quarter": 15, "half": 30, "noon": 12, "midday": 12, "midnight": 24}
    | {"lunchtime": 12, "lunch": 12, "time": 0}
)
# Not the calendar module's names, which follow the machine's language.
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
PART_HOURS = {"morning": 9, "afternoon": 15, "evening": 18, "night": 20}


def _any_of(words: str) -> str:
    return f"(?:{'|'.join(sorted(words.split(), key=len, reverse=True))})"


_DIGIT_WORD = _any_of(" ".join(_ONES.split()[1:10]))
_SPELT = rf"(?:{_any_of(_TENS)}(?:[ -]{_DIGIT_WORD})?|{_any_of(_ONES)})\b"
NUMBER = rf"(?:\d{{1,2}}(?!\d)|{_SPELT})"
_NTH = rf"(?:\d{{1,2}}(?:st|nd|rd|th)|(?:twenty[ -]|thirty[ -])?{_any_of(_ORDINALS)}|thirtieth)\b"
WEEKDAY = _any_of(" ".join(WEEKDAYS))
_MONTH = _any_of(
    "january february march april june july august september sept october november december "
    + " ".join(MONTHS)
)
PART = _any_of(" ".join(PART_HOURS))
_UNIT = r"(?:sec(?:ond)?|min(?:ute)?|h(?:ou)?r|day|week|month|year)s?\b"
_AMOUNT = rf"(?:\d{{1,4}}(?:\.\d+)?|{_SPELT}|a couple(?: of)?|a few|an?)"
SPAN = (
    rf"(?P<part>half an|(?:a )?quarter of an)? ?(?P<amount>{_AMOUNT})?"
    rf"(?P<half> and a half)? ?(?P<unit>{_UNIT})(?P<more> and a half)?"
)
_ONE_SPAN = rf"(?:half an|(?:a )?quarter of an|{_AMOUNT}(?: and a half)?) ?{_UNIT}(?: and a half)?"
SPANS = rf"{_ONE_SPAN}(?:,? (?:and )?{_ONE_SPAN}){{0,3}}"
_ON = rf"(?:(?:on|by|for) )?(?:{WEEKDAY},? )?"
_YEAR = r"(?:,? (?P<year>20\d\d)\b)?"
_AT = r"(?:at|by|around|about|for)(?: around| about)?"
_HOUR = rf"(?P<hour>{NUMBER}|\d{{1,2}}(?=[0-5]\d(?!\d)))"
_MINUTE = rf"(?:[:. ]?(?P<minute>[0-5]\d(?!\d)|oh {_DIGIT_WORD}|{_SPELT}))"
_HALF_DAY = r"(?: ?(?P<half_day>[ap])\.? ?m\b\.?)"
_OCLOCK = r" o['’ ]?clock\b"
_JOINING = _any_of("to that about regarding and so for in at on this please when with if because")
_AFTER_CLOCK = rf"(?=$|[,;!?¦]|\.(?!\d)| (?:¦|{_JOINING}\b))"

# In each list the surest form comes first. A ¦ stands where words were taken out.
DATES = (
    rf"\b{_ON}(?P<year>\d{{4}})-(?P<month>\d\d)-(?P<day>\d\d)\b",
    rf"\b{_ON}(?:the )?(?P<day>{_NTH}) (?:of )?(?P<month>{_MONTH})\b{_YEAR}",
    rf"\b{_ON}(?P<month>{_MONTH})\.? (?:the )?"
    rf"(?P<day>{_NTH}|{NUMBER}(?!:|{_HALF_DAY}|{_OCLOCK})){_YEAR}",
    rf"\b{_ON}(?<![:.])(?P<day>{NUMBER}) (?:of )?(?P<month>{_MONTH})\b{_YEAR}",
    rf"\b(?:(?:on|by) (?:{WEEKDAY},? )?|{WEEKDAY},? )the (?P<day>{_NTH}){_AFTER_CLOCK}",
)
CLOCKS = (
    rf"\b(?:{_AT} )?(?:a )?(?P<offset>half|quarter|{NUMBER})(?: minutes)? (?P<way>past) "
    rf"(?P<hour>{NUMBER}|noon|midnight){_HALF_DAY}?",
    rf"\b(?:(?:{_AT} )?(?:a )?(?=quarter)|at )(?P<offset>quarter|five|ten|twenty(?:[ -]five)?)"
    rf"(?: minutes)? (?P<way>to) (?P<hour>{NUMBER}|noon|midnight){_HALF_DAY}?",
    rf"\b{_AT} {_HOUR}{_MINUTE}?(?:{_OCLOCK})?{_HALF_DAY}",
    rf"\b{_AT} {_HOUR}(?::(?P<minute>\d\d)(?::\d\d)?\b|{_OCLOCK})",
    rf"\b(?:{_AT} )?(?:12 |twelve )?(?P<hour>noon|midday|midnight|lunch ?time)\b",
    rf"(?:(?<=reminder )|(?<=alarm ))for {_HOUR}{_MINUTE}?{_AFTER_CLOCK}",
    rf"\b(?:at|by|around)(?: around| about)? {_HOUR}{_MINUTE}?{_AFTER_CLOCK}",
    rf"(?:^|(?<=¦ )|(?<=\bme ))at {_HOUR}{_MINUTE}?\b(?![:.]\d)",
    rf"\b(?<![:.])(?<!the ){_HOUR}{_MINUTE}?(?:{_OCLOCK})?{_HALF_DAY}",
    rf"\b(?<!:)(?<!the ){_HOUR}(?::(?P<minute>\d\d)(?::\d\d)?\b|{_OCLOCK})",
)
UNSUPPORTED = {
    rf"\b(?:every|each) (?:other )?(?:{_AMOUNT} )?(?:{_UNIT}|{WEEKDAY}|{PART}|weekday|weekend)"
    r"|\bon \w+days\b|\b(?:dai|week|month)ly (?:at|on)\b": "Repeating reminders are not supported.",
    rf"\b{_ONE_SPAN} (?:before|after|from) (?!now|i\b|we\b)"
    rf"|\b(?:week on|half {NUMBER})(?! ?{_UNIT})|\bafter next\b": "Say the day and time outright.",
    r"\bon \d{1,2}[/.]\d{1,2}\b": "Day and month could be either way round: say the month's name.",
    r"(?:\d|[ap]\.?m\.?|clock|noon) (?:utc|gmt|[ecmp][sd]t|ces?t|bst|eastern|pacific|central"
    r"|(?!(?:local|my|to|about|is|the|for|that)\b)"
    r"\w+(?: [a-z]+)?(?<!pebble) time)\b": "Say it in your own time zone.",
}
_UNKNOWN_TIME = (
    rf"\b(?:(?:on )?(?:mon|tues?|wed|thur?s?|fri)|on (?:sat|sun|christmas|easter)|in {_MONTH}"
    r"|(?:at )?(?:the )?(?:end|start|middle) of (?:the )?(?:week|month|year)|next year"
    r"|(?:at|after|before) (?:breakfast|lunch|dinner|work|bedtime))\b"
)
# More of a time, left over right beside what was understood of it.
HALF_UNDERSTOOD = rf"{_UNKNOWN_TIME},? ¦|¦,? (?:{_UNKNOWN_TIME}|on {WEEKDAY}|\d+{_AFTER_CLOCK})"
LEAD_IN = (
    r"^(?:please |hey |ok |can you |could you )*(?:remind me|(?:set|add|create) (?:a |an )?"
    r"(?:reminder|alarm)|reminder|schedule|remember|don['’]t forget)?\b[ ,:]*"
    r"(?:(?:to|about|that|of|for)\b)?"
)
# "Friday's call" and "the Friday train" name a thing, not a day.
_NO_ARTICLE = "".join(rf"(?<!\b{word} )" for word in ("the", "a", "my", "our", "your", "last"))
_BARE_DATES = (re.sub(r"\(\?P<\w+>", "(?:", pattern) for pattern in DATES)
DAY = (
    rf"(?:{'|'.join(_BARE_DATES)}|\b(?:(?:the )?day after tomorrow|tomorrow|today|tonight"
    rf"|this (?:{PART}|weekend)|next (?:week|month)|in {SPANS}|{SPANS} from now"
    rf"|{_NO_ARTICLE}(?:(?:next|this) )?{WEEKDAY})\b(?!['’]s))"
)
"""Words that fix the day."""
SUBJECT_START = rf", | (?=(?:about|that|of|to(?! (?:{NUMBER}|noon|midnight)))\b)"
"""Where "remind me on Friday" may end and "to book the table" begin."""
