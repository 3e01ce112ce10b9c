"""The stat verb: statuses, signals, outputs and bad usage."""

import csv
import io
import json
import os
import resource
import signal
import subprocess
import time

import pytest
import support
from sim.marking import marked, whole_lines
from sim.simulator import device, play, player

TRAFFIC = "play read=64000000 write=6400000 cpu=5"


@pytest.mark.parametrize(("last_step", "status"), [("exit 0", 0), ("exit 37", 37), ("kill 11", 139)])
def test_the_status_is_the_commands_and_its_streams_are_left_alone(tmp_path, last_step, status):
    out = tmp_path / "result.json"
    command = player(TRAFFIC, "print out", "warn err", last_step)
    result = device("pixel4").run("stat", "--json", "-o", out, "--", *command)
    assert (result.status, result.stdout, result.stderr) == (status, "out\n", "err\n")
    saved = json.loads(out.read_text())
    assert (saved["exit_status"], saved["command"]) == (status, command)
    assert saved["sources"][0]["read_bytes"] == result.played.read


@pytest.mark.parametrize(
    ("content", "mode", "status", "words"),
    [
        (None, 0, 127, "command not found"),
        (b"data", 0o644, 126, "Permission denied"),
        (b"\x7fELF for another machine", 0o755, 126, "Exec format error"),
        (b"#!/no/such/shell\n", 0o755, 127, "interpreter"),
    ],
)
def test_a_command_that_cannot_run_spares_the_earlier_result(tmp_path, content, mode, status, words):
    command, out = tmp_path / "command", tmp_path / "result"
    if content:
        command.write_bytes(content)
        command.chmod(mode)
    out.write_text("earlier")
    result = device("pixel4").run("stat", "-o", out, "--", command)
    assert (result.status, out.read_text()) == (status, "earlier")
    assert words in result.stderr


def test_a_script_without_a_first_line_runs_as_in_a_shell(tmp_path):
    script = tmp_path / "script"
    script.write_text('echo "$1"; exit 3\n')
    script.chmod(0o755)
    result = device("pixel4").run("stat", "--", script, "a b")
    assert (result.status, result.stdout) == (3, "a b\n")


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        (["--frobnicate"], 2, "unknown option '--frobnicate'"),
        (["--source", "cpu,vpu"], 2, "unknown source 'vpu'"),
        (["--source", "cpu,model"], 2, "runs alone"),
        (["--json", "--csv"], 2, "either"),
        (["-a", "-p", "1"], 2, "cannot be used with"),
        (["-p", "chrome"], 2, "pidof"),
        (["--duration", "1,5"], 2, "'1,5' is not a time"),
        (["--duration", "nan"], 2, "not between"),
        (["--repeat", "0"], 2, "from 1 to"),
        (["--cpu", "3-1"], 2, "not a list of CPUs"),
        (["--expect", "400M"], 2, "'400M' is ambiguous"),
        (["--budget", "cpu.read"], 2, "quote it"),
        (["--budget", "cpu.p95<=1MB"], 2, "name one"),
        (["-e", ",".join(["r19"] * 513)], 2, "more than 512 events"),
        (["-o", "/no/such/folder/result"], 125, "No such file"),
        (["-p", "4194000"], 125, "no process"),
        (["--source", "cpu,npu", "--require"], 125, "npu is required"),
    ],
)
def test_bad_input_is_refused_before_the_command_starts(flags, status, words):
    result = device("pixel4").run("stat", *flags, "--", *player("print started"))
    assert (result.status, result.stdout) == (status, "")
    assert words in result.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_the_run_with_a_whole_result(number):
    run = device("pixel4").start("stat", "--json", "--", *player(TRAFFIC, "print ready", "stdin"))
    run.wait_for("ready").signal(number)
    result = run.wait(close_stdin=False)
    assert result.status == 128 + number
    assert result.source("cpu")["read_bytes"] == result.played.read


def test_a_second_signal_ends_a_command_that_ignores_the_first():
    script = "trap 'echo ignored' TERM; echo ready; while :; do read line; done"
    run = device("pixel4").start("stat", "--json", "--", "sh", "-c", script).wait_for("ready\n")
    run.signal(signal.SIGTERM)
    run.wait_for("ignored\n")
    time.sleep(0.6)  # sooner, it would pass for an echo of the first
    run.signal(signal.SIGTERM)
    assert run.wait(close_stdin=False).json["exit_status"] == 128 + signal.SIGKILL


def test_running_out_of_duration_is_no_failure():
    result = device("pixel4").run("stat", "--json", "--duration", "50ms", "--", *player("sleep 600000"))
    assert (result.status, result.json["exit_status"]) == (0, None)
    assert result.json["duration_ns"] >= 50_000_000
    assert result.json["warnings"][0]["code"] == "command_stopped"


def test_a_running_process_is_measured_until_it_ends():
    phone = device("pixel4")
    target = phone.start_program(*player(TRAFFIC, "print ready", "stdin", "play read=128000 cpu=1"))
    target.wait_for("ready")
    run = phone.start("stat", "--json", "--interval", "10", "-p", target.pid).wait_for('"interval"')
    target.wait()
    assert whole_lines(run.wait().stderr)[-1]["sources"][0]["read_bytes"] == 128000


