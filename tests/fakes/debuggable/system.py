"""The stand-in firmware's side of an app's life: loading it, its heap, its events and its faults.
The offsets here are those of firmware.c."""

import uuid
from contextlib import contextmanager

from tests.fakes.debuggable.processor import LR, SP, Processor
from tests.fakes.debuggable.stub import PC, RAM, SYSTEM
from tests.fakes.probe_app import Crashed

STACK, LOAD = RAM + 0x1020, RAM + 0x2000
HEAP_BYTES = 0x1E000
TICK, BUTTON_UP, RENDER_FINISHED = 1, 2, 3
DATA_FAULT, BAD_STATE, STACK_LIMIT = 0x82, 1 << 17, 1 << 20

_HEADER, _ALLOCATED = 8, 1 << 20
_EVENT = LOAD - 8
_EXCEPTION_RETURN = 0xFFFFFFFD


class System(Processor):
    def __init__(self, stub, firmware):
        super().__init__(stub, firmware)
        self.load(firmware)
        self.at = firmware.symbols
        self.heap = self.at["state"] + 4
        self.registers[PC] = self.at["idle"]

    def start(self, app, identity):
        stub, at = self.stub, self.at
        self.app, self.frames = app, []
        self.write(at["g_app_load_address"], LOAD)
        self.load(app)
        stub.view(STACK, LOAD - STACK)[:] = b"\xa5" * (LOAD - STACK)
        stub.view(at["about"] + 4, 16)[:] = uuid.UUID(identity).bytes
        stub.put(at["s_app_task_context"], app.end, LOAD, at["task"], at["about"])
        stub.put(at["s_app_state_ptr"], at["state"])
        stub.put(at["task"], STACK)
        stub.put(at["pxCurrentTCB"], at["task"])
        stub.put(at["state"], 0, 0, app.end + HEAP_BYTES, 0, app.end, 0)
        self._blocks = {}
        self._write_headers()
        self.enter(at["prv_app_task_main"], LOAD - 8, 0)
        self.write(at["s_app_task_context"] + 16, 0)

    def end(self):
        self.stub.put(self.at["pxCurrentTCB"], 0)
        self.enter(self.at["process_manager_process_cleanup"], RAM + 0x1000, 0)
        self.write(self.at["s_app_task_context"], 0, 0, 0, 0)

    def malloc(self, size):
        with self.calling(self.at["heap_malloc"], self.heap, size) as result:
            self.read(self.heap + 12)
            needed, start = _HEADER + (size + 3 & ~3), self.app.end
            for address, taken in sorted(self._blocks.items()):
                if address - start >= needed + _HEADER or address - start == needed:
                    break
                start = address + taken
            if start + needed < self.app.end + HEAP_BYTES:
                self._blocks[start] = needed
                self._write_headers()
                self.stub.view(start + _HEADER, size)[:] = bytes(size)
                result.append(start + _HEADER)
        return result[-1]

    def free(self, pointer):
        with self.calling(self.at["heap_free"], self.heap, pointer):
            self.read(self.heap + 12)
            self._blocks.pop(pointer - _HEADER, None)
            self._write_headers()

    @contextmanager
    def event(self, kind, handler=None, time=0):
        """Receive one in the event loop, and run the block in its handler."""
        self.stub.put(self.at["pxCurrentTCB"], self.at["task"])
        self.stub.put(_EVENT + 4, time)
        self.write(_EVENT, kind)
        self.leave()
        if handler:
            with self.handling(handler):
                yield
        else:
            yield
        self.wait()

    @contextmanager
    def handling(self, handler):
        with self.calling(self.at["dispatch"]):
            self.stub.put(self.frames[-1][1] - 8, self.app.symbols[handler] | 1)
            with self.calling(self.app.symbols[handler], indirect=True):
                yield

    def wait(self):
        function = self.at["sys_get_pebble_event"]
        self.enter(function, *self.branch(function), _EVENT)
        self.block()

    def block(self):
        self.stub.put(self.at["task"] + 12, self.registers[SP])
        self.stub.put(self.at["pxCurrentTCB"], 0)

    def fault(self, status, address=0):
        """Take an exception at the current instruction."""
        registers, stacked = self.registers, max(self.registers[SP] - 32, STACK)
        if stacked > STACK:
            self.stub.put(stacked, *registers[:4], registers[12], registers[LR], registers[PC], 0)
        self.stub.put(SYSTEM + 0xD28, status, 0, 0, address)
        handler = "mem_manage_handler_c" if status == DATA_FAULT else "usagefault_handler_c"
        self.enter(self.at[handler], RAM + 0x1000, _EXCEPTION_RETURN, stacked)
        raise Crashed(0)

    def fail_check(self):
        with self.calling(self.at["passert_failed_no_message"]):
            raise Crashed(0)

    def _write_headers(self):
        spans, at = [], self.app.end
        for address, size in [*sorted(self._blocks.items()), (self.app.end + HEAP_BYTES, 0)]:
            spans += [(at, address - at, 0), (address, size, _ALLOCATED)]
            at = address + size
        before = 0
        for address, size, flag in (span for span in spans if span[1]):
            self.stub.put(address, size // 4 | flag, before)
            before = size // 4
        used = sum(self._blocks.values())
        self.stub.put(self.heap, max(used, self.stub.word(self.heap)))
        self.stub.put(self.heap + 8, used)
