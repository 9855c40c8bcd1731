"""The app tests/fixtures/faults, on the stand-in with a gdb stub and on the real emulator."""

import shutil
import subprocess
from pathlib import Path

import pytest

from tests.devloop.debug.faults import PROJECT
from tests.fakes.debuggable import compiler


@pytest.fixture(scope="session")
def elf_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("elf")
    try:
        firmware = compiler.compile_firmware(folder)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("needs gcc and binutils that can build for 32-bit x86")
    return firmware, compiler.compile_app(PROJECT, folder)


@pytest.fixture
def fake_app(elf_files, fake_emulator):
    firmware, app = elf_files
    root = Path(shutil.copytree(PROJECT, "faults")).resolve()
    (root / "build" / "emery").mkdir(parents=True)
    shutil.copy(app, root / "build" / "emery" / "pebble-app.elf")
    shutil.copy(firmware, fake_emulator / "sdk-core/pebble/emery/qemu/emery_sdk_debug.elf")
    for file in elf_files:
        shutil.copy(file, Path.home())
    return root


@pytest.fixture
def real_app(real_emulator):
    return Path(shutil.copytree(PROJECT, "faults")).resolve()


@pytest.fixture(params=["fake", pytest.param("real", marks=pytest.mark.sdk)])
def app(request):
    return request.getfixturevalue(f"{request.param}_app")
