"""Finding an app's bugs with no test written.

Scenarios gather samples once, rules are pure functions of those, and what a rule suspects becomes
a finding only when its flow has failed in a replay.
"""

RULES = (
    "crash",
    "leak",
    "heap",
    "stack",
    "layout",
    "contrast",
    "energy",
    "vibration",
    "network",
    "settings",
    "storage",
    "javascript",
    "manifest",
)
SOURCE_RULES = ("javascript", "manifest")
"""These need no emulator."""
