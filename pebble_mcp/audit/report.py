"""An audit as files: a page with pictures, and JUnit XML."""

from pathlib import Path
from xml.etree import ElementTree

from pebble_mcp.audit import SOURCE_RULES, stamps
from pebble_mcp.audit.findings import Audit, Finding, Severity, Skipped
from pebble_mcp.flow import history, junit
from pebble_mcp.flow.record import Part, Picture, Problem, Record
from pebble_mcp.flow.report import write_record


def write(
    audit: Audit, out_dir: Path, cache_dir: Path, html: Path | None = None, xml: Path | None = None
) -> Path:
    """Also keeps it for the console and the publish preview. Returns the page."""
    record = _record(audit)
    history.save(cache_dir, record)
    stamps.save(cache_dir, audit)
    junit.save(_suite(audit), xml or out_dir / "junit.xml")
    return write_record(record, html or out_dir / "report.html")


def lines(finding: Finding) -> list[str]:
    where = f"{finding.place}, on" if finding.place else "On"
    heading = f"{finding.severity.title()}: {finding.message}"
    return [heading, f"{where} {finding.platform}. {finding.fix}"]


def _record(audit: Audit) -> Record:
    record = Record(f"Audit of {audit.app.name}: {audit.tally}", kind="audit")
    screens = [Picture(record.add_frame(it), it.platform.name) for it in audit.screens]
    checked = [it for it in audit.rules if not _findings(audit, it) and not _skips(audit, it)]
    record.parts.append(
        Part(
            f"{audit.app.name} {audit.app.version}",
            "could not run" if audit.trouble else "passed" if audit.passed else "failed",
            audit.seconds,
            notes=[
                f"Ran on: {', '.join(audit.platforms) or 'no emulator'}.",
                f"Checked in full there, with no finding: {', '.join(checked) or 'nothing'}.",
                *map(str, audit.skipped),
            ],
            pictures=screens,
        )
    )
    for rule in dict.fromkeys(it.rule for it in audit.findings):
        findings = _findings(audit, rule)
        problems = [
            Problem(
                lines(it),
                [Picture(record.add_frame(it.frame), it.frame.platform.name)] if it.frame else [],
                severity=it.severity.value,
                flow=it.flow,
            )
            for it in findings
        ]
        worst = findings[0].severity
        verdict = "failed" if worst is Severity.ERROR else worst.value
        record.parts.append(Part(rule, verdict, problems=problems))
    return record


def _suite(audit: Audit) -> ElementTree.Element:
    """A case for each rule. Only an error fails it."""
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", name="pebble-mcp audit")
    for rule in audit.rules:
        case = ElementTree.SubElement(suite, "testcase", classname=audit.app.name, name=rule)
        findings, skips = _findings(audit, rule), _skips(audit, rule)
        text = "\n".join([*("\n".join([*lines(it), it.flow]) for it in findings), *map(str, skips)])
        if findings and findings[0].severity is Severity.ERROR:
            ElementTree.SubElement(case, "failure", message=findings[0].message).text = text
        elif skips and audit.trouble:
            ElementTree.SubElement(case, "error", message=audit.trouble).text = text
        elif skips and not findings:
            ElementTree.SubElement(case, "skipped", message=skips[0].reason)
        ElementTree.SubElement(case, "system-out").text = text
    tags = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
    for element in (root, suite):
        element.attrib |= {name: str(len(root.findall(f".//{tag}"))) for name, tag in tags.items()}
        element.set("time", f"{audit.seconds:.3f}")
    return root


def _findings(audit: Audit, rule: str) -> list[Finding]:
    return [it for it in audit.findings if it.rule == rule]


def _skips(audit: Audit, rule: str) -> list[Skipped]:
    """A platform with no emulator leaves a rule unchecked only if no other ran."""
    everything = [] if audit.platforms or rule in SOURCE_RULES else ["all"]
    return [it for it in audit.skipped if {rule, *everything} & set(it.rule.split())]
