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

{table}

- A step that acts waits until the screen is still, so `wait` is rarely needed.
- An `expect` tries for {deadline:g} s. End it with `within SECONDS` for another deadline.
- The clock cannot be stopped, so do not compare seconds. Vibration and sound cannot be seen: log
  them in the app, and use `expect log`.
- A crash, a hang, an uncaught JavaScript error or an exit that no input asked for fails the flow
  by itself.
- A flow starts and ends with the real time, 24-hour style, a full battery, Bluetooth on, and no
  Quick View or inserted pins. What `emu_input` sets stays until the next flow.
- `http`, `location`, `storage` and `time` may come before `app`, and then hold from the launch.
- Baselines are `baselines/FLOW/PLATFORM/NAME.png` beside the flow's file, and are written only with
  `update_baselines`. A flow given as text keeps them in `baselines/inline` under the root.
"""


def table() -> str:
    bar = r"\|"
    rows = (f"| `{kind.usage.replace('|', bar)}` | {kind.meaning()} |" for kind in STEPS.values())
    return "\n".join(["| Step | Meaning |", "|---|---|", *rows])


def guide() -> str:
    return _GUIDE.format(table=table(), deadline=DEADLINE_SECONDS)
