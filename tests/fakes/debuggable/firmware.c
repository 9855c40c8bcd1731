// The names that the debugger looks for in a firmware. Each struct is laid out unlike the real one,
// so that an offset taken from anywhere but the debug information fails. The bodies never run:
// they only say which calls a function can make.
typedef unsigned int word;
typedef struct { word high_water_mark, end, current_size, begin; } Heap;
typedef struct { word Size : 20, is_allocated : 1; word PrevSize; word Data; } HeapInfo_t;
typedef struct { struct { short y, x; } origin; struct { short h, w; } size; } Rectangle;
typedef struct {
  word first_child, next_sibling, update_proc, property_changed_proc;
  Rectangle frame, bounds;
  unsigned short parent;
  unsigned short hidden : 1, clips : 1;
} Layer;
typedef struct { Layer layer; word text; } TextLayer;
typedef struct { Layer layer; } Window;
typedef struct { word window; } WindowStackItem;
typedef struct {
  struct { word list_head; } window_stack;
  Heap heap;
  struct { word tick_units; } tick_timer_service_state;
  struct { char buffer[64]; } framebuffer;
} AppState;
typedef struct { word load_end, load_start, task_handle, app_md, safe_to_kill; } ProcessContext;
typedef struct { word flags; char uuid[16]; } PebbleProcessMd;
typedef struct { word pxStack, pvThreadLocalStoragePointers[2], pxTopOfStack; } TCB_t;
typedef enum {
  PEBBLE_NULL_EVENT, PEBBLE_TICK_EVENT, PEBBLE_BUTTON_UP_EVENT, PEBBLE_RENDER_FINISHED_EVENT
} PebbleEventType;
typedef struct { PebbleEventType type; struct { word tick_time; } clock_tick; } PebbleEvent;
typedef enum { APP_MSG_OK } AppMessageResult;
typedef struct { word next_page, page_flags; } PageHeader;
typedef struct { word file_namelen, file_size; } FileHeader;
typedef struct { word magic; } SettingsFileHeader;
typedef struct { word val_len : 12, key_len : 12, flags : 8; } SettingsRecordHeader;

ProcessContext s_app_task_context, s_worker_task_context;
AppState state;
PebbleProcessMd about;
TCB_t task;
WindowStackItem top_item;
word g_app_load_address, g_worker_load_address;
word s_app_state_ptr, pxCurrentTCB, xTickCount, s_ftl_size, s_pfs_page_count, s_region_list[2];
void (*callback)(void);

#define LEAF(name) void name(void) {}
LEAF(app_state_get_heap) LEAF(heap_free) LEAF(heap_malloc) LEAF(idle)
LEAF(mem_manage_handler_c) LEAF(passert_failed_no_message) LEAF(pfs_open)
LEAF(process_manager_process_cleanup) LEAF(settings_raw_iter_init) LEAF(sys_get_pebble_event)
LEAF(text_layer_update_proc) LEAF(usagefault_handler_c) LEAF(vTaskSwitchContext)
LEAF(window_stack_get_top_window)

void prv_app_task_main(void) { callback(); }
void dispatch(void) { volatile word handler = 0; callback(); }

#define SDK(name) void name(void) { \
  heap_malloc(); heap_free(); passert_failed_no_message(); sys_get_pebble_event(); dispatch(); }
#include "sdk.h"
#undef SDK
#define SDK(name) name,
void (*const g_pbl_system_tbl[])(void) = {
#include "sdk.h"
};
