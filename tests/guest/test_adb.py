"""`memtraffic --adb` through the real adb and adbd, as the unprivileged user `shell`."""

import json
import os
import pty
import signal

import memtraffic
import pytest
from guest.machine import BYTES_PER_BUS_ACCESS, ROOT_SERIAL, SHELL_SERIAL

PROGRAM = "/data/local/tmp/memtraffic-adb/memtraffic"
# A wrapper script, whose child says that it has started, with its pid, and then waits to be stopped.
WAITER = ["sh", "-c", "echo 0x60 1000 >/dev/core_events; sh -c 'echo $$ >&2; exec sleep 3600'; exit"]


def await_waiter(process):
    return next(int(line) for line in process.stderr if line.strip().isdigit())


def await_exit_on_phone(guest, pid):
    guest.run(f"while [ -d /proc/{pid} ]; do sleep 0.1; done")


def test_a_local_program_is_pushed_and_measured_and_its_result_comes_home(run, guest, play, tmp_path):
    (tmp_path / "my bench").write_bytes((guest.folder / "play").read_bytes())
    run("stat", "--json", "-o", "result.json", "./my bench", "0x60=1000")
    (cpu, *_) = memtraffic.load_result(tmp_path / "result.json").sources
    assert cpu.read_bytes == 1000 * BYTES_PER_BUS_ACCESS
    assert sorted(os.listdir(tmp_path)) == ["my bench", "result.json"]
    assert "result" not in guest.run("ls /data/local/tmp/memtraffic-adb").stdout


def test_the_program_is_pushed_only_when_it_differs(run, guest):
    def inode_after_a_run():
        run("list", "--help")
        return guest.run(["stat", "-c", "%i", PROGRAM]).stdout

    first = inode_after_a_run()
    assert inode_after_a_run() == first
    guest.run(f"echo >>{PROGRAM}")
    assert inode_after_a_run() != first


def test_arguments_stay_text_and_streams_and_status_come_back(run):
    words = ["two words", "$HOME", "`id`", "a;b", "it's", '"', "*", "", "line\nbreak", "é", "-o", "x", "\\"]
    result = run(
        "stat", "--", "/bin/sh", "-c", 'printf "%s|" "$@"; echo err >&2; exit 37', "sh", *words, status=37
    )
    assert result.stdout == "".join(f"{word}|" for word in words)
    assert result.stderr.startswith("err\n")


def test_a_failed_run_leaves_an_earlier_result_alone(run, tmp_path):
    (tmp_path / "result.txt").write_text("earlier")
    assert "no-such-program" in run("stat", "-oresult.txt", "--", "no-such-program", status=127).stderr
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("result.txt", "earlier")]


def test_a_recording_comes_home_and_keeps_an_earlier_one(run, play, tmp_path):
    (tmp_path / "run.jsonl").write_text("earlier")
    result = run("record", "-o", "run.jsonl", "--", "sh", "-c", f"{play} 0x60=5; echo hello")
    assert not memtraffic.load(tmp_path / "run.jsonl").cut_short
    assert (tmp_path / "run.jsonl.1").read_text() == "earlier"
    assert "hello" in result.stderr


def test_a_doctors_dump_comes_home(run, tmp_path):
    run("doctor", "--dump", "dump.txt")
    assert "armv8_cortex_x1" in (tmp_path / "dump.txt").read_text()


@pytest.mark.parametrize("verb", [["stat", "--json"], ["record"]], ids=["stat", "record"])
def test_ctrl_c_ends_the_run_on_the_phone_with_a_whole_result(start, guest, tmp_path, verb):
    process = start(*verb, "-o", "out", "--", *WAITER)
    pid = await_waiter(process)
    os.killpg(process.pid, signal.SIGINT)  # as a terminal does
    process.communicate()
    assert process.returncode == 128 + signal.SIGINT
    path = tmp_path / "out"
    result = memtraffic.load(path).saved_result if verb == ["record"] else memtraffic.load_result(path)
    assert result.sources[0].read_bytes == 1000 * BYTES_PER_BUS_ACCESS
    await_exit_on_phone(guest, pid)


