"""A suite's results as JUnit XML, which CI services show."""

import re
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

from pebble_mcp.files import write_atomic
from pebble_mcp.flow.suite import Case, Verdict

_TAGS = {Verdict.FAILED: "failure", Verdict.COULD_NOT_RUN: "error"}
# XML cannot hold these, even escaped.
_ILLEGAL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def write(cases: Sequence[Case], path: Path) -> Path:
    root = ElementTree.Element("testsuites", _totals(cases))
    suite = ElementTree.SubElement(root, "testsuite", _totals(cases), name="pebble-mcp")
    for case in cases:
        run = case.run
        test = ElementTree.SubElement(
            suite, "testcase", classname=case.name, name=case.title, time=f"{run.seconds:.3f}"
        )
        if tag := _TAGS.get(case.verdict):
            fault = ElementTree.SubElement(test, tag, message=run.failures[0].as_error().what)
            fault.text = "\n".join(line for it in run.failures for line in it.explanation())
        pictures = [shot.screen.path for shot in run.shots]
        pictures += [picture for it in run.failures for picture in it.pictures.values()]
        attachments = (f"[[ATTACHMENT|{picture}]]" for picture in dict.fromkeys(pictures))
        output = [*run.notes, *run.recovery, *map(str, run.logs), *attachments]
        ElementTree.SubElement(test, "system-out").text = "\n".join(output)
    return save(root, path)


def save(root: ElementTree.Element, path: Path) -> Path:
    ElementTree.indent(root)
    text = _ILLEGAL.sub("\ufffd", ElementTree.tostring(root, encoding="unicode"))
    return write_atomic(path, f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n')


def _totals(cases: Sequence[Case]) -> dict[str, str]:
    return {
        "tests": str(len(cases)),
        **{f"{tag}s": str(sum(it.verdict is kind for it in cases)) for kind, tag in _TAGS.items()},
        "time": f"{sum(case.run.seconds for case in cases):.3f}",
    }
