"""The API search: its rules on headers of our own, and its answers on the real ones."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pebble_mcp.devloop.sdk import headers
from pebble_mcp.platforms import NAMES
from tests.fakes.projects import HEADER, install_headers


@pytest.fixture
def ask(tools, fake_sdk):
    install_headers(fake_sdk)
    return lambda query, **more: tools.ok("pebble_api", query=query, **more)


def test_a_name_gives_declaration_documentation_and_platforms(ask):
    answer = ask("`window_stack_push(window, true);`")
    assert answer["match"] == "exact"
    assert answer["results"][0] == {
        "name": "window_stack_push",
        "declaration": "void window_stack_push(Window *window, bool animated);",
        "doc": "Shows a window above the others.\nwindow: The one to show\nanimated: Slide it in",
        "platforms": "all",
    }


@pytest.mark.parametrize(
    ("query", "match", "first"),
    [
        ("WindowStackPush", "exact", "window_stack_push"),
        ("window_stack_psh", "nearest", "window_stack_push"),
        ("stack_push", "nearest", "window_stack_push"),
        ("graphics_draw_image", "nearest", "graphics_draw_bitmap_in_rect"),
        ("graphics_draw_b", "words", "graphics_draw_bitmap_in_rect"),
        ("how do I draw a picture", "words", "graphics_draw_bitmap_in_rect"),
        ("Quick View", "words", "unobstructed_area_service_subscribe"),
        ("GCornerTop", "exact", "GCornerTop"),
        ("WindowHandler", "exact", "WindowHandler"),
        ("GPoint", "exact", "GPoint"),
        ("snprintf", "exact", "snprintf"),
    ],
)
def test_names_slips_and_words(ask, query, match, first):
    answer = ask(query)
    assert (answer["match"], answer["results"][0]["name"]) == (match, first)


def test_a_type_borrows_its_topic(ask):
    row = ask("Window")["results"][0]
    assert (row["doc"], row["members"]) == ("Fills the screen.", "window_stack_push")


@pytest.mark.parametrize(
    ("query", "lacking", "note"),
    [
        ("unobstructed_area_service_subscribe", {"aplite"}, "Not on aplite."),
        ("health_service_sum_today", {"aplite"}, "#if defined(PBL_HEALTH)"),
        ("PBL_ROUND", set(NAMES) - {"chalk", "gabbro"}, "Not on aplite."),
    ],
)
def test_platforms_that_lack_it_are_left_out(ask, query, lacking, note):
    row = ask(query, platform="aplite")["results"][0]
    assert set(row["platforms"]) == set(NAMES) - lacking
    assert note in row["note"]
    assert "(...)" not in row["declaration"]


def test_pages_and_finding_nothing(ask):
    first, second = ask("window", limit=1), ask("window", limit=1, offset=1)
    assert first["has_more"]
    assert [*first["results"], *second["results"]] == ask("window", limit=2)["results"]
    nothing = ask("zzqx")
    assert (nothing["query"], nothing["match"], nothing["results"]) == ("zzqx", "none", [])


def test_no_headers_and_no_query_are_explained(tools, fake_sdk):
    assert "no C headers" in tools.fails("pebble_api", query="window")["error"]
    for query in (" ", "x" * 300):
        assert "empty or too long" in tools.fails("pebble_api", query=query)["error"]


@given(st.text("window_ (*.\\[é1", min_size=1, max_size=20))
def test_any_query_is_answered(ask, query):
    assert ask(f"a{query}")["query"] == f"a{query}"


@given(st.integers(0, len(HEADER)), st.integers(0, 80))
def test_a_damaged_header_yields_only_its_own_words(start, length):
    text = HEADER[:start] + HEADER[start + length :]
    for symbol in headers.parse(text, "pebble.h"):
        assert symbol.name in text
        assert "@param " not in symbol.doc.rstrip().removesuffix("@param")


# Model-labelled: each question, and a part of the name that answers it.
QUESTIONS = {
    "fill a rectangle": "graphics_fill_rect",
    "change the text colour": "set_text_color",
    "is the watch charging": "attery",
    "turn on the backlight": "light_enable",
    "run code after a delay": "app_timer_register",
    "read a stored integer": "persist_read_int",
    "receive a message": "app_message_register_inbox_received",
    "detect a shake": "accel_tap_service_subscribe",
    "update every minute": "tick_timer_service_subscribe",
    "load a custom font": "fonts_load_custom_font",
    "format a date": "strftime",
    "redraw a layer": "layer_mark_dirty",
    "hide a layer": "layer_set_hidden",
    "free heap memory": "heap_bytes_free",
    "point on a circle": "gpoint_from_polar",
    "line thickness": "graphics_context_set_stroke_width",
    "compass heading": "ompass",
    "wake the app later": "wakeup_schedule",
    "close the window": "window_stack_pop",
    "write a log line": "APP_LOG",
    "text_layer_set_alignment": "text_layer_set_text_alignment",
    "graphics_set_fill_color": "graphics_context_set_fill_color",
    "graphics_fill_rectangle": "graphics_fill_rect",
    "layer_get_size": "layer_get_bounds",
    "window_get_layer": "window_get_root_layer",
    "vibes_pulse": "vibes_short_pulse",
    "persist_get_int": "persist_read_int",
    "fonts_get_font": "fonts_get_system_font",
    "GColorDarkBlue": "Blue",
    "bitmap_layer_set_image": "bitmap_layer_set_bitmap",
}
# Written after the search was last tuned. Tuning on these would void the figure in the docs.
HELD_OUT = {
    "draw text": "graphics_draw_text",
    "centre text in a layer": "text_layer_set_text_alignment",
    "background colour of a window": "window_set_background_color",
    "handle the select button": "click_subscribe",
    "phone connection lost": "connection_service_subscribe",
    "steps today": "health_service_sum_today",
    "delete stored data": "persist_delete",
    "scrolling list": "menu_layer",
    "animate a layer's frame": "property_animation_create_layer_frame",
    "why was the app launched": "launch_reason",
    "speech to text": "dictation_session",
    "fill a pie slice": "graphics_fill_radial",
    "custom vibration pattern": "vibes_enqueue_custom_pattern",
    "add an integer to a dictionary": "dict_write_int",
    "read pixels of the screen": "graphics_capture_frame_buffer",
    "which watch model": "watch_info_get_model",
    "stop a timer": "app_timer_cancel",
    "antialiasing": "graphics_context_set_antialiased",
    "start a background worker": "app_worker_launch",
    "shrink a rectangle": "grect_inset",
    "text_layer_new": "text_layer_create",
    "layer_add_sublayer": "layer_add_child",
    "window_push": "window_stack_push",
    "graphics_draw_string": "graphics_draw_text",
    "tick_timer_subscribe": "tick_timer_service_subscribe",
    "app_message_send": "app_message_outbox_send",
    "dict_get": "dict_find",
    "battery_get_state": "battery_state_service_peek",
    "menu_layer_reload": "menu_layer_reload_data",
    "GTextAlignCenter": "GTextAlignmentCenter",
}


@pytest.mark.parametrize(("questions", "misses"), [(QUESTIONS, 2), (HELD_OUT, 5)])
def test_the_real_headers_answer_on_the_first_page(tools, real_sdk, questions, misses):
    missed = []
    for question, wanted in questions.items():
        answer = tools.ok("pebble_api", query=question)
        assert "cut" not in answer
        if not any(wanted in row["name"] for row in answer["results"]):
            missed.append(question)
    assert len(missed) <= misses, missed
