"""A large invented store that is as hard to search as a real one, and typos for its titles.

Its proportions follow the 9,970 listings of Pebble's own store in 2018: titles of about 13
characters, a few words in very many of them, about one in twenty a repeat of another,
descriptions of about 300 characters, and hearts that fall off steeply.
"""

import itertools
import random
import string

from tests.fakes.store_apps import App

_COMMON = """
    time watch simple clock face weather pebble watchface digital analog binary timer text big
    minimal fuzzy day color black star date classic battery pixel retro circle remote calendar
    modern world bus lines night moon square word white dots game counter bold hour round alarm
    space tracker sun tide train step slide ring bar light dark tiny clean smart daily home
"""
_SYLLABLES = """
    ba be bi bo ca co da de di do fa fi ga go ha ka ki ko la le li lo lu ma me mi mo na ne ni no
    pa pe po ra re ri ro sa se si so ta te ti to va vi za an ar en er in on or st ck x s n r l t
"""
_ENDINGS = ["", " 2", " II", " Pro", " v2", "+", " (Black)", " für Café", " 时钟", "!"]


class Inventor:
    """The same number always gives the same app, so a store of any size needs no memory."""

    def __init__(self):
        chance, syllables = random.Random(1), _SYLLABLES.split()
        rare = ("".join(chance.choices(syllables, k=chance.randint(2, 5))) for _ in range(40_000))
        self._words = list(dict.fromkeys([*_COMMON.split(), *rare]))
        ranks = range(len(self._words))
        self._weights = list(itertools.accumulate(1 / (rank + 3) for rank in ranks))

    def app(self, number):
        chance = random.Random(number)
        names = self._some(chance, chance.choice([1, 1, 2, 2, 2, 3, 3]))
        # Most people who want a name of one word look for one that is not taken.
        if len(names) == 1 and chance.random() < 0.7:
            names = [chance.choice(self._words)]
        title = chance.choice([" ", " ", " ", ""]).join(word.title() for word in names)
        developer = random.Random(-1 - chance.randrange(number // 3 + 1))
        return App(
            title + chance.choices(_ENDINGS, [100] + [1] * 9)[0],
            id=f"{number:024x}",
            hearts=int(chance.paretovariate(0.7) * 2) % 50_000,
            type="watchapp" if number % 10 < 3 else "watchface",
            author=" ".join(developer.choices(self._words, k=2)).title(),
            description=" ".join(self._some(chance, min(int(chance.expovariate(1 / 42)), 250))),
        )

    def _some(self, chance, count):
        return chance.choices(self._words, cum_weights=self._weights, k=count)


def mistyped(title, chance):
    """With one character added, dropped or wrong, or two swapped, anywhere in it."""
    while True:
        at, letter = chance.randrange(len(title)), chance.choice(string.ascii_lowercase)
        head, tail = title[:at], title[at:]
        typos = [letter + tail, tail[1:], letter + tail[1:], tail[1:2] + tail[0] + tail[2:]]
        typo = head + chance.choice(typos)
        if typo.strip().lower() not in (title.strip().lower(), ""):
            return typo
