"""A run of memtraffic on the phone that can be stopped with its result whole.

Interrupting adb would hang up on the phone and lose the output. So adb is kept away from Ctrl-C, and the
run is stopped by closing its input, which also reaches a process that su or run-as started.
"""

import contextlib
import io
import shlex
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from typing import IO, cast

from memtraffic.adb.device import WORKING_FOLDER, Device

STOP_FLAG = "--stop-on-eof"
_POLL_SECONDS = 0.1  # Windows delivers Ctrl-C only between waits

Consumer = Callable[[io.BufferedReader], None]

if sys.platform == "win32":
    _OWN_GROUP = subprocess.CREATE_NEW_PROCESS_GROUP
else:
    _OWN_GROUP = 0


def script_for(words: Sequence[str]) -> str:
    return f"cd {WORKING_FOLDER} && exec {shlex.join(words)}"


class RemoteRun:
    """Its standard output goes to `consume`, on another thread, if that is given, and otherwise to ours."""

    def __init__(
        self,
        device: Device,
        words: Sequence[str],
        consume: Consumer | None = None,
        stderr: IO[bytes] | None = None,
    ) -> None:
        self._device = device
        self._failure: Exception | None = None
        self._process = subprocess.Popen(
            device.shell_command(script_for(words)),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE if consume else None,
            stderr=stderr,
            start_new_session=True,
            creationflags=_OWN_GROUP,
        )
        self._reader = threading.Thread(target=self._read, args=(consume,), daemon=True)
        self._reader.start()

    def _read(self, consume: Consumer | None) -> None:
        if consume is None:
            return
        with cast(io.BufferedReader, self._process.stdout) as stream:
            try:
                consume(stream)
            except Exception as failure:  # such as a full disk; wait() raises it
                self._failure = failure
                self.stop()
                stream.read()

    def stop(self) -> None:
        """Asks the run to end in order."""
        assert self._process.stdin
        self._process.stdin.close()

    def abandon(self) -> None:
        self._process.kill()

    def wait(self) -> int:
        """The exit status on the phone. Raises AdbError if the phone was lost."""
        while self._process.returncode is None:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(_POLL_SECONDS)
        self._reader.join()
        self.stop()
        if self._failure:
            raise self._failure
        # Old versions of adb exit with 0 when the connection drops, so the status does not tell.
        self._device.require_connection()
        status = self._process.returncode
        return status if status >= 0 else 128 - status
