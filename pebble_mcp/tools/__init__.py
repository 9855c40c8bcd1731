"""The MCP surface. Importing this package registers every tool, in the order of the list.

Start-up pays for these imports, so a tool imports its library when it is called.
"""

import importlib

_TOPICS = "status store design vector project devloop flow audit account ring"

for _topic in _TOPICS.split():
    importlib.import_module(f"{__name__}.{_topic}")
