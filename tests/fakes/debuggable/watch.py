"""A stand-in watch with a gdb stub, and the twin of tests/fixtures/faults that it runs."""

import re
import struct
import threading
import time
from contextlib import ExitStack
from pathlib import Path

from tests.fakes.debuggable import system
from tests.fakes.debuggable.processor import SP, Binary
from tests.fakes.debuggable.stub import PC, Stub
from tests.fakes.firmware import Firmware
from tests.fakes.probe_app import SELECT, Crashed, ProbeApp, line_of

# In firmware.c's Layer and TextLayer.
_FRAME, _TEXT = 16, 36


def actions(source):
    return re.findall(r"\w+", source.split("s_actions[] = {")[1].split("}")[0])


class DebuggableFirmware(Firmware):
    def serve_gdb(self, port):
        self.stub = Stub(port, old="old-stub" in self.quirks())
        self.cpu = system.System(self.stub, Binary(Path.home() / "firmware.elf", 0))
        self.binary = Binary(Path.home() / "app.elf", system.LOAD)
        self.app_class = FaultsApp

    def receive(self, packet):
        self.stub.wait_until_running()
        super().receive(packet)

    def advance(self):
        if self.app and self.app.ticks and int(time.time()) != self.app.ticked:
            self._tell("on_second")

    def _tell(self, event, *arguments):
        with self.stub.lock:
            return super()._tell(event, *arguments)

    def _close_app(self):
        with self.stub.lock:
            if self.app:
                self.app.close()
        super()._close_app()