def test_a_pulled_cable_is_named_and_the_recording_is_kept(start, guest, tmp_path):
    process = start("record", "--interval", "10", "-o", "run.jsonl", "--", *WAITER)
    pid = await_waiter(process)
    path = tmp_path / "run.jsonl"
    while not (path.exists() and f"[[{1000 * BYTES_PER_BUS_ACCESS}," in path.read_text()):
        assert process.poll() is None
        guest.run("sleep 0.1")
    guest.adb("disconnect", SHELL_SERIAL)
    try:
        _, stderr = process.communicate()
    finally:
        guest.connect(SHELL_SERIAL)
    assert process.returncode == 125
    assert f"lost the connection to {SHELL_SERIAL}" in stderr and "is in run.jsonl" in stderr
    assert memtraffic.load(path).cut_short
    await_exit_on_phone(guest, pid)


def test_after_a_pulled_cable_the_result_of_stat_waits_on_the_phone(start, guest):
    process = start("stat", "--json", "-o", "result.json", "--", *WAITER)
    pid = await_waiter(process)
    guest.adb("disconnect", SHELL_SERIAL)
    try:
        _, stderr = process.communicate()
    finally:
        guest.connect(SHELL_SERIAL)
    await_exit_on_phone(guest, pid)
    remote = stderr.split()[-1]
    text = guest.run(f"until [ -s {remote} ]; do sleep 0.1; done; cat {remote}; rm {remote}").stdout
    assert json.loads(text)["sources"][0]["read_bytes"] == 1000 * BYTES_PER_BUS_ACCESS


@pytest.mark.parametrize("kind", ["magisk", "aosp"])
def test_root_goes_through_either_kind_of_su(run, guest, tmp_path, kind):
    guest.run(f"echo {kind} >/data/su-kind")
    try:
        result = run("--root", "stat", "-o", "out", "--", "sh", "-c", 'id -u; echo "$0"', "it's $text")
    finally:
        guest.run("rm /data/su-kind")
    assert result.stdout == "0\nit's $text\n"
    assert "cpu" in (tmp_path / "out").read_text()


def test_root_that_is_refused_says_so(run):
    assert "gave no root shell (Permission denied)" in run("--root", "list", status=125).stderr


def test_several_devices_need_a_serial(run, guest):
    environment = {**guest.environment, "ANDROID_SERIAL": ""}
    message = run("list", env=environment, status=125).stderr
    assert "--adb=SERIAL" in message and ROOT_SERIAL in message and SHELL_SERIAL in message
    assert run("--root", "stat", "id", "-u", adb=f"--adb={ROOT_SERIAL}", env=environment).stdout == "0\n"


@pytest.mark.parametrize(
    ("root", "key"), [([f"--adb={ROOT_SERIAL}"], b"q"), (["--root"], b"\x03")], ids=["q", "Ctrl-C under su"]
)
def test_top_gets_a_terminal_and_its_keys(start, guest, root, key):
    ours, theirs = pty.openpty()
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    guest.run("echo magisk >/data/su-kind")
    process = start(*root, "top", env=guest.environment | {"TERM": "xterm"}, **streams)
    os.close(theirs)
    with open(ours, "r+b", buffering=0) as terminal:
        screen = b""
        while b"cpu" not in screen:
            screen += terminal.read(4096)
        guest.run("rm /data/su-kind")
        assert b"\x1b[" in screen
        terminal.write(key)
        assert process.wait() == 0


def test_a_program_that_was_pushed_by_hand_runs_from_its_folder(run, guest, play):
    guest.adb("-s", SHELL_SERIAL, "push", guest.folder / "play", "/data/local/tmp")
    result = run("stat", "--", "env", "LD_LIBRARY_PATH=.", "./play", "0x60=1000")
    guest.run("rm /data/local/tmp/play")
    assert f"{BYTES_PER_BUS_ACCESS}.0 kB" in result.stderr


def test_the_whole_system_needs_root(run, guest):
    words = ["stat", "-a", "--duration", "0.2"]
    assert "permission denied" in run(*words, status=125).stderr
    guest.run("echo magisk >/data/su-kind")
    try:
        assert "core bus, system" in run("--root", *words).stderr
    finally:
        guest.run("rm /data/su-kind")


def test_counters_that_never_move_are_not_saved_as_a_calibration(run, guest):
    result = run("calibrate", "--save", status=125)
    assert "no core could be calibrated" in result.stderr
    saved = guest.run("cat /data/local/tmp/memtraffic.calibration; rm /data/local/tmp/*.calibration").stdout
    assert "ceiling_bytes_per_s" in saved and "bytes_per_count" not in saved
