"""The guide to the flow language, made from the table of steps."""

import pebble_mcp.flow.steps  # noqa: F401 - fills the table
from pebble_mcp.flow.steps.checks import DEADLINE_SECONDS
from pebble_mcp.flow.table import STEPS

_GUIDE = """\
# Flows

A flow drives a watch app and checks it. `flow_run` and `pebble-mcp test` run a flow as a test;
`emu_input(steps=…)` runs the same steps on the watch as it is.

```
# SAFETY RULES (live-write hazards — DO NOT TRIGGER):
# - Select on the last row sends the order.

platforms emery gabbro flint
app ../my-face
time 2026-03-08T10:09
message TEMPERATURE=21 CONDITIONS="Light rain"
expect text "21°" within 2
expect shot morning
```

One step a line, in any letter case. `#` starts a comment, outside quotes. Paths start beside the
flow's file, or at the server's root. The comment block headed SAFETY RULES lists what must never be
pressed in this app; it is shown to whoever validates or runs the flow, and is not enforced.

{reference}
"""

_RULES = """\
- A step that acts, such as `press` or `message`, waits until the screen is still, so `wait` is
  rarely needed.
- An `expect` keeps trying for {deadline:g} s. End it with `within SECONDS` for another deadline.
- A crash, a hang or an uncaught JavaScript error of the app fails the flow, with no `expect`; a
  rejected promise that the code discards may not. An app that exits before it has had any input
  fails it too; if it is meant to, end with `expect log`.
- At its start and end, a flow undoes what steps have set, in `emu_input` too: the watch has the
  real time, 24-hour style, a full battery and Bluetooth, and no Quick View, pins, sensor values,
  `http` rules or position. What the `pebble` CLI set may remain. Stored data is erased only by
  `app` and `pbw`, and only that app's.
- `http`, `location`, `storage` and `time` may come before `app`, and then apply from the launch.
- A step that has no effect on this platform or SDK says so in `notes`.
- Sound cannot be checked: log it in the app, and use `expect log`.
- Baselines are `baselines/FLOW/PLATFORM/NAME.png` beside the flow's file, and are written only with
  `update_baselines`. A flow given as text keeps them in `baselines/inline` under the root."""


def table() -> str:
    bar = r"\|"
    rows = (f"| `{kind.usage.replace('|', bar)}` | {kind.meaning()} |" for kind in STEPS.values())
    return "\n".join(["| Step | Meaning |", "|---|---|", *rows])


def reference() -> str:
    """The part that the manual shares."""
    return f"{table()}\n\n{_RULES.format(deadline=DEADLINE_SECONDS)}"


def guide() -> str:
    return _GUIDE.format(reference=reference())
