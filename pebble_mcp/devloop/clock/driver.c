// A clock for the emulated watch that can skip the time in which nothing happens.
//
// QEMU's RTC follows the host's clock, and cannot be hurried. So driver.py loads this into unused
// flash of the running emulator, and points the firmware's clock driver, tick interrupt and sleep
// routine at it. All that lies above those runs unchanged: when every task is waiting, the clock
// moves to the end of the shortest wait, as it does in a real watch's tickless sleep.
// Names in capitals that are not defined here are addresses, given on the command line.

#include <stdbool.h>
#include <stdint.h>

// driver.py has the same fields. All zero is QEMU's own clock.
typedef struct {
  // The server writes these.
  uint32_t wanted;      // Step the clock.
  uint32_t limit;       // While stepping, `now` goes no further than this,
  uint32_t delivered;   // and only while this equals `sent`.
  uint32_t unattended;  // Real ms since the server last cleared this.
  uint32_t holding;     // A time that is set does not run on.

  uint32_t stepping;
  uint32_t now;    // While stepping: ms since `base`.
  uint32_t sent;   // Counts what the phone or the server must see before time goes on.
  uint32_t busy;   // Real ms since the firmware was last idle.
  uint32_t epoch;  // The time of day at `base`, or 0 to follow the RTC.
  uint32_t held;   // The time of day while it stands still.
  uint32_t base;   // Seconds since boot.
  uint32_t ahead;  // While not stepping: what turns QEMU's ms into ms since `base`.
  uint32_t batch;  // While the accelerometer is paused: how it was set.
  uint32_t queued;  // `set_sampling` is about to run.
} State;

#define WORD(address) (*(volatile uint32_t *)(address))
#define CALL(address, ...) ((uint32_t (*)())((address) | 1))(__VA_ARGS__)
#define RTC_SECONDS WORD(RTC)
#define RTC_CONTROL WORD(RTC + 0x0c)
#define RTC_MS WORD(RTC + 0x10)

enum {
  // Work this short takes none of the watch's time, so that a busy host does not change a run.
  FREE_WORK_MS = 250,
  // If the server has died, the clock runs on by itself.
  UNATTENDED_MS = 60000,
  TICK_WAIT_MS = 1100,
};
enum { TIME_ENDPOINT = 11, VERSION_ENDPOINT = 16, LOG_ENDPOINT = 2006 };
enum { HEADER_BYTES = 4, LOG_LEVEL_AT = 24, LOG_LEVEL_ERROR = 1 };

static volatile State *const s = (State *)STATE;

static uint32_t lock(void) {
  uint32_t mask;
  __asm volatile("mrs %0, primask\n cpsid i" : "=r"(mask)::"memory");
  return mask;
}

static void unlock(uint32_t mask) { __asm volatile("msr primask, %0" ::"r"(mask) : "memory"); }

static uint32_t milliseconds(void) { return s->stepping ? s->now : RTC_MS + s->ahead; }

static uint32_t time_of_day(uint32_t ms) {
  if (s->held && !s->stepping) {
    return s->held;
  }
  return s->epoch ? s->epoch + ms / 1000 : RTC_SECONDS;
}

static bool may_advance(void) { return s->now < s->limit && s->delivered == s->sent; }

static void begin(void) {
  uint32_t ms = milliseconds();
  s->epoch = time_of_day(ms);
  s->base += ms / 1000;
  s->now = ms % 1000;
  s->busy = 0;
  s->stepping = true;
}

static void end(void) {
  RTC_SECONDS = time_of_day(s->now);
  s->held = s->holding ? time_of_day(s->now) : 0;
  s->ahead = s->now - RTC_MS;
  s->stepping = s->wanted = s->busy = 0;
}

// The step counter's 25 samples a second would be nine tenths of the work, and on a watch that
// lies still they count nothing. An app that subscribes starts them again, through the firmware.
static bool sampling_is_useless(void) {
  if (!s->stepping) {
    return false;
  }
  for (uint32_t it = WORD(S_DATA_SUBSCRIBERS); it; it = WORD(it)) {
    uint8_t task = *(uint8_t *)(it + SUBSCRIBER_TASK_AT);
    if (task == APP_TASK || task == WORKER_TASK) {
      return false;
    }
  }
  return true;
}

static bool must_pause_sampling(void) { return WORD(S_NUM_FIFO_SAMPLES) && sampling_is_useless(); }

static bool must_resume_sampling(void) { return s->batch && !sampling_is_useless(); }

// In a task, since the accelerometer's driver takes a mutex.
static void set_sampling(void *unused) {
  if (must_pause_sampling()) {
    s->batch = WORD(S_NUM_FIFO_SAMPLES);
    CALL(ACCEL_SET_NUM_SAMPLES, 0);
  } else if (must_resume_sampling()) {
    if (!WORD(S_NUM_FIFO_SAMPLES)) {
      CALL(ACCEL_SET_NUM_SAMPLES, s->batch);
    }
    s->batch = 0;
  }
  s->queued = false;
}

