"""The console's live picture in a real browser, and what the trace adds to a flow."""

import contextlib
import subprocess
import time
from unittest import mock

from pebble_mcp.flow import runner
from pebble_mcp.flow.trace import Tracer
from tests import places, probe
from tests.benchmarks.bench_devloop import own_emulators
from tests.benchmarks.harness import Row, median_ms
from tests.clients import COMMAND, StdioClient, Toolbox
from tests.console import browser

SECONDS = 5
COUNT_FRAMES = """seconds => new Promise(resolve => {
    let frames = 0;
    const canvas = document.querySelector("canvas");
    new MutationObserver(() => frames++).observe(canvas, {attributes: true});
    setTimeout(() => resolve(frames), seconds * 1000);
})"""


def run(folder):
    if not (places.REAL_SDK and browser.PROGRAM):
        yield "needs the pebble CLI, an installed SDK and Chromium"
        return
    with contextlib.chdir(folder), own_emulators(folder), StdioClient() as agent:
        still, moving = probe.make("still"), probe.make("moving", ANIMATED=1)
        agent.finish("pebble_install", target=moving)
        with _console() as link, browser.launched() as chromium:
            page = chromium.new_page()
            page.goto(link)
            page.wait_for_selector("canvas[data-frame]")
            yield _frame_row("an animation", page)
            busy = agent.start("emu_input", steps=f"press up {SECONDS * 2}")
            yield _frame_row("the same while an agent presses buttons", page)
            busy.result()
            agent.finish("pebble_install", target=still)
            yield Row("A click until its step is done", median_ms(lambda: _click(page), 7))
        yield _trace_row(still)


def _frame_row(name, page):
    frames = page.evaluate(COUNT_FRAMES, SECONDS)
    return Row(f"Between frames drawn: {name}", SECONDS * 1000 / max(frames, 1), goal=100)


def _click(page):
    with page.expect_response("**/watch/step"):
        page.get_by_role("button", name="Up", exact=True).click()


@contextlib.contextmanager
def _console():
    command = [*COMMAND, "console", "--port=0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.terminate()


def _trace_row(project):
    """Timed inside one run, as it is far smaller than the difference between two runs."""
    spent = []

    def timed(function):
        def call(*arguments):
            began = time.perf_counter()
            result = function(*arguments)
            spent.append(time.perf_counter() - began)
            return result

        return call

    flow = f"app {project}\n" + "".join(f"press up\nshot n{number}\n" for number in range(10))
    with (
        Toolbox() as tools,
        mock.patch.object(Tracer, "record", timed(Tracer.record)),
        mock.patch.object(runner, "_keep", timed(runner._keep)),
    ):
        tools.finish("flow_run", flow_text=flow)
        spent.clear()
        whole = median_ms(lambda: tools.finish("flow_run", flow_text=flow), 1)
    name = "Tracing and keeping a flow of 21 steps"
    return Row(name, sum(spent) * 1000, other=whole, against="the whole flow", goal=50)
