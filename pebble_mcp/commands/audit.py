"""Find an app's bugs with no test written."""

import argparse
import textwrap

from pebble_mcp import platforms
from pebble_mcp.audit import RULES
from pebble_mcp.commands import COULD_NOT_RUN, FAILED, cancellable
from pebble_mcp.tools.context import Call


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("target", metavar="TARGET", help="a project, a .pbw or a store id")
    parser.add_argument(
        "--platform", action="append", default=[], help="default: all of the app's; repeatable"
    )
    parser.add_argument(
        "--rule", action="append", default=[], choices=RULES, help="default: all; repeatable"
    )
    parser.add_argument("--previous", metavar="TARGET", help="its last version, to try an upgrade")
    parser.add_argument("--out", metavar="DIR", help="the folder for pictures and reports")
    parser.add_argument("--junit", metavar="FILE", help="default: junit.xml in that folder")
    parser.add_argument("--html", metavar="FILE", help="default: report.html in that folder")


def run(options: argparse.Namespace) -> int:
    return cancellable(options, _audit)


def _audit(options: argparse.Namespace, call: Call) -> int:
    from pebble_mcp.audit import report
    from pebble_mcp.audit.auditor import Auditor, Request

    where = call.workspace
    chosen = [platforms.find(name) for names in options.platform for name in names.split(",")]
    out_dir = where.resolve(options.out or where.new_output("audit"))
    html, junit = (where.resolve(it) if it else None for it in (options.html, options.junit))
    request = Request(options.target, chosen, options.rule, options.previous)
    audit = Auditor(request, call.settings, where, out_dir).run()
    for finding in audit.findings:
        print(f"[{finding.rule}]", "\n  ".join(report.lines(finding)))
        print(textwrap.indent(finding.flow, "    "))
    for skipped in audit.skipped:
        print(skipped)
    page = report.write(audit, out_dir, call.settings.cache_dir, html, junit)
    print(
        f"{audit.tally.capitalize()}{', but unfinished' if audit.trouble else ''}. Report: {page}"
    )
    return COULD_NOT_RUN if audit.trouble else 0 if audit.passed else FAILED
