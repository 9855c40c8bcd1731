"""The steps, by topic. Importing this package fills the table, in the guide's order."""

import importlib

for _topic in ("basics", "input", "structure", "state", "phone", "checks", "inside", "inspection"):
    importlib.import_module(f"{__name__}.{_topic}")
