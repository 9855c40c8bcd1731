"""The real firmware loads our PDCs, and draws the pixels of our preview."""

from pathlib import Path

import pytest
from PIL import Image

from pebble_mcp import platforms
from pebble_mcp.design import palette
from pebble_mcp.design.pdc import format, preview
from tests.design.drawings import FEATURES, SKY, differing, svg
from tests.fakes.projects import make_project
from tests.places import FIXTURES

FRAME_AT, IMAGE_AT = (32, 20), (50, 110)


def circles(fill, width):
    """Radii of 1 to 9 pixels on the grid, which become the format's own circles."""
    places = ((13.5 + 26 * (radius % 3), 13.5 + 26 * (radius // 3)) for radius in range(9))
    shapes = (f'<circle cx="{x}" cy="{y}" r="{r}"/>' for r, (x, y) in enumerate(places, 1))
    root = f'viewBox="0 0 80 80" fill="{fill}" stroke="#000" stroke-width="{width}"'
    return svg("".join(shapes), root)


def wrong_pixels(tools, root, platform, sources, **options):
    """For each SVG, how many pixels on the emulator are not those of the preview."""
    (root / "frames").mkdir(parents=True)
    for number, source in enumerate(sources.values()):
        (root / "frames" / f"{number}.svg").write_text(source)
    (root / "still.svg").write_text(svg(FEATURES["circle"]))
    options |= {"out_path": root / "resources", "platform": platform}
    files = {
        "wscript": (FIXTURES / "text_app" / "wscript").read_text(),
        "src/c/main.c": (FIXTURES / "pdc_app" / "src" / "c" / "main.c").read_text(),
    }
    make_project(root)
    made = [
        tools.ok("pdc_convert", svg_text=root / "frames", **{"size": "80x80"} | options),
        tools.ok("pdc_convert", svg_text=root / "still.svg", **options),
    ]
    media = [answer["resource"] for answer in made]
    make_project(root, files, targetPlatforms=[platform.name], resources={"media": media})
    sequence, still = (format.decode(Path(answer["path"]).read_bytes()) for answer in made)

    def wrong(answer, drawing, frame, at):
        background = SKY if platform.color else palette.WHITE
        expected = preview.draw(frame, drawing.size, background, preview.screen_of(platform))
        with Image.open(answer["path"]) as screen:
            box = (*at, at[0] + expected.width, at[1] + expected.height)
            return differing(screen.convert("RGB").crop(box), expected, 1)

    try:
        answer = tools.ok("pebble_install", target=root, platform=platform)
        counts = {"still": wrong(answer, still, still.frames[0], IMAGE_AT)}
        for name, frame in zip(sources, sequence.frames, strict=True):
            counts[name] = wrong(answer, sequence, frame, FRAME_AT)
            answer = tools.ok("emu_input", action="press", button="select")
    finally:
        tools.ok("emu_stop")
    return counts


@pytest.mark.parametrize("precise", [True, False])
@pytest.mark.parametrize("platform", ["emery", "flint"])
def test_the_emulator_draws_the_preview(real_emulator, tools, machine, platform, precise):
    sources = {feature: svg(body) for feature, body in FEATURES.items()}
    for fill, width in [("#000", 0), ("none", 1), ("#aaa", 2), ("#aaa", 3), ("none", 5)]:
        sources[f"circles {fill} {width}"] = circles(fill, width)
    counts = wrong_pixels(
        tools, machine / "app", platforms.find(platform), sources, precise=precise
    )
    assert {source: count for source, count in counts.items() if count} == {}
