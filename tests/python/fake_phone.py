"""A phone whose shell is this machine's, with scripts for its programs. No adb is involved."""

import os
import shlex
import time
from dataclasses import dataclass, field
from pathlib import Path

from memtraffic.adb import Device
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import TracingServiceState
from python.made_up_trace import APP

PACKAGE = "com.example.game"
# $FAULT names what goes wrong. A program that changes the phone's settings leaves its pid in a file.
PROGRAMS = {
    "perfetto": """case $1 in
--help) [ "$FAULT" = old ] || echo --background-wait; exit ;;
--query-raw) [ -e "$PHONE/producer.pid" ] && cat "$PHONE/state"; exit ;;
--background-wait)
    cat >"$PHONE/config"
    [ "$FAULT" = refuses ] || [ ! -s "$PHONE/config" ] && { echo cannot connect >&2; exit 1; }
    "$0" -c - -o "$5" </dev/null >/dev/null 2>&1 &
    until [ -s "$PHONE/perfetto.pid" ]; do sleep 1; done
    echo $!; exit ;;
esac
trap 'case $FAULT in hangs) ;; loses) rm "$4"; exit ;; *) cp "$PHONE/whole" "$4"; exit ;; esac' TERM
cp "$PHONE/half" "$4"
echo $$ >"$PHONE/perfetto.pid"
while [ -e "$PHONE/on" ] && [ ! -e "$PHONE/crash" ]; do sleep 1; done""",
    "gpu_counter_producer": """echo $$ | tee "$PHONE/producer.pid" >gpu_counter_producer.pid
while [ -e "$PHONE/on" ]; do sleep 1; done""",
    "memtraffic": """case "$*" in
doctor*) echo '{"clusters": []}'; exit ;;
*--duration?1ms*) exec cat "$PHONE/trial" ;;
esac
until [ -s "$PHONE/perfetto.pid" ]; do sleep 1; done
output=$(echo "$*" | sed 's/.*-o \\([^ ]*\\).*/\\1/')
[ "$output" = - ] || exec >"$output"
case $FAULT in
crashes) touch "$PHONE/crash"
    while grep -qs . "/proc/$(cat "$PHONE/perfetto.pid")/cmdline"; do sleep 1; done ;;
killed) head -n 60 "$PHONE/recording"; exit 137 ;;
unplugged) head -n 60 "$PHONE/recording"; touch "$PHONE/unplugged"; exit 255 ;;
esac
cat "$PHONE/recording\"""",
    "base64": '[ "$FAULT" != no_base64 ] && exec /usr/bin/env PATH="${PATH#*:}" base64 "$@"',
    "ps": f"echo PID PPID UID NAME; echo {APP} 1 10123 {PACKAGE}; echo 71 1 10123 {PACKAGE}:render",
    "sleep": 'exec /usr/bin/env PATH="${PATH#*:}" sleep 0.005',
    "run-as": "exit 1",
    "id": "echo 2000",
    "getprop": "echo 35",
}
_COUNTERS = [{"counter_id": 1, "name": "GPU memory read bytes per second"}]
_PRODUCER = {"ds_descriptor": {"name": "gpu.counters", "gpu_counter_descriptor": {"specs": _COUNTERS}}}


def _is_running(pid_file):
    try:
        return bool(Path(f"/proc/{int(pid_file.read_text())}/cmdline").read_bytes())
    except (OSError, ValueError):
        return False


@dataclass(frozen=True)
class FakePhone(Device):
    """`fault` is for its programs. `breaks` says what happens at a step, by the step's number."""

    root: Path = Path()
    fault: str = ""
    breaks: dict = field(default_factory=dict)
    steps: list = field(default_factory=list)

    @classmethod
    def at(cls, root, files, **faults):
        for folder in ("bin", "data/local/tmp/memtraffic-adb", "data/misc/perfetto-traces"):
            (root / folder).mkdir(parents=True)
        for name, script in PROGRAMS.items():
            (root / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
            (root / "bin" / name).chmod(0o755)
        state = TracingServiceState(data_sources=[_PRODUCER]).SerializeToString()
        for name, content in {"on": b"", "state": state, **files}.items():
            (root / name).write_bytes(content)
        return cls("no adb", "FAKE", "arm64", root=root, **faults)

    def _take_step(self, what):
        """True if it fails."""
        self.steps.append(what)
        how = self.breaks.get(len(self.steps))
        if how == "interrupt":
            raise KeyboardInterrupt
        if how == "unplug":
            (self.root / "unplugged").touch()
        return how == "fail" or (self.root / "unplugged").exists()

    def shell_command(self, script, *, terminal=False):
        if self._take_step(script):
            return ["sh", "-c", "echo it failed >&2; exit 1"]
        assert shlex.quote(str(self.root)) == str(self.root)
        settings = [f"PHONE={self.root}", f"FAULT={self.fault}", f"PATH={self.root}/bin:{os.environ['PATH']}"]
        return ["env", *settings, "sh", "-c", script.replace("/data/", f"{self.root}/data/")]

    def is_connected(self):
        return not self._take_step("is it connected?")

    def install(self):
        return "memtraffic"

    def await_being_as_it_was(self):
        """What was started has to stop, and the trace to go, with no further help from the workstation."""
        deadline = time.monotonic() + 120
        try:
            while left := [
                *filter(_is_running, self.root.glob("*.pid")),
                *self.root.glob("data/misc/perfetto-traces/*"),
            ]:
                assert time.monotonic() < deadline, left
                time.sleep(0.005)
        finally:
            (self.root / "on").unlink()
