"""The one way into a tool: gate, check the arguments, run, build the reply."""

import logging
import math
import os
import threading
import time
import traceback
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace

from pebble_mcp import capabilities
from pebble_mcp.capabilities import Gate, Tier
from pebble_mcp.errors import (
    DeadlineError,
    InputError,
    LockedError,
    NotFoundError,
    PebbleError,
    choose_from,
    file_error,
    quoted,
)
from pebble_mcp.files import MB, stamp
from pebble_mcp.jobs import Job, Jobs
from pebble_mcp.settings import VARIABLES, Settings
from pebble_mcp.tools import arguments, envelope, reply
from pebble_mcp.tools.context import CALL, Call, Scope, Services
from pebble_mcp.tools.registry import JOB_PARAMETERS, TOOLS, Tool
from pebble_mcp.tools.reply import Reply, Result
from pebble_mcp.work import Cancelled, Work
from pebble_mcp.workspace import Workspace, prune

_PRUNE_EVERY_SECONDS = 300

log = logging.getLogger(__name__)


class Pipeline:
    """Serves tool calls from any number of threads."""

    def __init__(self, load_settings: Callable[[], Settings], *, one_shot: bool = False) -> None:
        self._load_settings = load_settings
        self._one_shot = one_shot
        self.settings = load_settings()
        self.scope = Scope(self.settings.toolset, self.settings.read_only)
        self.services = Services(self.settings)
        self.revisions: Counter[str] = Counter()
        """How many calls have changed each resource, by URI."""
        self._jobs = Jobs()
        self._tools: Mapping[str, Tool] = TOOLS
        if self.scope.companion:
            from pebble_mcp.tools import companion

            self._tools = TOOLS | companion.TOOLS
        self._prune_at = 0.0
        self._token_sources: object = None
        self._gates: dict[Tier, Gate] = {}

    def locked(self) -> dict[Tier, Gate]:
        """Probe the gates. Of the settings, only the token may change while the server runs."""
        file = self.settings.file
        sources = file and stamp(file), os.environ.get(VARIABLES["api_token"])
        if sources != self._token_sources:
            with suppress(PebbleError):
                self.settings = replace(self.settings, api_token=self._load_settings().api_token)
            self._token_sources = sources
        self._gates = capabilities.probe(self.settings)
        return self._gates

    def tools(self, scope: Scope | None = None, *, probe: bool = True) -> list[Tool]:
        """Without `probe`, as the gates were at the last call or listing."""
        locked = self.locked() if probe else self._gates
        scope = scope or self.scope
        return [it for it in self._tools.values() if it.within(scope) and it.tier not in locked]

    def context(self, scope: Scope | None = None) -> Call:
        scope = scope or self.scope
        workspace = Workspace(self.settings.repo_root, self.settings.out_dir, scope.confined)
        return Call(self.settings, scope, workspace, self.services, self._one_shot)

    def call(
        self,
        name: str,
        given: Mapping[str, object],
        scope: Scope | None = None,
        caller: Work | None = None,
    ) -> Result:
        """Run a tool. `caller` hears of progress, and cancelling it stops the work."""
        caller = caller or Work()
        locked = self.locked()
        passed = frozenset(key for key, value in given.items() if value not in (None, ""))
        call = replace(self.context(scope), given=passed)
        try:
            tool = _admit(self._tools, name, call.scope, locked)
            arguments.refuse_unknown(name, [item.name for item in tool.all_parameters], given)
            resume = arguments.check(name, JOB_PARAMETERS if tool.resumable else [], given)
            if job_id := resume.get("job"):
                return self._resume(tool, str(job_id), bool(resume.get("cancel")), call, caller)
            if resume.get("cancel"):
                raise InputError("cancel needs job.", "It stops a job.", "Pass that job's id too.")
            job = Job[Result](name, call.scope)
            job.work.on_progress = caller.on_progress
            self._jobs.start(job, lambda: self._work(tool, given, call))
            return self._wait(tool, job, call, caller)
        except PebbleError as error:
            return _failed(error, given, call)
        finally:
            self._prune_now_and_then()

    def close(self) -> None:
        self._jobs.cancel_all()
        self.services.close()

    def _resume(self, tool: Tool, job_id: str, cancel: bool, call: Call, caller: Work) -> Result:
        job: Job[Result] = self._jobs.find(job_id, tool.name, call.scope)
        job.work.on_progress = caller.on_progress
        others = sorted(call.given - {"job", "cancel"})
        unused = dict.fromkeys(others, "a job keeps the arguments that it started with")
        if cancel and not job.done.is_set():
            job.cancel()
            result = _result(Reply({"job": job.id, "status": "cancelled"}), call)
        else:
            unused |= {"cancel": "the job had ended"} if cancel else {}
            result = self._wait(tool, job, call, caller)
        return reply.with_notes(result, _notes(unused))

    def _work(self, tool: Tool, given: Mapping[str, object], call: Call) -> Result:
        result = _run(tool, given, call)
        self.revisions.update(result.updates)
        if call.scope.companion:
            from pebble_mcp.tools import companion

            companion.report_result(call, tool.name, result)
        return result

    def _wait(self, tool: Tool, job: Job[Result], call: Call, caller: Work) -> Result:
        seconds = envelope.ANSWER_SECONDS if call.scope.ring else call.settings.call_seconds
        # A job would not outlive a one-shot process.
        deadline = math.inf if self._one_shot else time.monotonic() + seconds
        try:
            result = caller.run(lambda: job.wait(deadline))
        except Cancelled:
            job.cancel()
            return _result(Reply(failure=_cancelled(tool)), call)
        finally:
            job.work.on_progress = None
        return result or _result(self._overdue(tool, job, call.scope, seconds), call)

    def _overdue(self, tool: Tool, job: Job[Result], scope: Scope, seconds: float) -> Reply:
        doing = job.work.latest.message if job.work.latest else None
        if scope.ring:
            # There is no time to wait for it to stop, and it may yet save the words.
            raise DeadlineError("The server is too slow.", "Its disk may be busy.", "Try again.")
        if not tool.resumable:
            job.cancel()
            raise DeadlineError(
                f"{tool.name} did not finish in {seconds:g} s, and was stopped.",
                f"Its last step: {doing}." if doing else "The machine may be busy.",
                "Call it again, or ask for less at once.",
            )
        self._jobs.keep(job)
        again = f"It goes on. Call {tool.name} with job to wait again; add cancel=true to stop it."
        return Reply({"job": job.id, "status": "running", "progress": doing, "next": again})

    def _prune_now_and_then(self) -> None:
        # A folder that the user named is theirs.
        ours = self.settings.out_dir == self.settings.cache_dir / "out"
        if "out_dir" in self.settings.sources or not ours or time.monotonic() < self._prune_at:
            return
        self._prune_at = time.monotonic() + _PRUNE_EVERY_SECONDS
        limits = (self.settings.out_dir, self.settings.out_max_mb * MB)
        threading.Thread(target=prune, args=limits, daemon=not self._one_shot).start()


