"""Small projects on disk."""

import io
import json
import random
from pathlib import Path

from tests.fakes.bundles import UUID
from tests.fakes.pebble_build import ALL_PLATFORMS

WSCRIPT = Path(__file__).parents[2] / "pebble_mcp" / "examples" / "weather" / "wscript"
MAIN_C = "#include <pebble.h>\n\nint main(void) {\n  app_event_loop();\n}\n"
HEADER = """#pragma once
//! @addtogroup Window
//! \\brief Fills the screen.
//! @{
typedef struct Window Window;

//! Hears of a change in a window.
typedef void (*WindowHandler)(Window *window);

//! Shows a window above
//! the <b>others</b>. ![](stack.png)
//! @param window The one to show
//! @param animated Slide it in
void window_stack_push(Window *window,
                       bool animated);
//! @}

typedef struct GPoint {
  int16_t x;  //!< Across; from the left
} GPoint;

typedef enum {
  //! Both upper corners
  GCornerTop = 3,
} GCornerMask;

void graphics_draw_line(GContext *ctx, GPoint from, GPoint to);
void graphics_draw_bitmap_in_rect(GContext *ctx, const GBitmap *bitmap, GRect box);
void unobstructed_area_service_subscribe(void *handlers);

//! @addtogroup HealthService
//! @{
int health_service_sum_today(int metric);
//! @}
"""


def install_headers(sdk_root):
    """A pebble.h for each platform. On aplite, as in the real one, a macro stands in for a call."""
    call = "unobstructed_area_service_subscribe"
    for name in ALL_PLATFORMS:
        stub = HEADER.replace(f"void {call}(void *handlers);", f"#define {call}(...) (0)")
        folder = sdk_root / "sdk-core" / "pebble" / name / "include"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "pebble.h").write_text(stub if name == "aplite" else HEADER)


def make_later_sdk(sdk_root):
    """Add the marks of an SDK after 4.35: CMake, manifest version 2 and a permission for health."""
    for name, text in {
        "cmake/PebbleSDKConfig.cmake": "",
        "common/tools/pebble_project.py": '"manifestVersion", "configPage", "Health"',
    }.items():
        path = sdk_root / "sdk-core/pebble" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def make_project(root, files=None, *, package=None, **pebble):
    """A sound project. `pebble` and `package` change its manifest; None removes a key or a file."""
    settings = {
        "displayName": "Sample",
        "uuid": UUID,
        "sdkVersion": "3",
        "enableMultiJS": True,
        "targetPlatforms": ["emery"],
        "watchapp": {"watchface": False},
        "messageKeys": [],
        "resources": {"media": []},
    }
    manifest = {"name": "sample", "author": "Example", "version": "1.0.0", **(package or {})}
    manifest["pebble"] = _present(settings | pebble)
    usual = {
        "package.json": json.dumps(_present(manifest), indent=2, ensure_ascii=False) + "\n",
        "wscript": WSCRIPT.read_bytes(),
        "src/c/main.c": MAIN_C,
    }
    for name, content in _present(usual | (files or {})).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return root


def main_with(*statements, top=""):
    """A main.c whose `main` holds these statements, one to a line."""
    body = "".join(f"  {statement}\n" for statement in statements)
    return MAIN_C.replace("\nint main(void) {\n", f"{top}\nint main(void) {{\n{body}")


def line_of(path, text):
    """The number of the first line that holds `text`."""
    lines = path.read_bytes().decode(errors="replace").splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


def noise(size):
    return random.Random(size).randbytes(size)


def png(width=8, height=8, color="black"):
    """With no colour, it has all 64 at random."""
    from PIL import Image  # Here, as the stand-in CLI imports this module at every start.

    size, data = (width, height), io.BytesIO()
    if color:
        Image.new("RGB", size, color).save(data, "PNG")
    else:
        Image.frombytes("RGB", size, noise(width * height * 3)).save(data, "PNG")
    return data.getvalue()


def ttf():
    """The font that Pillow carries."""
    from PIL import ImageFont

    return ImageFont.load_default(10).font_bytes


def _present(table):
    return {key: value for key, value in table.items() if value is not None}