void new_rtc_init(void) {
  for (unsigned at = 0; at < sizeof(State); at += 4) {
    WORD(STATE + at) = 0;
  }
  RTC_CONTROL = 0;
}

uint64_t new_rtc_get_ticks(void) {
  uint32_t mask = lock();
  uint64_t ticks = (uint64_t)s->base * 1000 + milliseconds();
  unlock(mask);
  return ticks;
}

void new_rtc_get_time_ms(uint32_t *seconds, uint16_t *fraction) {
  uint32_t mask = lock();
  uint32_t ms = milliseconds(), whole = time_of_day(ms);
  ms = s->held && !s->stepping ? 0 : ms % 1000;
  unlock(mask);
  *seconds = whole;
  *fraction = ms;
}

uint32_t new_rtc_get_time(void) {
  uint32_t mask = lock();
  // The RTC's seconds and the apps' ticks are out of phase. Beginning at a tick loses none.
  bool for_tick = (uint32_t)__builtin_return_address(0) - PUBLISHER < PUBLISHER_BYTES;
  if (for_tick && s->wanted && !s->stepping) {
    begin();
  }
  uint32_t seconds = time_of_day(milliseconds());
  unlock(mask);
  return seconds;
}

void new_rtc_get_time_tm(void *result) {
  uint32_t seconds = new_rtc_get_time();
  CALL(LOCALTIME_R, &seconds, result);
}

void new_rtc_set_time(uint32_t seconds) {
  uint32_t mask = lock();
  RTC_SECONDS = seconds;
  s->held = s->holding ? seconds : 0;
  s->epoch = s->stepping ? seconds - s->now / 1000 : 0;
  unlock(mask);
}

// The scheduler is suspended here, and runs the pended tick when it resumes.
void new_vPortSuppressTicksAndSleep(void) {
  uint32_t mask = lock();
  if (s->stepping) {
    s->busy = 0;
  }
  if (CALL(ETASKCONFIRMSLEEPMODESTATUS) && !WORD(UXPENDEDTICKS)) {
    if (s->stepping && may_advance()) {
      uint32_t idle = WORD(XNEXTTASKUNBLOCKTIME) - WORD(XTICKCOUNT), room = s->limit - s->now;
      uint32_t skip = idle < room ? idle : room;
      s->now += skip;
      WORD(XTICKCOUNT) += skip - 1;
      WORD(UXPENDEDTICKS) = 1;
    } else {
      __asm volatile("dsb\n wfi\n isb");
    }
  }
  unlock(mask);
}

// The scheduler's ticks never fall behind `now`. They go on while it stands, so that the watch
// can talk to the phone; a task that is woken early by that reads the clock and waits again.
void new_SysTick_Handler(void) {
  uint32_t mask = lock();
  bool counts = true;
  if (!s->stepping) {
    bool in_phase = s->epoch && !s->held;
    if (s->wanted && (in_phase || ++s->busy > TICK_WAIT_MS)) {
      begin();
    }
  } else if (!s->wanted || ++s->unattended > UNATTENDED_MS) {
    end();
  } else if (may_advance()) {
    // The firmware does not sleep through a wait of one tick.
    counts = ++s->busy > FREE_WORK_MS || WORD(XNEXTTASKUNBLOCKTIME) - WORD(XTICKCOUNT) <= 1;
    s->now += counts;
  }
  unlock(mask);
  if (!s->queued && (must_pause_sampling() || must_resume_sampling())) {
    s->queued = true;
    bool switches;
    CALL(SYSTEM_TASK_ADD_CALLBACK_FROM_ISR, set_sampling, 0, &switches);
  }
  if (counts) {
    CALL(SYSTICK_HANDLER);
  }
}

// Ordinary log lines, and answers to the server's own questions, do not stop the clock.
void new_send_next(void **transport) {
  void *session = *transport;
  uint32_t length = s->stepping ? CALL(COMM_SESSION_SEND_QUEUE_GET_LENGTH, session) : 0;
  for (uint32_t at = 0; at + HEADER_BYTES <= length;) {
    uint8_t head[HEADER_BYTES], level = 0;
    CALL(COMM_SESSION_SEND_QUEUE_COPY, session, at, HEADER_BYTES, head);
    uint32_t endpoint = head[2] << 8 | head[3];
    if (endpoint == LOG_ENDPOINT && at + LOG_LEVEL_AT < length) {
      CALL(COMM_SESSION_SEND_QUEUE_COPY, session, at + LOG_LEVEL_AT, 1, &level);
    }
    if (endpoint != TIME_ENDPOINT && endpoint != VERSION_ENDPOINT && level <= LOG_LEVEL_ERROR) {
      s->sent++;
    }
    at += HEADER_BYTES + (head[0] << 8 | head[1]);
  }
  CALL(SEND_NEXT, transport);
}
