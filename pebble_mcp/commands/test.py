"""Run files or folders of flows as tests."""

import argparse
from typing import TYPE_CHECKING

from pebble_mcp import platforms
from pebble_mcp.commands import COULD_NOT_RUN, FAILED, cancellable
from pebble_mcp.tools.context import Call

if TYPE_CHECKING:
    from pebble_mcp.flow.suite import Case


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "flows", nargs="+", metavar="FLOW", help="a .flow file, or a folder of them"
    )
    parser.add_argument(
        "--platform", action="append", default=[], help="overrides the flows' own; repeatable"
    )
    parser.add_argument(
        "--update-baselines", action="store_true", help="store what `expect shot` sees"
    )
    parser.add_argument("--out", metavar="DIR", help="the folder for pictures and reports")
    parser.add_argument("--junit", metavar="FILE", help="default: junit.xml in that folder")
    parser.add_argument("--html", metavar="FILE", help="default: report.html in that folder")


def run(options: argparse.Namespace) -> int:
    return cancellable(options, _run_suite)


def _run_suite(options: argparse.Namespace, call: Call) -> int:
    from pebble_mcp.devloop.session.pool import Emulators
    from pebble_mcp.flow import junit, report, suite
    from pebble_mcp.flow.session import Setup

    where = call.workspace
    chosen = [platforms.find(name) for names in options.platform for name in names.split(",")]
    files = suite.find_flows([where.resolve(path) for path in options.flows])
    out_dir = where.resolve(options.out or where.new_output("test"))
    emulators = call.services.get(Emulators)
    cases: list[Case] = []
    for number, file in enumerate(files, 1):
        setup = Setup(call.settings, where, file, options.update_baselines)
        folder = out_dir / suite.folder_for(file, number)
        for case in suite.run_file(emulators, setup, folder, chosen):
            _print(case)
            cases.append(case)
    junit.write(cases, where.resolve(options.junit or out_dir / "junit.xml"))
    page = where.resolve(options.html or out_dir / "report.html")
    report.write(cases, page, call.settings.cache_dir)
    print(f"{suite.tally(cases)}. Report: {page}")
    verdicts = {case.verdict for case in cases}
    if suite.Verdict.COULD_NOT_RUN in verdicts:
        return COULD_NOT_RUN
    exit_code = FAILED if suite.Verdict.FAILED in verdicts else 0
    if call.scope.companion:
        from pebble_mcp.tools import companion

        companion.report(call, "The flow", exit_code)
    return exit_code


def _print(case: "Case") -> None:
    run = case.run
    lines = [f"{case.verdict.value.upper()} {case.title} ({run.seconds:.1f} s)"]
    lines += [f"Safety rule: {rule}" for rule in case.safety_rules] + run.notes + run.recovery
    for failure in run.failures:
        lines += failure.explanation()
        lines += [f"{kind}: {path}" for kind, path in failure.pictures.items()]
    print("\n  ".join(lines), flush=True)
