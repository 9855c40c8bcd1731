from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pebble_mcp.ring import times

BERLIN = ZoneInfo("Europe/Berlin")
# A Wednesday. The clocks go forward on Sunday the 29th.
NOW = datetime(2026, 3, 25, 10, 15, tzinfo=BERLIN).timestamp()

CASES = """
Remind me to call Ada tomorrow at 9.              | 03-26 09:00 | call Ada
remind me tomorrow at 5 to call Ada               | 03-26 17:00 | call Ada
Tomorrow, at 5:30 p.m., check the build           | 03-26 17:30 | check the build
remind me at 5 call mum                           | 03-25 17:00 | call mum
tea at 9                                          | 03-25 21:00 | tea
tea at 11                                         | 03-25 11:00 | tea
tea at 9 AM                                       | 03-26 09:00 | tea
tea at 09:00                                      | 03-26 09:00 | tea
tea 17:45                                         | 03-25 17:45 | tea
tea at 5.30                                       | 03-25 17:30 | tea
tea at 530 pm                                     | 03-25 17:30 | tea
tea at 1730                                       | 03-25 17:30 | tea
tea at five thirty                                | 03-25 17:30 | tea
tea at seven oh five pm                           | 03-25 19:05 | tea
tea at eight forty-five tomorrow                  | 03-26 08:45 | tea
tea at half past four                             | 03-25 16:30 | tea
tea at quarter to six                             | 03-25 17:45 | tea
tea at ten past 3                                 | 03-25 15:10 | tea
tea at 3 o'clock                                  | 03-25 15:00 | tea
tea at noon                                       | 03-25 12:00 | tea
tea at 12                                         | 03-25 12:00 | tea
tea at 12:30 am                                   | 03-26 00:30 | tea
tea at midnight                                   | 03-26 00:00 | tea
tea on Friday at midnight                         | 03-28 00:00 | tea
tea tonight                                       | 03-25 20:00 | tea
tea tonight at 11                                 | 03-25 23:00 | tea
tea tonight at 1                                  | 03-26 01:00 | tea
tea this afternoon                                | 03-25 15:00 | tea
tea today                                         | 03-25 18:00 | tea
tea tomorrow morning                              | 03-26 09:00 | tea
tea tomorrow evening at 7                         | 03-26 19:00 | tea
tea at 6 in the morning                           | 03-26 06:00 | tea
tea in the morning                                | 03-26 09:00 | tea
tea the day after tomorrow                        | 03-27 09:00 | tea
tea in 20 minutes                                 | 03-25 10:35 | tea
in twenty five minutes, tea                       | 03-25 10:40 | tea
tea in half an hour                               | 03-25 10:45 | tea
tea in a quarter of an hour                       | 03-25 10:30 | tea
tea in an hour and a half                         | 03-25 11:45 | tea
tea in two and a half hours                       | 03-25 12:45 | tea
tea in 1 hour and 10 minutes                      | 03-25 11:25 | tea
tea in a couple of hours                          | 03-25 12:15 | tea
tea 10 mins from now                              | 03-25 10:25 | tea
tea in 3 days at 4                                | 03-28 16:00 | tea
tea in a week                                     | 04-01 09:00 | tea
tea in two months                                 | 05-25 09:00 | tea
tea in 100 hours                                  | 03-29 15:15 | tea
tea on Sunday at 2:30 am                          | 03-29 03:30 | tea
tea on Monday at 9                                | 03-30 09:00 | tea
tea Wednesday at 4                                | 03-25 16:00 | tea
tea Wednesday at 8 am                             | 04-01 08:00 | tea
tea next Wednesday at 4                           | 04-01 16:00 | tea
tea Friday next week                              | 04-03 09:00 | tea
tea next week                                     | 03-30 09:00 | tea
tea this weekend                                  | 03-28 09:00 | tea
tea on April 3rd at 2 pm                          | 04-03 14:00 | tea
tea on the third of April                         | 04-03 09:00 | tea
tea on 3 April at 10                              | 04-03 10:00 | tea
tea on Friday, April twenty-fourth                | 04-24 09:00 | tea
tea on the 2nd                                    | 04-02 09:00 | tea
tea on 2026-04-03 at 14:00                        | 04-03 14:00 | tea
tea at 2026-04-03T12:00:00Z                       | 04-03 14:00 | tea
look at 3 bugs tomorrow                           | 03-26 09:00 | look at 3 bugs
book the Friday train tomorrow                    | 03-26 09:00 | book the Friday train
book the 5 pm train tomorrow at 9                 | 03-26 09:00 | book the 5 pm train
fix the morning screen tomorrow at 4              | 03-26 16:00 | fix the morning screen
I may test on the second watch on Friday          | 03-27 09:00 | I may test on the second watch
remind me at 5 to 10x the hearts                  | 03-25 17:00 | 10x the hearts
remind me at ten to call Ada                      | 03-25 22:00 | call Ada
remind me in 5 minutes to check the 12 hour clock | 03-25 10:20 | check the 12 hour clock
remind me in 2 days before I forget               | 03-27 09:00 | before I forget
remind me at 3pm about Pebble Time                | 03-25 15:00 | Pebble Time
fix the 12:00 bug tomorrow                        | 03-26 09:00 | fix the 12:00 bug
set a reminder for 6 tomorrow to rest             | 03-26 18:00 | rest
call Ada at 4 regarding fonts                     | 03-25 16:00 | call Ada regarding fonts
tea tomorrow at lunchtime                         | 03-26 12:00 | tea
total the hearts at 4                             | 03-25 16:00 | total the hearts
"""
TWO_DAYS = """
Remind me on Friday to book the table for tomorrow | 03-27 09:00 | book the table for tomorrow
remind me tomorrow to book the table for Friday at 8 | 03-26 09:00 | book the table for Friday at 8
remind me on Friday at 4 about the party on April 3rd | 03-27 16:00 | the party on April 3rd
On Friday, book the table for today | 03-27 09:00 | book the table for today
on Monday remind me that rent is due in 3 days | 03-30 09:00 | rent is due in 3 days
remind me tonight to pack for tomorrow | 03-25 20:00 | pack for tomorrow
remind me next week to plan Friday | 03-30 09:00 | plan Friday
remind me in 2 hours to book the table for tomorrow | 03-25 12:15 | book the table for tomorrow
remind me tomorrow at 9 to book the table for 8 pm | 03-26 09:00 | book the table for 8 pm
remind me tomorrow at ten to five to plan Friday | 03-26 16:50 | plan Friday
remind me tomorrow to call Ada at 5 | 03-26 17:00 | call Ada
remind me at 9 to call Ada tomorrow | 03-26 09:00 | call Ada
prepare Friday's talk tomorrow | 03-26 09:00 | prepare Friday's talk
"""


