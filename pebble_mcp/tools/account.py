"""Tier 4: hearts, publishing and timeline pins."""

from pathlib import Path
from typing import Annotated, Literal

from pebble_mcp.capabilities import Tier
from pebble_mcp.errors import InputError
from pebble_mcp.tools import watching
from pebble_mcp.tools.arguments import Arg
from pebble_mcp.tools.context import current, service, unused
from pebble_mcp.tools.registry import Effect, tool
from pebble_mcp.tools.reply import Reply

_CONFIRM = "Nothing was changed. Call again with confirm=true to do it."

Category = Annotated[
    Literal["daily", "tools", "notifications", "remotes", "health", "games"],
    Arg(
        aliases={
            "tools-and-utilities": "tools",
            "Tools & Utilities": "tools",
            "health-and-fitness": "health",
            "Health & Fitness": "health",
        }
    ),
]


@tool(Tier.ACCOUNT, Effect.PUBLISHES, compact=True)
def store_heart(
    app_id: Annotated[str, Arg("Store id or URL")], remove: bool = False, confirm: bool = False
) -> Reply:
    """Heart a store app as the user, or remove the heart. Without confirm it only previews.
    Repeating is no error."""
    from pebble_mcp.account import hearts
    from pebble_mcp.store.client import Store

    settings, store = current().settings, service(Store)
    if confirm:
        return Reply(hearts.set_heart(settings, store, app_id, not remove))
    return Reply({"preview": hearts.preview(settings, store, app_id, not remove), "next": _CONFIRM})


@tool(Tier.ACCOUNT, Effect.PUBLISHES, compact=True, resumable=True)
def pebble_publish(
    project_dir: Annotated[Path | None, Arg("Project folder or .pbw")] = None,
    description: Annotated[str | None, Arg("A new app needs it")] = None,
    release_notes: str | None = None,
    screenshots: Annotated[
        list[Path] | None,
        Arg("Files named like emery_1.png, a folder, or a .flow to run. 1-5 per platform"),
    ] = None,
    replace_screenshots: Annotated[bool | None, Arg("Default: add to the store's")] = None,
    name: str | None = None,
    category: Category | None = None,
    source: Annotated[str | None, Arg("Source code URL")] = None,
    icon_large: Annotated[Path | None, Arg("144x144")] = None,
    icon_small: Annotated[Path | None, Arg("Default: icon_large, shrunk")] = None,
    banner: Annotated[Path | None, Arg("720x320, for Rebble")] = None,
    confirm: bool = False,
    plan: Annotated[str | None, Arg("From the preview")] = None,
) -> Reply:
    """Publish an app, or a new release of yours, to the appstore. Always two calls. The first
    builds, checks and returns a preview and a plan; nothing is sent. If the user agrees, call
    with only confirm=true and plan: it goes public at once, with no draft or undo. A plan serves
    once, and not after any change. A release changes only the bundle, notes and screenshots."""
    from pebble_mcp.account.draft import Request
    from pebble_mcp.account.publish import Publisher
    from pebble_mcp.store.client import Store

    call = current()
    publisher = Publisher(call.settings, service(Store), call.workspace, watching.emulators)
    request = Request(
        project_dir=project_dir,
        name=name,
        description=description,
        release_notes=release_notes,
        category=category,
        source=source,
        screenshots=screenshots,
        replace_screenshots=replace_screenshots,
        icon_large=icon_large,
        icon_small=icon_small,
        banner=banner,
    )
    if confirm:
        return Reply(publisher.publish(plan, request))
    if plan:
        raise InputError(
            "plan needs confirm=true. Nothing was sent.",
            "With both, the app goes public at once.",
            "Add confirm=true if the user has agreed, or leave out plan for a new preview.",
        )
    planned = publisher.preview(request)
    if planned.preview.kind != "release":
        unused("replace_screenshots", "a new app has none in the store")
    unused(" ".join(planned.not_sent), "see warnings")
    return Reply(planned, [planned.sheet] if planned.sheet else [])


@tool(Tier.ACCOUNT, Effect.PUBLISHES, compact=True)
def timeline_pin(
    action: Annotated[
        Literal["put", "delete"],
        Arg(aliases={"create": "put", "insert": "put", "update": "put", "remove": "delete"}),
    ],
    pin: Annotated[
        str | None,
        Arg(
            'JSON or a file: {"id","time":ISO UTC,"layout":{"type":"genericPin","title",'
            '"tinyIcon":"system://images/NOTIFICATION_FLAG"}}',
            parse=str,
        ),
    ] = None,
    pin_id: str | None = None,
    topics: Annotated[list[str] | None, Arg("Makes it a shared pin; omit for the user's")] = None,
    confirm: bool = False,
) -> Reply:
    """Put or delete a timeline pin through Rebble's web service, checking each field first.
    Without confirm it only previews. Web pins never reach watches paired with Core's phone app;
    for the emulator use the flow step `pin`. Needs its own token, which errors name."""
    from pebble_mcp.account import timeline

    call = current()
    is_file = pin and not pin.lstrip("\ufeff \t\r\n").startswith(("{", "[", "`"))
    source = call.workspace.resolve(pin) if pin and is_file else pin
    change = timeline.prepare(call.settings, action, source, pin_id, topics or ())
    if action == "delete" and pin_id:
        unused("pin", "a delete needs only pin_id")
    if not confirm:
        return Reply({"preview": change, "note": timeline.REACH, "next": _CONFIRM})
    return Reply(timeline.apply(call.settings, change))
