"""The dev loop beside pebble-mcp 0.1.0, both over stdio and on the same real emery emulator.

The peer's install wipes every emulator's data, so both get a home and a temp folder of their own.
"""

import contextlib
import itertools
import os
import shutil
import statistics
from pathlib import Path

from pebble_mcp.devloop.sdk import process
from tests import places
from tests.benchmarks.harness import Peer, Row, times_ms
from tests.clients import StdioClient, run_command

PRESSES = 10
# A shared machine's speed drifts by the minute, so the two servers alternate.
ROUNDS = int(os.environ.get("PEBBLE_BENCH_ROUNDS", "5"))
IDENTICAL_RUNS = 4 * ROUNDS


def run(folder):
    if not places.REAL_SDK:
        yield "needs the pebble CLI and an installed SDK"
        return
    project = shutil.copytree(places.EXAMPLES / "counter", folder / "counter")
    with own_emulators(folder):
        run_command("call", "pebble_install", f"target={project}")
        pbw = project / "build" / "counter.pbw"
        shots = "".join(f"press up\nshot n{number}\n" for number in range(PRESSES))
        flow = f"app {project.name}\n{shots}"
        our_rounds, peer_rounds = [], []
        for _ in range(ROUNDS):
            with StdioClient() as ours:
                our_rounds.append(_measure(ours.finish, pbw, flow, runs=3, sees=True))
            with Peer() as peer:
                peer_rounds.append(_measure(_checked(peer), pbw, flow, runs=1, sees=False))
        with StdioClient() as ours:
            pictures = {_pictures(ours, flow) for _ in range(IDENTICAL_RUNS)}
    medians = zip(_GOALS.items(), _medians(our_rounds), _medians(peer_rounds), strict=True)
    for (name, goal), mine, theirs in medians:
        yield Row(name, mine, other=theirs, goal=goal)
    yield Row(f"Different sets of shots in {IDENTICAL_RUNS} runs", len(pictures), "", goal=1)


_GOALS = {
    "Screenshot of a changed screen, with its text": 25,
    "Press and see the settled screen": 5,
    "Warm install and see": 6,
    f"Flow: `app`, {PRESSES} presses, {PRESSES} shots": 6,
}


def _measure(call, pbw, flow, runs, sees):
    """`sees` is whether input and install return the screen; if not, a screenshot follows."""
    buttons = itertools.cycle(["up", "up", "down"])

    def and_see(tool, **arguments):
        call(tool, **arguments)
        if not sees:
            call("emu_screenshot")

    def press():
        and_see("emu_input", action="press", button=next(buttons))

    def change_behind_its_back():
        """So that nothing remembered from the last picture can serve the next."""
        ended = process.run_pebble(["emu-button", "click", "up", "--emulator=emery"], seconds=60)
        assert ended.exit_code == 0, ended.output

    and_see("pebble_install", target=str(pbw))
    return [
        times_ms(lambda: call("emu_screenshot"), runs, before=change_behind_its_back),
        times_ms(press, runs),
        times_ms(lambda: and_see("pebble_install", target=str(pbw)), runs),
        times_ms(lambda: call("flow_run", flow_text=flow), 1),
    ]


def _medians(rounds):
    return [statistics.median(itertools.chain(*times)) for times in zip(*rounds, strict=True)]


def _checked(peer):
    def call(tool, **arguments):
        result = peer.call(tool, **arguments)
        assert not result.is_error, result

    return call


def _pictures(client, flow):
    shots = client.finish("flow_run", flow_text=flow)["shots"]
    assert [shot["text"][1] for shot in shots] == [str(it + 1) for it in range(PRESSES)], shots
    return tuple(Path(shot["path"]).read_bytes() for shot in shots)


@contextlib.contextmanager
def own_emulators(folder):
    before = dict(os.environ)
    for name, variable in (("home", "HOME"), ("tmp", "TMPDIR")):
        (folder / name).mkdir()
        os.environ[variable] = str(folder / name)
    os.environ.pop("XDG_DATA_HOME", None)
    os.environ.update(SDL_VIDEODRIVER="dummy", SDL_AUDIODRIVER="dummy")
    places.link_real_sdk()
    try:
        yield
    finally:
        run_command("call", "emu_stop")
        os.environ.clear()
        os.environ.update(before)
