"""`tools.jobs.Job` as it was released, when only tools had jobs."""

from pebble_mcp import jobs
from pebble_mcp.tools.context import Scope
from pebble_mcp.tools.reply import Result


class Job(jobs.Job[Result]):
    def __init__(self, tool: str, scope: Scope) -> None:
        super().__init__(tool, scope)
        self.tool = tool
        self.scope = scope
