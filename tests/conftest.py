"""Points the Python package, here and in child processes, at this checkout and its build."""

import os
import signal

import adb_guard
import support

os.environ["MEMTRAFFIC_BUILD"] = str(support.BUILD)
os.environ["PYTHONPATH"] = str(support.ROOT / "python")
adb_guard.install(os.environ)

# Started in the background or under nohup, every program that a test signals would inherit "ignore".
for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, signal.SIG_DFL)
