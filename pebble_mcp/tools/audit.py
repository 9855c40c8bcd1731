"""Tier 3: the audit."""

from typing import TYPE_CHECKING, Annotated

from pebble_mcp.audit import RULES
from pebble_mcp.capabilities import Tier
from pebble_mcp.platforms import Platform
from pebble_mcp.tools import watching
from pebble_mcp.tools.arguments import Arg
from pebble_mcp.tools.context import current, unused
from pebble_mcp.tools.registry import Effect, tool
from pebble_mcp.tools.reply import Reply, compact, plain

if TYPE_CHECKING:
    from pebble_mcp.audit.findings import Finding

_FINDINGS_BYTES = 2600
_PICTURES = 3


@tool(Tier.DEVLOOP, Effect.WRITES, resumable=True)
def pebble_audit(
    target: Annotated[str, Arg("A project, .pbw or store id")],
    platforms: list[Platform] | None = None,
    rules: Annotated[list[str] | None, Arg(choices=RULES)] = None,
    previous: Annotated[str, Arg("Its last version, to try an upgrade")] = "",
) -> Reply:
    """Find an app's bugs with no test written. Each finding has a fix, and a flow for flow_run
    that fails until then. Runs offline on its own emulators, a minute or two for each platform."""
    from pebble_mcp.audit import report
    from pebble_mcp.audit.auditor import Auditor, Request
    from pebble_mcp.errors import WatchError

    call = current()
    if rules and "storage" not in rules:
        unused("previous", "only the rule storage uses it")
    out_dir = call.workspace.new_output("audit")
    request = Request(target, platforms or (), rules or (), previous or None)
    audit = Auditor(request, call.settings, call.workspace, out_dir).run()
    shown = _fitting(audit.findings)
    data = {
        "passed": audit.passed,
        "summary": audit.tally + (", but not all was checked" if audit.skipped else ""),
        "platforms": audit.platforms,
        "findings": shown,
        "findings_omitted": len(audit.findings) - len(shown) or None,
        "skipped": audit.skipped,
        "report": report.write(audit, out_dir, call.settings.cache_dir),
    }
    advice = "See skipped. Audit again with fewer rules, or with other platforms."
    failure = (
        WatchError("The audit is unfinished.", audit.trouble, advice) if audit.trouble else None
    )
    return Reply(
        data, watching.pictures(*[it.path for it in shown if it.path][:_PICTURES]), failure
    )


def _fitting(findings: list["Finding"]) -> list["Finding"]:
    """The worst that fit whole, since a flow that is cut does not run."""
    size = 0
    for count, finding in enumerate(findings):
        size += len(compact(plain(finding)).encode())
        if count and size > _FINDINGS_BYTES:
            return findings[:count]
    return findings