class FaultsApp(ProbeApp):
    def __init__(self, watch, uuid, source, keys):
        super().__init__(watch, uuid, source, keys)
        self.cpu, self.stub, self.at = watch.cpu, watch.stub, watch.binary.symbols
        self.chosen, self.ticks, self.ticked, self.alive = "replace", False, 0, True
        self._main = ExitStack()
        with self.stub.lock:
            self.cpu.start(watch.binary, uuid)
            self._main.enter_context(self.cpu.calling(self.at["main"], indirect=True))
            self.window = self.create("window_create", "s_window")
            self.detail = self.create("window_create", "s_detail")
            self.title = self.create("text_layer_create", "s_title")
            self.icon = self.create("gbitmap_create_blank", "s_icon")
            # The loader relocates the app's pointers.
            self.stub.put(self.at["s_next"], self.stub.word(self.at["s_next"]) + system.LOAD)
            self.stub.put(self.window, self.title)
            self.stub.put(self.title + 8, self.cpu.at["text_layer_update_proc"] | 1)
            self.stub.put(self.cpu.at["state"], self.cpu.at["top_item"])
            self.stub.put(self.cpu.at["top_item"], self.window)
            self.place(self.window, 0, 0, *watch.platform.size)
            self.place(self.title, 30, 70, 140, 40)
            self.stub.put(self.title + _TEXT, self.text_at("Ready"))
            self._loop = self.cpu.in_sdk("app_event_loop")
            self._loop.__enter__()
            self.cpu.wait()

    def draw(self, platform):
        self.count, self.clock = 0, ""
        return super().draw(platform)

    def close(self):
        was_alive, self.alive = self.alive and not self.watch.hung, False
        if was_alive:
            self.stub.put(self.cpu.at["pxCurrentTCB"], self.cpu.at["task"])
            del self.cpu.frames[2:]
            self.destroy("gbitmap_destroy", self.icon)
            self.destroy("text_layer_destroy", self.title)
            self.destroy("window_destroy", self.detail)
            self.destroy("window_destroy", self.window)
            self._main.close()
            self.leaked = self.stub.word(self.cpu.heap + 8)
        self.cpu.end()

    def on_message(self, body):
        key, _, _, value = struct.unpack_from("<IBHi", body, 1)
        if key == 0:
            self.chosen = actions(self.source)[value]
        else:
            self.handle("received", self.no_tuple)

    def on_click(self, button):
        if button == SELECT and self.chosen in ("hang", "blocked"):
            threading.Thread(target=self.handle, args=[self.chosen], daemon=True).start()
        elif button == SELECT:
            self.handle(self.chosen)

    def on_tick(self, _now):
        pass

    def on_second(self):
        self.ticked = int(time.time())
        with self.cpu.event(system.TICK, "tick", self.ticked):
            self.redraw()
        with self.cpu.event(system.RENDER_FINISHED):
            pass

    def handle(self, function, action=None):
        try:
            with self.stub.lock, self.cpu.event(system.BUTTON_UP, function):
                (action or getattr(self, function))()
        except Crashed:
            self.alive = False
            raise
        except _Killed:
            pass

    def create(self, call, variable=None, size=40):
        with self.cpu.in_sdk(call, size) as result:
            result.append(self.cpu.malloc(size))
        if variable:
            self.stub.put(self.at[variable], result[-1])
        return result[-1]

    def destroy(self, call, pointer):
        with self.cpu.in_sdk(call, pointer):
            self.cpu.free(pointer)

    def call(self, name, *arguments, result=0):
        with self.cpu.in_sdk(name, *arguments) as results:
            results.append(result & 0xFFFFFFFF)

    def place(self, layer, x, y, width, height):
        self.stub.view(layer + _FRAME, 8)[:] = struct.pack("<4h", y, x, height, width)

    def text_at(self, text):
        self.words = text
        return system.LOAD + bytes(self.stub.view(system.LOAD, 0x4000)).index(f"{text}\0".encode())

    def at_line(self, tag):
        self.cpu.at_line(line_of(f"[{tag}]", self.source))

    def redraw(self):
        with self.cpu.calling(self.at["redraw"]):
            self.call("layer_mark_dirty")

    def show(self, text):
        with self.cpu.calling(self.at["show"]), self.cpu.in_sdk("text_layer_set_text"):
            self.cpu.write(self.title + _TEXT, self.text_at(text))

    def replace(self):
        self.destroy("gbitmap_destroy", self.icon)
        self.icon = self.create("gbitmap_create_blank", "s_icon", 72)
        self.show("Replaced")

    def no_tuple(self):
        self.at_line("no_tuple")
        self.cpu.read(4)

    def null_pointer(self):
        with self.cpu.calling(self.at["show"], 4):
            self.at_line("show")
            self.cpu.read(4)

    def in_firmware(self):
        with self.cpu.in_sdk("strlen"):
            self.cpu.read(0)

    def null_callback(self):
        _, returns_to = self.cpu.branch(None)
        self.cpu.registers[SP + 1 :] = returns_to | 1, 0
        self.cpu.fault(system.BAD_STATE)

    def failed_check(self):
        with self.cpu.in_sdk("text_layer_set_text"):
            self.cpu.fail_check()

    def use_after_free(self):
        self.destroy("text_layer_destroy", self.title)
        with self.cpu.in_sdk("text_layer_set_text"):
            self.cpu.write(self.title + _TEXT, 0)

    def double_free(self):
        pointer = self.create("malloc", size=20)
        self.destroy("free", pointer)
        with self.cpu.in_sdk("free", pointer):
            self.cpu.fail_check()

    def overrun(self):
        pointer = self.create("malloc", size=8)
        with self.cpu.in_sdk("strcpy"):
            self.cpu.write(pointer + 8, self.stub.word(pointer + 8))

    def out_of_memory(self):
        while self.create("malloc", size=4096):
            pass
        self.at_line("out_of_memory")
        self.cpu.fault(system.DATA_FAULT)

    def big_local(self):
        self.cpu.registers[PC] = self.at["big_local"]
        self.cpu.fault(system.STACK_LIMIT)

    def recursion(self):
        while self.cpu.registers[SP] > system.STACK + 24:
            self.cpu.enter(self.at["depth"], *self.cpu.branch(self.at["depth"]))
        self.cpu.fault(system.STACK_LIMIT)

    def hang(self):
        self.watch.hung = True
        while True:
            self.at_line("hang")
            with self.cpu.calling(self.at["redraw"]), self.cpu.in_sdk("layer_mark_dirty"):
                self._yield()

    def blocked(self):
        with self.cpu.in_sdk("psleep"):
            self.cpu.block()
            self.alive = False
            while self.watch.app is self:
                self.stub.lock.wait(0.05)
            raise _Killed

    def leak(self):
        with self.cpu.in_sdk("window_stack_push"), self.cpu.handling("detail_load"):
            self.create("gbitmap_create_blank", size=320)

    def buzz(self):
        self.call("vibes_enqueue_custom_pattern", self.at["durations"], 3)
        self.call("vibes_short_pulse")

    def wakeups(self):
        self.call("wakeup_schedule", result=1)
        self.call("wakeup_schedule", result=-8)

    def ticking(self):
        self.call("tick_timer_service_subscribe", 1)
        self.stub.put(self.cpu.at["state"] + 20, 1)
        self.ticks = True

    def local_text(self):
        text = self.cpu.registers[SP] - 16
        self.call("text_layer_set_text", self.title, text)
        self.stub.put(self.title + _TEXT, text)

    def repaint(self):
        self.redraw()

    def no_resource(self):
        self.call("gbitmap_create_with_resource")

    def smash(self):
        self.call("app_log")
        self.cpu.registers[SP:] = self.cpu.frames[-1][1], self.cpu.registers[PC] | 1, 0x206F7420
        self.cpu.fault(system.BAD_STATE)

    def stale(self):
        self.destroy("text_layer_destroy", self.title)
        self.create("malloc")
        with self.cpu.in_sdk("text_layer_destroy", self.title):
            self.cpu.fault(system.DATA_FAULT, 0x74747474)

    def stale_window(self):
        self.destroy("window_destroy", self.detail)
        self.create("malloc", size=3)
        self.call("window_stack_push", self.detail)

    def far_overrun(self):
        pointer = self.cpu.registers[0] = self.create("malloc", size=3)
        self.at_line("far_overrun")
        self.cpu.write(pointer + 16, 1)

    def outside(self):
        self.place(self.title, 0, 400, 140, 40)
        self.words = ""

    def _yield(self):
        self.stub.lock.wait(0.005)
        self.stub.wait_until_running()
        if not self.alive:
            raise _Killed


class _Killed(Exception):
    pass