def _admit(tools: Mapping[str, Tool], name: str, scope: Scope, locked: Mapping[Tier, Gate]) -> Tool:
    tool = tools.get(name)
    if tool is None:
        raise NotFoundError(
            f"There is no tool {quoted(name)}.",
            "Tool names are exact.",
            choose_from(name, (item.name for item in tools.values() if item.within(scope))),
        )
    if not tool.within(scope):
        raise LockedError(
            f"{name} is not offered here.",
            "This server or token is read-only."
            if tool.in_toolset(scope)
            else f"This server or token is limited to the toolset {scope.toolset}.",
            "Use a listed tool, or ask the owner to change --toolset or --read-only.",
        )
    if gate := locked.get(tool.tier):
        raise LockedError(f"{name} is locked ({tool.tier.value}).", gate.why, gate.fix)
    return tool


def _run(tool: Tool, given: Mapping[str, object], call: Call) -> Result:
    # Its own notes, which a reply that only says "running" must not carry.
    call = replace(call, unused={})
    CALL.set(call)
    try:
        return _result(tool.function(**arguments.check(tool.name, tool.parameters, given)), call)
    except Cancelled:
        return _result(Reply(failure=_cancelled(tool)), call)
    except Exception as error:
        return _failed(explain(error, call.settings), given, call)


def explain(error: Exception, settings: Settings) -> PebbleError:
    """Any exception as an error of the tree."""
    if isinstance(error, PebbleError):
        return error
    if isinstance(error, OSError) and error.errno:
        return file_error(error)
    if isinstance(error, ModuleNotFoundError) and (error.name or "").startswith("PIL"):
        gate = capabilities.NO_PILLOW
        return LockedError("This needs to draw a picture.", gate.why, gate.fix)
    log.error(reply.redacted("".join(traceback.format_exception(error)), settings.secrets))
    return PebbleError(
        "The server hit a fault of its own.",
        f"{type(error).__name__}: {error}",
        "Try once more. If it recurs, report it with the traceback from the server's stderr.",
    )


def _cancelled(tool: Tool) -> PebbleError:
    what = f"{tool.name} was cancelled."
    return PebbleError(what, "The caller stopped it.", "Call it afresh.", code="cancelled")


def _failed(error: PebbleError, given: Mapping[str, object], call: Call) -> Result:
    ring = call.scope.ring
    return _result(envelope.rescue(error, given, call) if ring else Reply(failure=error), call)


def _result(answer: Reply, call: Call) -> Result:
    if call.scope.ring:
        return envelope.build(answer, call.settings.secrets)
    return reply.build(answer, call.workspace, call.settings.secrets, _notes(call.unused))


def _notes(unused: Mapping[str, str]) -> list[str]:
    return [f"{name} was not used: {why}." for name, why in unused.items()]
