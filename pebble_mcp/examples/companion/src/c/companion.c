// The companion on the wrist. Its pictures are art/*.svg, converted with pdc_convert.
#include <pebble.h>

#define PET_SIZE 80
#define TIME_HEIGHT 32
#define CAPTION_HEIGHT 24

// In the order of the lists in src/pkjs/index.js.
static const uint32_t MOODS[] = {
    RESOURCE_ID_CONTENT, RESOURCE_ID_PURRING, RESOURCE_ID_BLUSHING, RESOURCE_ID_SMUG,
    RESOURCE_ID_SLEEPY,  RESOURCE_ID_WORRIED, RESOURCE_ID_LONELY};
static const uint32_t OUTFITS[] = {RESOURCE_ID_EVERYDAY_SCARF, RESOURCE_ID_RAINCOAT,
                                   RESOURCE_ID_OVERSIZED_SLEEPY_HOODIE, RESOURCE_ID_CYBER_MAID};

static Window *s_window;
static uint8_t s_mood, s_outfit;
static char s_caption[16] = "Hello";

static void draw_picture(GContext *ctx, uint32_t resource, GPoint at) {
  GDrawCommandImage *picture = gdraw_command_image_create_with_resource(resource);
  if (picture) {
    gdraw_command_image_draw(ctx, picture, at);
    gdraw_command_image_destroy(picture);
  }
}

static void draw_line(GContext *ctx, const char *text, const char *font, GRect box) {
  graphics_draw_text(ctx, text, fonts_get_system_font(font), box,
                     GTextOverflowModeTrailingEllipsis, GTextAlignmentCenter, NULL);
}

static void draw(Layer *layer, GContext *ctx) {
  graphics_context_set_fill_color(ctx, GColorWhite);
  graphics_fill_rect(ctx, layer_get_bounds(layer), 0, GCornerNone);

  // Under Quick View a small screen has room only for the time and the pet.
  const GRect room = layer_get_unobstructed_bounds(layer);
  const bool has_caption = room.size.h >= TIME_HEIGHT + PET_SIZE + CAPTION_HEIGHT;
  const int top = (room.size.h - TIME_HEIGHT - PET_SIZE - (has_caption ? CAPTION_HEIGHT : 0)) / 2;

  char clock[8];
  const time_t now = time(NULL);
  strftime(clock, sizeof(clock), clock_is_24h_style() ? "%H:%M" : "%I:%M", localtime(&now));
  graphics_context_set_text_color(ctx, GColorBlack);
  draw_line(ctx, clock, FONT_KEY_GOTHIC_28_BOLD, GRect(0, top - 2, room.size.w, TIME_HEIGHT));

  const GPoint at = GPoint((room.size.w - PET_SIZE) / 2, top + TIME_HEIGHT);
  draw_picture(ctx, RESOURCE_ID_BODY, at);
  draw_picture(ctx, OUTFITS[s_outfit], at);
  draw_picture(ctx, MOODS[s_mood], at);
  if (has_caption) {
    const GRect box = GRect(0, at.y + PET_SIZE - 2, room.size.w, CAPTION_HEIGHT);
    draw_line(ctx, s_caption, FONT_KEY_GOTHIC_18_BOLD, box);
  }
}

static void redraw(void) { layer_mark_dirty(window_get_root_layer(s_window)); }
static void on_minute(struct tm *now, TimeUnits changed) { redraw(); }
static void on_quick_view(void *context) { redraw(); }

static void on_message(DictionaryIterator *message, void *context) {
  const Tuple *mood = dict_find(message, MESSAGE_KEY_MOOD);
  const Tuple *outfit = dict_find(message, MESSAGE_KEY_OUTFIT);
  const Tuple *caption = dict_find(message, MESSAGE_KEY_CAPTION);
  if (mood && mood->value->uint8 < ARRAY_LENGTH(MOODS)) {
    s_mood = mood->value->uint8;
  }
  if (outfit && outfit->value->uint8 < ARRAY_LENGTH(OUTFITS)) {
    s_outfit = outfit->value->uint8;
  }
  if (caption && caption->type == TUPLE_CSTRING) {
    snprintf(s_caption, sizeof(s_caption), "%s", caption->value->cstring);
  }
  redraw();
}

int main(void) {
  s_window = window_create();
  layer_set_update_proc(window_get_root_layer(s_window), draw);
  window_stack_push(s_window, false);
  tick_timer_service_subscribe(MINUTE_UNIT, on_minute);
  unobstructed_area_service_subscribe((UnobstructedAreaHandlers){.did_change = on_quick_view},
                                      NULL);
  app_message_register_inbox_received(on_message);
  app_message_open(128, 16);
  app_event_loop();
  window_destroy(s_window);
}
