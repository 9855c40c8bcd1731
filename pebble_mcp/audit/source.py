"""The rules `javascript` and `manifest`, which read the project or the bundle and run nothing."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from pebble_mcp.audit.findings import Finding, Severity
from pebble_mcp.bundle import Bundle
from pebble_mcp.devloop.project import Problem, check, check_scripts, find_project
from pebble_mcp.devloop.project.sources import Source, sources_of


def findings(origin: Path, app: Bundle, install: str, rules: Sequence[str]) -> Iterator[Finding]:
    """`origin` is a project or a bundle."""
    if bundled := origin.suffix.lower() == ".pbw" and not origin.is_dir():
        scripts = [check_scripts.script_of(app)]
    else:
        scripts = check_scripts.phone_scripts(sources_of(find_project(origin).root))
    of_scripts = list(check_scripts.problems(scripts, bundler=False))
    if "javascript" in rules:
        yield from (_finding("javascript", it, install) for it in of_scripts)
        for problem in _newer_syntax([] if bundled else scripts):
            yield _finding("javascript", problem, install, Severity.NOTE)
    if "manifest" in rules:
        rest = (it for it in check.check(origin).problems if it not in of_scripts)
        yield from (_finding("manifest", it, install) for it in rest)


def _newer_syntax(scripts: Sequence[Source]) -> Iterator[Problem]:
    """Today's phones run it, which makes it no problem for `check`."""
    seen = set()
    for source in scripts:
        for line, name in check_scripts.syntax_of_2015(source):
            if name not in seen:
                seen.add(name)
                message = f"It uses {name}, which an engine with only ES5 cannot load."
                fix = "Today's phone apps run it. Write ES5 if old ones have to as well."
                yield Problem(source.name, line, message, fix)


def _finding(rule: str, problem: Problem, install: str, level: Severity | None = None) -> Finding:
    return Finding(
        rule,
        level or Severity(problem.severity),
        " ".join(problem.platforms or ["all"]),
        problem.message,
        problem.fix or "Correct it.",
        f"http offline\n{install}\naudit {rule} {level or problem.severity}\n",
        problem.file,
        problem.line,
    )
