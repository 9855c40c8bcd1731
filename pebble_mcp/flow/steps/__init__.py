"""The steps, by topic. Importing this package fills the table, in the guide's order."""

import importlib

_TOPICS = "basics input structure state time checks phone network settings inside inspection audit"

for _topic in _TOPICS.split():
    importlib.import_module(f"{__name__}.{_topic}")
