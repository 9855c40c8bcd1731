"""What programs rely on besides tools and names, as sets of facts that may only grow."""

import argparse
import json
import os
from pathlib import Path

from pebble_mcp import cli, settings
from pebble_mcp.tools.context import Scope
from pebble_mcp.tools.registry import TOOLS
from pebble_mcp.tools.reply import plain
from tests.release.tours import keys_of
from tests.web import TOKEN, WebServer, exchange


def tools():
    def bare(schema):
        kept = {key: value for key, value in schema.items() if key != "description"}
        if "properties" in kept:
            kept["properties"] = {name: bare(item) for name, item in kept["properties"].items()}
        return kept

    return {
        name: {
            "toolsets": sorted(tool.toolsets),
            "read_only": tool.listing["annotations"]["readOnlyHint"],
            "schema": bare(tool.listing["inputSchema"]),
        }
        for name, tool in TOOLS.items()
    }


def toolsets():
    for toolset in settings.TOOLSETS:
        for read_only in (False, True):
            scope, title = Scope(toolset, read_only), "read-only " if read_only else ""
            yield from (f"{title}{toolset}: {it.name}" for it in TOOLS.values() if it.within(scope))


def setting_defaults():
    """A folder's default differs between systems, so only its end is compared."""
    yield f"the file: {settings.CONFIG_VARIABLE}, by default {_end(settings.default_file())}"
    for name, loaded, source in settings.load().rows():
        value = loaded if source == "default" else getattr(settings.Settings(), name)
        default = _end(value) if isinstance(value, Path) else json.dumps(value)
        yield f"{name}: {settings.VARIABLES[name]}, by default {default}"


def _end(path):
    if path == Path.cwd():
        return "the working directory"
    below = [it for it in path.parts[path.parts.index("pebble-mcp") :] if it != "Cache"]
    return "/".join(["…", *below])


def loaded_settings(file):
    """Every value that the settings file gives, with paths relative to it."""
    loaded = settings.load(file=file)
    values = json.dumps(plain({name: getattr(loaded, name) for name in loaded.sources}))
    folder = json.dumps(f"{file.parent}{os.sep}").strip('"')
    return json.loads(values.replace(folder, "").replace("\\\\", "/")) | {"secrets": loaded.secrets}


def flags(parser=None):
    parser = parser or cli._parser()
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command in action.choices.values():
                yield from flags(command)
            continue
        count = {None: "a value", 0: "no value"}.get(action.nargs, f"values ({action.nargs})")
        need = "required" if action.required and action.option_strings else "allowed"
        for name in action.option_strings or [f"<{action.dest}>"]:
            yield f"{parser.prog} {name}: {need}, with {count}"
            yield from (f"{parser.prog} {name} {choice}" for choice in action.choices or ())


def served():
    """Routes, resources and prompts, as a client of a real server meets them."""
    with WebServer() as server:
        yield from _routes(server)
        yield from _resources(server)
        yield from _prompts(server)


def _routes(server):
    health = exchange(server.port, "GET", "/healthz")
    yield f"GET /healthz: {health.status} {health.body.decode()}"
    for title, request in {
        "POST /mcp": {},
        "POST /mcp/": {"path": "/mcp/"},
        "POST /mcp with no token": {"token": None},
        "POST /mcp with a wrong token": {"token": f"not-{TOKEN}"},
        "POST /mcp from another site": {"headers": {"Origin": "https://example.org"}},
        "POST /mcp to another host name": {"headers": {"Host": "example.org"}},
        "POST /elsewhere": {"path": "/elsewhere"},
    }.items():
        response = server.post("ping", **request)
        yield from (f"{title}: {response.status} with {key}" for key in response.json)


def _resources(server):
    for template in server.result("resources/templates/list")["resourceTemplates"]:
        uri, _, names = template["uriTemplate"].rstrip("}").partition("{?")
        yield from (f"{uri} takes {name}" for name in names.split(","))
    for resource in server.result("resources/list")["resources"]:
        (content,) = server.result("resources/read", {"uri": resource["uri"]})["contents"]
        yield f"{resource['uri']} is {content['mimeType']}"
        if content["mimeType"] == "application/json":
            yield from (
                f"{resource['uri']} has {it}" for it in keys_of(json.loads(content["text"]))
            )


def _prompts(server):
    for prompt in server.result("prompts/list")["prompts"]:
        yield from (f"prompt {prompt['name']} takes {it['name']}" for it in prompt["arguments"])
        needed = [it["name"] for it in prompt["arguments"] if it.get("required")]
        yield f"prompt {prompt['name']} needs {', '.join(needed) or 'nothing'}"


FACTS = {"toolsets": toolsets, "settings": setting_defaults, "flags": flags, "served": served}
