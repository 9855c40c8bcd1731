"""An install sends only what the watch lacks, with the same outcome as a whole one."""

import pytest

from pebble_mcp.devloop.phone import pins
from tests import probe
from tests.fakes import phone
from tests.fakes.bundles import make_pbw
from tests.fakes.projects import noise

OTHER = "3d0b6a5e-52c4-4a0c-8f0e-6f1f4f7f2b19"


@pytest.fixture
def hooked(fake_emulator):
    """The real pypkjs, and firmware that names an app's storage by its UUID."""
    phone.set_quirks("real-pypkjs")
    image = fake_emulator / "sdk-core/pebble/emery/qemu/qemu_micro_flash.bin"
    image.write_bytes(b"\0ps" + b"%02x" * 16 + b"\0")


def test_only_what_changed_is_sent(hooked, tools, machine):
    def install(code=b"", resources=b"1", script="1", **more):
        source = f"console.log('script {script}');"
        options = {"code": b"// logs: code " + code, "resources": resources, "javascript": source}
        (machine / "app.pbw").write_bytes(make_pbw(**options | more))
        before = len(phone.notes("sent"))
        answer = tools.ok("pebble_install", target="app.pbw")
        assert probe.said(answer, f"script {script}") and "recovery" not in answer
        assert probe.said(answer, f"code {code.decode()}".strip())
        return phone.notes("sent")[before:]

    whole = ["binary", "resources"]
    assert install() == whole
    assert install(script="2") == []
    assert install(code=b"2") == ["binary"]
    assert install(uuid=OTHER) == whole
    assert install(code=b"2", resources=noise(60_000)) == ["resources"]
    assert install(name="Renamed") == whole
    phone.set_quirks("real-pypkjs", "evicts-apps")
    assert install(name="Renamed") == whole
    tools.ok("emu_input", steps=f"pin {pins.example()}")
    assert install(name="Renamed") == whole


def test_an_update_runs_the_new_code_and_erases_as_asked(any_phone, tools, request):
    if any_phone == "fake":
        request.getfixturevalue("hooked")
    app = probe.make()

    def install(**options):
        answer = tools.ok("pebble_install", target=app, **options)
        launches = next(line for line in answer["logs"] if "js launches" in line)
        return answer["text"][0], launches[-1], answer

    install()
    tools.ok("emu_input", button="up")
    assert install(reset="none")[:2] == ("Count 1", "2")
    assert install()[:2] == ("Count 0", "1")
    assert install(reset="none")[:2] == ("Count 0", "2")
    probe.define(app, CRASH_AT_LAUNCH=1)
    assert "crash" in tools.fails("pebble_install", target=app)
