"""The MCP prompts: a plan for each usual job, in the tools that the caller has."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Annotated

from pebble_mcp import platforms
from pebble_mcp.errors import NotFoundError, choose_from, quoted
from pebble_mcp.platforms import Platform
from pebble_mcp.tools import arguments
from pebble_mcp.tools.arguments import Arg, Parameter
from pebble_mcp.tools.context import Scope, service

ProjectDir = Annotated[str, Arg("The project's folder")]
# The compact toolset lacks the audit's tool, so plans name its step.
_AUDIT = "Audit it: run a flow that ends with `audit`. Fix its errors, and tell me of its warnings."


@dataclass(frozen=True)
class Prompt:
    write: Callable[..., str]

    @property
    def name(self) -> str:
        return self.write.__name__

    @property
    def description(self) -> str:
        return self.write.__doc__ or ""

    @property
    def parameters(self) -> list[Parameter]:
        return arguments.parameters_of(self.write)

    def text(self, given: Mapping[str, str]) -> str:
        arguments.refuse_unknown(self.name, [item.name for item in self.parameters], given)
        # A host's form sends an empty field as empty text.
        filled = {name: value for name, value in given.items() if value.strip()}
        return self.write(**arguments.check(self.name, self.parameters, filled))

    def completions(self, name: str, start: str) -> list[str]:
        choices = (it for item in self.parameters if item.name == name for it in item.arg.choices)
        return [choice for choice in choices if choice.startswith(start.lower())]


def make_watchface(
    idea: Annotated[str, Arg("What the face shows, and how it should look")],
    platform: Annotated[Platform, Arg("The watch to design for first")] = platforms.DEFAULT,
    project_dir: Annotated[str, Arg("Where to create it")] = "",
) -> str:
    """Make a watchface, from an idea to a passing test."""
    return _plan(
        f"Make a Pebble watchface: {idea}\nDesign it first for {_described(platform)}.",
        f"Call pebble_project with action=create, kind=face and path={project_dir or '(new)'}. "
        "Add phone=javascript if it needs the internet, or phone=settings for a settings page; "
        "then read pebble://wire-conventions. Build on the starter code: it fits every screen.",
        "Choose fonts with font_plan, giving the longest text and its box, and colours with "
        "color_nearest, giving the background. Make bitmaps with image_prep and vector icons "
        "with pdc_convert, and add them with pebble_project(action=add_resource).",
        "Edit the source. Look up each C function with pebble_api, not from memory. A face gets "
        "no buttons, and should redraw once a minute to spare the battery.",
        f"After every edit call pebble_install(platform={platform}). Look at the picture, and "
        "read its text, warnings and logs.",
        "Try the hard cases with emu_input(steps=…): `time 2026-09-30T23:58`, `clock 12h`, "
        "`battery 5`, `bluetooth off`, `quickview on`.",
        "If it has phone code, test that with no network: `location 52.5 13.4`, "
        "`http * 200 {}` with a real answer's JSON, then `http * 503` and `http offline`.",
        "Put those steps in the project's flow, each with an `expect text` or a `shot`. End it "
        "with a long run: `mark`, `advance 3h`, `expect no leak`. Pass flow_run on emery, gabbro "
        "(round) and flint (black and white).",
        f"{_AUDIT} Show me the shots.",
    )


def port_app(
    project_dir: ProjectDir, platform: Annotated[Platform, Arg("The watch to port it to")]
) -> str:
    """Port an app to another screen, without changing it on the others."""
    hazards = [
        "Replace fixed coordinates with ones computed from layer_get_bounds, or "
        "layer_get_unobstructed_bounds in a face."
    ]
    if platform.round:
        hazards.append("The corners are hidden: centre text and inset it, with PBL_IF_ROUND_ELSE.")
    if not platform.color:
        hazards.append("Colours turn black or white: choose which with PBL_IF_COLOR_ELSE.")
    return _plan(
        f"Port the Pebble app in {project_dir} to {_described(platform)}.",
        "Call pebble_project(action=check), and read pebble://platforms.",
        "Before any edit, write a flow (pebble://flow-syntax) that fixes the time, visits every "
        "screen and has an `expect shot` for each. Run it with flow_run(update_baselines=true) on "
        "the platforms that the app has now. Ask me before pressing anything that sends live data.",
        f'Add it with pebble_project(action=update, changes={{"+platforms":["{platform}"]}}).',
        " ".join(hazards),
        f"Fit fonts with font_plan(platform={platform}). Redo bitmaps with image_prep, and add "
        f"them with pebble_project(action=add_resource, variant={platform}).",
        f"Call pebble_install(platform={platform}) and walk through every screen with emu_input, "
        "until nothing is clipped or unreadable.",
        _AUDIT,
        "Pass the flow on the old platforms with their baselines unchanged, then store baselines "
        f"for {platform}. Show me the shots side by side.",
    )


def debug_crash(
    project_dir: ProjectDir,
    symptom: Annotated[str, Arg("What happens, and when")] = "",
    platform: Annotated[Platform, Arg("The watch that it crashes on")] = platforms.DEFAULT,
) -> str:
    """Find the cause of a crash, fix it, and keep a test for it."""
    return _plan(
        f"The Pebble app in {project_dir} crashes on {_described(platform)}. {symptom}".strip(),
        "Call pebble_project(action=check): a missing resource or message key fails only later.",
        f"Call pebble_install(platform={platform}), then repeat the crash with emu_input. Ask me "
        "before pressing anything that sends live data. The result's `crash` has the cause.",
        "Save the results' `flow` lines as a flow, and see flow_run fail on it.",
        "Read the code at that line. Usual causes: a create or malloc that returned NULL as the "
        "heap ran out; a layer or timer used after its window unloaded; a text layer that points "
        "at a local buffer; a dict_find result used unchecked. pebble_api says who owns what.",
        "If the cause is unclear, put the step `inspect` before the crash: variables, heap, stack "
        "and calls. The step `expect no leak` finds what fills the heap.",
        "Fix the cause wherever it occurs, pass the flow, and tell me what it was.",
    )


def prepare_release(
    project_dir: ProjectDir, version: Annotated[str, Arg("Such as 1.2.0")] = ""
) -> str:
    """Check, test and preview a release. Nothing goes public until you agree."""
    return _plan(
        f"Prepare a release of the Pebble app in {project_dir}.",
        "Call pebble_project(action=check), and fix every problem.",
        f"Set the version to {version or 'one above the last release'} with "
        "pebble_project(action=update). Never change the UUID: it makes another app.",
        "Pass the project's flows with flow_run on every platform that the app is built for.",
        _AUDIT,
        "Make one to five screenshots per platform: a flow with a fixed time and a `shot` for "
        "each, run with flow_run(store_dir=…). Make the store's icons with image_prep.",
        "Write release notes, and a description if the app is new.",
        "Call pebble_publish without confirm: it sends nothing. If it is not listed, capabilities "
        "says how to unlock it.",
        "Show me the preview, and stop. Publishing is public at once and cannot be undone, so "
        "pass confirm=true only after I say so.",
    )


def companion_persona() -> str:
    """Speak as the companion, in its present mood."""
    from pebble_mcp.companion import persona, store

    return persona.persona(service(store.Store))


def rubber_duck(problem: Annotated[str, Arg("The bug, if you can already say")] = "") -> str:
    """Talk a bug through with the companion, which only asks."""
    from pebble_mcp.companion import persona, store

    return persona.rubber_duck(service(store.Store), problem)


_COMPANION = [Prompt(companion_persona), Prompt(rubber_duck)]
PROMPTS = [Prompt(write) for write in (make_watchface, port_app, debug_crash, prepare_release)]


def within(scope: Scope) -> list[Prompt]:
    """Every plan needs tools that write, which the ring and a read-only caller lack."""
    if scope.ring or scope.read_only:
        return []
    return PROMPTS + _COMPANION if scope.companion else PROMPTS


def find(name: str, scope: Scope) -> Prompt:
    offered = {prompt.name: prompt for prompt in within(scope)}
    if name not in offered:
        raise NotFoundError(
            f"There is no prompt {quoted(name)}.",
            "prompts/list has all that this server or token offers.",
            choose_from(name, offered),
        )
    return offered[name]


def _described(platform: Platform) -> str:
    shape = "round" if platform.round else "rectangular"
    colors = "64 colours" if platform.color else "black and white"
    size = f"{platform.width}x{platform.height}, {shape}, {colors}"
    return f"{platform} ({platform.watches[0]}: {size}, {platform.app_memory // 1024} KB of memory)"


def _plan(goal: str, *steps: str) -> str:
    return "\n".join([goal, "", *(f"{number}. {step}" for number, step in enumerate(steps, 1))])