@pytest.mark.parametrize(
    "case",
    [*CASES.strip().splitlines(), *TWO_DAYS.strip().splitlines()],
    ids=lambda it: it.split("|")[0].strip(),
)
def test_a_spoken_time_is_understood(case):
    text, moment, what = map(str.strip, case.split("|"))
    when = times.understand(text, NOW, BERLIN)
    assert f"{datetime.fromtimestamp(when.at, BERLIN):%Y-%m-%d %H:%M}" == f"2026-{moment}"
    assert when.what == what == times.subject(text)


@pytest.mark.parametrize("fold", [0, 1])
@pytest.mark.parametrize(("span", "seconds"), [("20 minutes", 1200), ("2 hours", 7200)])
def test_a_span_is_real_time_in_the_hour_that_comes_twice(fold, span, seconds):
    now = datetime(2026, 10, 25, 2, 30, fold=fold, tzinfo=BERLIN).timestamp()
    assert times.understand(f"tea in {span}", now, BERLIN).at == now + seconds


@pytest.mark.parametrize(("minute", "fold", "ahead"), [(30, 0, 15), (50, 0, 55), (30, 1, 15)])
def test_a_clock_time_that_comes_twice_is_its_next_coming(minute, fold, ahead):
    now = datetime(2026, 10, 25, 2, minute, fold=fold, tzinfo=BERLIN).timestamp()
    assert times.understand("tea at 2:45 am", now, BERLIN).at == now + ahead * 60


def test_a_date_that_has_passed_this_year_is_next_years():
    assert times.spoken(times.understand("Jan 5", NOW, BERLIN).at, NOW, BERLIN) == (
        "on Tue 5 Jan 2027 at 09:00"
    )


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("buy milk", "no day or time"),
        ("look at 3 bugs", "no day or time"),
        ("tea today at 8 am", "has passed"),
        ("tea yesterday", "has passed"),
        ("tea last Friday", "has passed"),
        ("tea on February 30th", "no such day"),
        ("tea tomorrow at 25:00", "no such day or hour"),
        ("tea every Monday at 9", "Repeating"),
        ("tea on Mondays", "Repeating"),
        ("tea daily at 9", "Repeating"),
        ("tea on 3/4 at 9", "either way round"),
        ("tea at 3 pm PST", "own time zone"),
        ("tea at 3 pm New York time", "own time zone"),
        ("tea two days before Friday", "outright"),
        ("tea a week from tomorrow", "outright"),
        ("tea tomorrow at half five", "outright"),
        ("tea Fri at 4", "outright"),
        ("tea in March at 4", "outright"),
        ("tea in 1 hour 30", "outright"),
        ("tea tomorrow after dinner", "outright"),
        ("tea in two weeks on Friday", "outright"),
        ("tea at the end of the month at 9", "outright"),
        ("remind me to book the table for tomorrow on Friday", "outright"),
        ("remind me to book the table for Friday tomorrow", "two days"),
        ("on Friday book the table for tomorrow", "two days"),
        ("book the table for April 3rd today", "two days"),
        ("pack for tomorrow tonight", "two days"),
        ("tea on Monday or Tuesday", "two days"),
        ("tea tomorrow, Friday", "two days"),
        ("tea on Monday, April 3rd", "two days"),
        ("remind me tomorrow to call Ada at 5 about Friday", "two days"),
        ("remind me at 5 to book the table for tomorrow", "which day"),
    ],
)
def test_a_doubtful_time_is_refused_and_not_guessed(text, why):
    with pytest.raises(times.UnclearTime, match=why):
        times.understand(text, NOW, BERLIN)


WORDS = (
    "at in on the of a an and half quarter past to oh next last this tomorrow tonight Friday May "
    "feb 0 5 12 24 29th 31 60 9999 1.5 5:30 99:99 twenty five first pm a.m. noon midnight night "
    "morning hour days years couple few from now 2026-13-01 2026-04-03T25:00 ٣ İ ſecond ¦ , me"
)


@given(st.lists(st.sampled_from(WORDS.split()), max_size=8).map(" ".join) | st.text())
def test_any_words_give_a_future_time_or_a_reason(text):
    try:
        at = times.understand(text, NOW, BERLIN).at
    except times.UnclearTime as error:
        assert error.why
    else:
        assert at > NOW
        assert " at " in times.spoken(at, NOW, BERLIN)
    assert len(times.subject(text)) <= len(text)
