"""The Windows side of `va session attach`, against a stand-in for the console."""

import ctypes
import importlib.util
import os
import signal
import sys
from types import SimpleNamespace

import pytest

from va.cli.attach import console


class Kernel32:
    def __init__(self):
        self.modes = {0: 0x1F7, 1: 0x3}
        self.typed = []

    def GetConsoleMode(self, handle, out):
        out._obj.value = self.modes[handle.value or 0]
        return True

    def SetConsoleMode(self, handle, mode):
        self.modes[handle.value or 0] = mode

    def ReadConsoleW(self, handle, buffer, most, count, control):
        if not self.typed:
            return False
        buffer.raw = units = self.typed.pop(0)
        count._obj.value = len(units) // 2
        return True


@pytest.fixture
def windows(monkeypatch):
    kernel32 = Kernel32()
    spec = importlib.util.spec_from_file_location("windows_console", console.__file__)
    module = importlib.util.module_from_spec(spec)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        patch.setattr(signal, "SIGBREAK", 21, raising=False)
        patch.setattr(ctypes, "WinDLL", lambda name: kernel32, raising=False)
        patch.setitem(sys.modules, "msvcrt", SimpleNamespace(get_osfhandle=int))
        spec.loader.exec_module(module)
    module.sys = SimpleNamespace(platform="win32")
    module.os = SimpleNamespace(**{**vars(os), "isatty": lambda descriptor: True})
    return module, kernel32


def test_raw_mode_is_undone_after_a_failure(windows):
    module, kernel32 = windows
    with pytest.raises(KeyError), module.raw_mode():
        assert kernel32.modes == {0: 0x200, 1: 0xF}
        raise KeyError
    assert kernel32.modes == {0: 0x1F7, 1: 0x3}


def test_keys_arrive_as_utf_8_with_ctrl_z_and_split_pairs(windows):
    module, kernel32 = windows
    units = "\x1a界🚀".encode("utf-16-le")
    kernel32.typed = [units[:-2], units[-2:]]
    assert [module.read(), module.read()] == ["\x1a界🚀".encode(), b""]
