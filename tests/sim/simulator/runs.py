"""A program running on a simulated device, and what came of it."""

import contextlib
import json
import os
import re
import resource
import select
import shutil
import signal
import socket
import subprocess
import time
from dataclasses import dataclass, field

import support

from .faults import Tracer
from .seccomp import build_filter
from .traffic import Ledger

TIMEOUT_SECONDS = 120


def player(*steps):
    """The command line of a workload that follows these steps."""
    return [str(support.program("player")), *steps]


def play(read=0, write=0, *, engine="cpu", cpu=-1, kernel=False, ns=0):
    """The command line of a workload that plays this traffic and exits."""
    return player(f"play read={read} write={write} engine={engine} cpu={cpu} kernel={int(kernel)} ns={ns}")


def wait_until(condition, timeout=TIMEOUT_SECONDS):
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"still waiting after {timeout} s")
        time.sleep(0.005)
    return value


@dataclass
class Result:
    status: int  # negative if a signal ended the program
    stdout: str
    stderr: str
    played: Ledger = field(repr=False)  # on the whole device while the program ran
    calls: list = field(repr=False)  # with trace=True
    injected: bool = field(repr=False)
    trapped_calls: int = field(repr=False)
    supervisor_ns: int = field(repr=False)

    @property
    def json(self):
        """The first JSON object that starts a line of standard error or else of standard output."""
        for text in (self.stderr, self.stdout):
            if start := re.search(r"^\{", text, re.M):
                return json.JSONDecoder().raw_decode(text, start.start())[0]
        raise AssertionError(f"no JSON in {self}")

    def source(self, name):
        return self._row("sources", name)

    def unavailable(self, name):
        return self._row("unavailable", name)

    def note_codes(self, source):
        return {note["code"] for note in self.source(source).get("notes", [])}

    def _row(self, table, name):
        for row in self.json[table]:
            if row["name"] == name:
                return row
        raise AssertionError(f"no {name} among {table}: {json.dumps(self.json, indent=1)}")


class Run:
    def __init__(
        self, device, command, *, env=None, cwd=None, capture=True, limits=None, trace=False, fault=None
    ):
        self.trapped_calls = self.supervisor_ns = 0
        self.tracer = Tracer(device, fault) if trace or fault else None
        self._device = device
        self._first_played = len(device.played)
        self._outputs = [device.folder / f"{name}-{len(device.runs)}" for name in ("stdout", "stderr")]
        self._captured = capture
        environment = {k: str(v) for k, v in (device.environment | (env or {})).items() if v is not None}
        program, *arguments = map(str, command)
        program = shutil.which(program, path=environment.get("PATH")) or program
        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with ours, device.lock:
            with theirs:
                launch = [support.program("launcher"), str(theirs.fileno()), program, *arguments]
                self.process = self._spawn(launch, env=environment, cwd=cwd, pass_fds=[theirs.fileno()])
            self.pid = self.process.pid
            for limit, values in (limits or {}).items():
                resource.prlimit(self.pid, limit, values)
            ours.send(build_filter(device.supervisor.handlers, also=fault and fault.name, everything=trace))
            _, listeners, _, _ = socket.recv_fds(ours, 1, 1)
            if not listeners:
                raise RuntimeError(f"the launcher failed: {self.stderr}")
            os.set_inheritable(listeners[0], False)
            device.supervisor.adopt(listeners[0], self)

    def _spawn(self, command, **options):
        if not self._captured:
            return subprocess.Popen(command, **options)
        with open(self._outputs[0], "ab") as stdout, open(self._outputs[1], "ab") as stderr:
            streams = {"stdin": subprocess.PIPE, "stdout": stdout, "stderr": stderr}
            return subprocess.Popen(command, start_new_session=True, bufsize=0, **streams, **options)

    @property
    def stdout(self):
        return self._outputs[0].read_text(errors="replace") if self._captured else ""

    @property
    def stderr(self):
        return self._outputs[1].read_text(errors="replace") if self._captured else ""

    def wait_for(self, text):
        """Wait until either output stream holds this text."""
        wait_until(lambda: self._has_ended(0) or text in self.stdout + self.stderr)
        assert text in self.stdout + self.stderr, f"ended without printing {text!r}: {self.wait()}"
        return self

    def send(self, text="\n"):
        """Write to standard input. A line lets a player past one `stdin` step."""
        self.process.stdin.write(text.encode())

    def signal(self, number):
        self.process.send_signal(number)

    def kill(self):
        """End the program, and whatever else is still in its process group."""
        if self.process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                (os.killpg if self._captured else os.kill)(self.pid, signal.SIGKILL)

    def _has_ended(self, timeout):
        if self.process.returncode is not None:
            return True
        process = os.pidfd_open(self.pid)
        try:
            poller = select.poll()
            poller.register(process)
            return bool(poller.poll(None if timeout is None else timeout * 1000))
        finally:
            os.close(process)

    def wait(self, timeout=TIMEOUT_SECONDS, close_stdin=True):
        if self.process.stdin and close_stdin:
            self.process.stdin.close()
        if not self._has_ended(timeout):
            self.kill()
            self.process.wait()
            raise TimeoutError(f"still running after {timeout} s: {self.process.args[2:]}\n{self.stderr}")
        status = self.process.wait()
        with self._device.lock:
            if self._device.supervisor.failure:
                raise self._device.supervisor.failure
            self._device.descriptors.notice_closes()
            played = Ledger(self._device.played[self._first_played :])
        calls, injected = (self.tracer.calls, self.tracer.injected) if self.tracer else ([], False)
        cost = (self.trapped_calls, self.supervisor_ns)
        return Result(status, self.stdout, self.stderr, played, calls, injected, *cost)