def test_text_json_and_csv_agree_and_unknown_is_never_zero():
    phone = device("old-phone")
    command = ["--", *play(read=64_000_000)]
    row = phone.run("stat", "--json", *command).source("cpu")
    assert (row["read_bytes"], row["write_bytes"]) == (None, None)
    cells = next(csv.DictReader(io.StringIO(phone.run("stat", "--csv", *command).stderr)))
    assert (cells["read_bytes"], cells["total_bytes"]) == ("", str(row["total_bytes"]))
    (line,) = [line for line in phone.run("stat", *command).stderr.splitlines() if line.startswith("  cpu ")]
    assert line.split()[1:3] == ["n/a", "n/a"]
    assert f"{row['total_bytes'] / 1e6:.3g}" in line


def test_intervals_add_up_to_the_total():
    command = player("repeat 20", TRAFFIC, "sleep 3", "end")
    result = device("pixel4").run(
        "stat", "--json", "--interval", "7", "--interval-only-values", "--", *command
    )
    *intervals, whole = whole_lines(result.stderr)
    assert len(intervals) > 1
    assert sum(each["sources"][0]["read_bytes"] for each in intervals) == result.played.read
    assert sum(each["duration_ns"] for each in intervals) == whole["duration_ns"]


def test_names_stay_text():
    name = '=1+1,"x"\x1b[2J\udcff'
    phone = device("pixel4")
    command = ["--", *marked(f"begin {name}", "play 6400 0", f"end {name}")]
    assert phone.run("stat", "--json", *command).json["regions"][0]["name"] == name.replace("\udcff", "\\xff")
    rows = csv.DictReader(io.StringIO(phone.run("stat", "--csv", *command).stderr))
    assert {row["region"] for row in rows} == {"", '\'=1+1,"x"\\x1b[2J\\xff'}
    assert "\x1b" not in phone.run("stat", *command).stderr


def test_the_command_inherits_no_descriptor_signal_state_or_limit(tmp_path):
    look = ["sh", "-c", "ls /proc/$$/fd; grep -E 'Sig(Blk|Ign)' /proc/$$/status; ulimit -n"]
    phone, limits = device("pixel6"), {resource.RLIMIT_NOFILE: (16, 1024)}
    alone = phone.run_program(*look, limits=limits)
    measured = phone.run("stat", "--repeat", "2", "-o", tmp_path / "out", "--", *look, limits=limits)
    assert measured.stdout == 2 * alone.stdout


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can make a link that is another user's")
@pytest.mark.parametrize("output", ["planted", "ours", "folder/precious"])
def test_another_users_link_is_not_followed(tmp_path, output):
    (tmp_path / "precious").write_text("precious")
    for name, target in {"planted": "precious", "folder": ".", "ours": "planted"}.items():
        (tmp_path / name).symlink_to(target)
        os.lchown(tmp_path / name, 0 if name == "ours" else 1234, -1)
    result = device("pixel4").run("stat", "-o", output, "--", "true", cwd=tmp_path)
    assert (result.status, (tmp_path / "precious").read_text()) == (125, "precious")
    assert "another user" in result.stderr


def test_a_result_that_cannot_be_written_is_a_failure():
    result = device("pixel4").run("stat", "-o", "/dev/full", "--", "true")
    assert result.status == 125
    assert "No space left" in result.stderr


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGSEGV])
def test_devfreq_governors_are_put_back(ending):
    held, other = "/sys/class/devfreq/cpu0-lat/governor", "/sys/class/devfreq/gpu/governor"
    phone = device("pixel4", root=True, files={held: "mem_latency\n", other: "msm-adreno-tz\n"})
    flags = ["-a", "-e", "r60", "--csv", "--interval", "10", "--use-devfreq-counters"]
    run = phone.start("stat", *flags, env={"ASAN_OPTIONS": "handle_segv=0"}).wait_for("event_interval")
    assert (phone.files[held].strip(), phone.files[other].strip()) == ("performance", "msm-adreno-tz")
    run.signal(ending)
    run.wait()
    assert phone.files[held].strip() == "mem_latency"


@pytest.mark.parametrize("verb", ["stat", "record", "top", "doctor", "list", "calibrate"])
def test_each_verb_has_help_and_refuses_nonsense(verb):
    helped = subprocess.run([support.MEMTRAFFIC, verb, "--help"], capture_output=True, text=True, check=True)
    assert f"memtraffic {verb}" in helped.stdout.partition("Examples:")[2]
    assert subprocess.run([support.MEMTRAFFIC, verb, "--nonsense"], capture_output=True).returncode == 2


@pytest.mark.parametrize("word", ["report", "diff", "--adb"])
def test_a_workstation_verb_says_how_to_install_it(word):
    done = subprocess.run([support.MEMTRAFFIC, word], capture_output=True, text=True)
    assert done.returncode == 2
    assert "pip install" in done.stderr


@pytest.mark.parametrize(("free_counters", "status"), [(3, 0), (2, 125)])
def test_a_second_row_that_was_asked_for_is_there_or_explained(free_counters, status):
    phone = device("pixel4", free_counters=free_counters)
    result = phone.run("stat", "--source", "cpu-exit", "--require", "--", *player(TRAFFIC))
    assert result.status == status
    assert ("a free counter" in result.stderr) == bool(status)
