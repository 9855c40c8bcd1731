// What tests/fixtures/faults needs of the SDK's header.
#include <stdbool.h>
#include <stddef.h>

typedef unsigned char uint8_t;
typedef unsigned int uint32_t;
typedef struct Window Window;
typedef struct Layer Layer;
typedef struct TextLayer TextLayer;
typedef struct GBitmap GBitmap;
typedef struct DictionaryIterator DictionaryIterator;
typedef void *ClickRecognizerRef;
typedef void (*ClickHandler)(ClickRecognizerRef, void *);
typedef int TimeUnits;
typedef struct { void (*load)(Window *), (*unload)(Window *); } WindowHandlers;
typedef struct { const uint32_t *durations; uint32_t count; } VibePattern;
typedef struct { uint32_t key; struct { int int32; } value[1]; } Tuple;
struct tm;

enum { GBitmapFormat1Bit, GTextAlignmentLeft, SECOND_UNIT, BUTTON_ID_SELECT, FONT_KEY_GOTHIC_24_BOLD };
#define GRect(x, y, w, h) (x + y + w + h)
#define GSize(w, h) (w * h)
#define APP_LOG(level, ...) app_log(__VA_ARGS__)
#define SDK(name) void *name();
#include "sdk.h"
