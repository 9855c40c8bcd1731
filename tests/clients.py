"""Three ways to call tools with one interface: the pipeline, MCP in this process, and stdio."""

import base64
import io
import json
import os
import subprocess
import sys
import warnings
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property, partial

from pebble_mcp import settings
from pebble_mcp.tools.pipeline import Pipeline

COMMAND = [sys.executable, "-m", "pebble_mcp"]


class Answer(dict):
    """A result's JSON object, with its raw text, its images and its error flag."""

    def __init__(self, text, pngs, is_error):
        super().__init__(json.loads(text))
        self.raw, self.pngs, self.is_error = text, pngs, is_error

    @property
    def images(self):
        from PIL import Image

        return [Image.open(io.BytesIO(png)) for png in self.pngs]


class Caller:
    def ok(self, tool, /, **arguments):
        answer = self.call(tool, **arguments)
        assert not answer.is_error, answer.raw
        return answer

    def finish(self, tool, /, **arguments):
        """Like `ok`, but it waits for a job's end."""
        answer = self.ok(tool, **arguments)
        while "job" in answer:
            answer = self.ok(tool, job=answer["job"])
        return answer

    def fails(self, tool, /, **arguments):
        """A failure that explains itself, which a fault in the server does not."""
        answer = self.call(tool, **arguments)
        assert answer.is_error, answer.raw
        assert all(answer[key] for key in ("error", "code", "why", "next")), answer.raw
        assert "fault of its own" not in answer["error"], answer.raw
        assert answer["code"] != "internal_error", answer.raw
        return answer


def _jsonable(arguments):
    return json.loads(json.dumps(arguments, default=str))


class Toolbox(Caller):
    @cached_property
    def pipeline(self):
        return Pipeline(settings.load)

    def call(self, tool, /, **arguments):
        result = self.pipeline.call(tool, _jsonable(arguments))
        return Answer(result.text, result.images, result.is_error)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if "pipeline" in vars(self):
            self.pipeline.close()


class McpClient(Caller):
    """The official MCP client, made blocking, with a server of its own in this process.

    `protocol` is "new" or "old".
    """

    def __init__(self, protocol="new"):
        self.protocol = protocol
        self.notifications = []
        self.progress = []

    def __enter__(self):
        import anyio.from_thread
        import mcp

        with ExitStack() as stack:
            server = self._server(stack)
            self.portal = stack.enter_context(anyio.from_thread.start_blocking_portal())
            client = mcp.Client(
                server,
                mode="legacy" if self.protocol == "old" else "auto",
                message_handler=self._heard,
                cache=None,
            )
            self.client = stack.enter_context(self.portal.wrap_async_context_manager(client))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def _server(self, stack):
        from pebble_mcp.server import PebbleServer

        return PebbleServer(stack.enter_context(closing(Pipeline(settings.load))))

    async def _heard(self, message):
        self.notifications.append(message)

    async def _progressed(self, done, total, message):
        self.progress.append((done, total, message))

    def request(self, method, *args, **kwargs):
        """Any method of `mcp.Client`, such as `read_resource`."""
        return self.portal.call(partial(getattr(self.client, method), *args, **kwargs))

    def tool_names(self):
        return [tool.name for tool in self.request("list_tools").tools]

    @contextmanager
    def subscribed(self, *uris):
        """Yields a function that gives the URI of each update so far, and "tools" for the list."""

        def heard():
            names = {"ResourceUpdatedNotification": None, "ToolListChangedNotification": "tools"}
            known = (it for it in self.notifications if type(it).__name__ in names)
            return [names[type(it).__name__] or it.params.uri for it in known]

        if self.protocol == "new":
            listen = self.client.listen(tools_list_changed=True, resource_subscriptions=uris)
            with self.portal.wrap_async_context_manager(listen):
                yield heard
            return
        with warnings.catch_warnings(action="ignore"):  # The client calls the old way deprecated.
            for uri in uris:
                self.request("subscribe_resource", uri)
            yield heard
            for uri in uris:
                self.request("unsubscribe_resource", uri)

    def start(self, tool, /, **arguments):
        """A future for the answer. Cancelling it cancels the request."""

        async def call():
            result = await self.client.call_tool(
                tool, _jsonable(arguments), progress_callback=self._progressed
            )
            text, *images = result.content
            pngs = [base64.b64decode(image.data) for image in images]
            return Answer(text.text, pngs, result.is_error)

        return self.portal.start_task_soon(call)

    def call(self, tool, /, **arguments):
        return self.start(tool, **arguments).result(timeout=600)


class StdioClient(McpClient):
    """The same with a spawned server, which costs a second."""

    def __init__(self, *flags, protocol="new", command=COMMAND, env=None):
        super().__init__(protocol)
        self.command = [*command, *flags]
        self.env = {**os.environ, **(env or {})}

    def _server(self, stack):
        from mcp import StdioServerParameters

        return StdioServerParameters(command=self.command[0], args=self.command[1:], env=self.env)


def run_command(*arguments, timeout=300):
    """Run `pebble-mcp` as a person would."""
    return subprocess.run(
        [*COMMAND, *map(str, arguments)],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=timeout,
    )
