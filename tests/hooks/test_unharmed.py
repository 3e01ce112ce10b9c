"""A program with breakpoints behaves as it does alone, on the real kernel, whatever becomes of memtraffic."""

import json
import os
import platform
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
import support
from hooks.cases import OWN_TRAPS
from sim.simulator.runs import wait_until

STAT = [str(support.MEMTRAFFIC), "stat", "--json", "--source", "none"]
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}


def status_of(pid, field):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(line.split()[1] for line in lines if line.startswith(f"{field}:"))


def is_traced(pid):
    return any(status_of(tid, "TracerPid") != "0" for tid in os.listdir(f"/proc/{pid}/task"))


def code_of(pid):
    """The program's own instructions, as they are in its memory."""
    line = next(
        line for line in Path(f"/proc/{pid}/maps").read_text().splitlines() if " r-x" in line and "/" in line
    )
    start, end = (int(word, 16) for word in line.split()[0].split("-"))
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        return os.pread(memory.fileno(), end - start, start)


def ask(process):
    process.stdin.write("\n")
    process.stdin.flush()
    assert process.stdout.readline() == "done\n"


def counts(text):
    return {region["name"]: region["count"] for region in json.loads(text[text.index("{") :])["regions"]}


@pytest.fixture
def server(subject):
    """The subject, with threads that keep calling `tick`."""
    with subprocess.Popen([subject, "busy", "serve"], **PIPES) as process:
        process.stdout.readline()
        ask(process)
        yield process
        process.kill()


def attach(server, *flags):
    """Returns once the breakpoints are in place."""
    run = subprocess.Popen([*STAT, "-p", str(server.pid), "--interval", "20", "-o", "-", *flags], **PIPES)
    assert run.stdout.readline(), run.stderr.read()
    return run


def test_signals_status_and_preloads_are_the_programs_own(subject, plugin):
    command = ["env", f"LD_PRELOAD={plugin}", subject, "signals"]
    alone = subprocess.run(command, capture_output=True, text=True)
    traced = subprocess.run([*STAT, "--region", "tick", "--", *command], capture_output=True, text=True)
    assert alone.returncode == -signal.SIGUSR2
    assert (traced.returncode, traced.stdout) == (128 + signal.SIGUSR2, alone.stdout)
    assert counts(traced.stderr) == {"tick": 3}


@pytest.mark.parametrize(("steps", "status"), OWN_TRAPS.items())
def test_sigtrap_stays_blocked_handled_or_ignored(own_traps, steps, status, tmp_path):
    command = [own_traps, *steps.split()]
    alone = subprocess.run(command, cwd=tmp_path, **PIPES)
    traced = subprocess.run([*STAT, "--region", "tick", "--", *command], cwd=tmp_path, **PIPES)
    assert alone.returncode == (status and -signal.SIGTRAP)
    assert (traced.returncode, traced.stdout) == (status, alone.stdout)
    assert counts(traced.stderr)["tick"] >= steps.count("tick")


@pytest.mark.parametrize("action", ["handle", "ignore"])
def test_sigtrap_is_left_as_it_was_found(own_traps, action):
    def signals():
        threads = os.listdir(f"/proc/{server.pid}/task")
        return {
            (tid, name): status_of(tid, name) for tid in threads for name in ("SigBlk", "SigIgn", "SigCgt")
        }

    with subprocess.Popen([own_traps, action, "start_workers", "serve"], **PIPES) as server:
        ask(server)
        before = signals()
        run = attach(server, "--region", "tick")
        ask(server)
        run.terminate()
        assert counts(run.communicate()[0].splitlines()[-1])["tick"] >= 1
        assert signals() == before
        ask(server)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_process_that_we_attached_to_runs_on_as_it_was(server, ending):
    before = code_of(server.pid)
    for _ in range(3):
        run = attach(server, "--region", "work", "--region", "tick", "--region", "dispatched")
        ask(server)
        ask(server)
        assert code_of(server.pid) != before
        run.send_signal(ending)
        output = run.communicate()[0]
        if ending == signal.SIGINT:
            assert counts(output.splitlines()[-1]).items() >= {"work": 2, "dispatched": 2}.items()
        wait_until(lambda: not is_traced(server.pid) and code_of(server.pid) == before)
        ask(server)
    complaints = server.communicate()[1]
    assert server.returncode == 0
    assert not complaints or platform.machine() != "x86_64"  # arm64 cannot take up epoll_wait again


@pytest.mark.parametrize("source", ["none", pytest.param("model", marks=pytest.mark.slow)])
def test_a_command_outlives_memtraffic(subject, source, tmp_path):
    command = [
        *STAT[:-1],
        source,
        "--region",
        "work",
        "--",
        "sh",
        "-c",
        '"$0" serve; "$0" work; echo $?',
        subject,
    ]
    run = subprocess.Popen(command, env=os.environ | {"TMPDIR": str(tmp_path)}, **PIPES)
    run.stdout.readline()
    ask(run)
    run.kill()
    run.wait()
    ask(run)
    assert run.communicate()[0] == "0\n"


def test_job_control_stops_and_continues_it(server):
    run = attach(server, "--region", "tick")
    server.send_signal(signal.SIGSTOP)
    assert os.WIFSTOPPED(os.waitpid(server.pid, os.WUNTRACED)[1])
    server.send_signal(signal.SIGCONT)
    ask(server)
    server.send_signal(signal.SIGSTOP)
    os.waitpid(server.pid, os.WUNTRACED)
    run.terminate()
    run.communicate()
    wait_until(lambda: status_of(server.pid, "State") == "T")
    server.send_signal(signal.SIGCONT)
    ask(server)


def test_a_process_that_is_traced_already_is_refused(server):
    first = attach(server, "--region", "work")
    second = subprocess.run(
        [*STAT, "--region", "work", "-p", str(server.pid)], capture_output=True, text=True
    )
    ask(server)
    first.terminate()
    assert counts(first.communicate()[0].splitlines()[-1]) == {"work": 1}
    assert second.returncode == 125
    assert "already tracing it" in second.stderr


def test_a_program_whose_file_was_replaced_is_read_from_the_one_that_runs(subject, renderer, tmp_path):
    path = shutil.copy(subject, tmp_path / "program")
    with subprocess.Popen([path, "serve"], **PIPES) as server:
        server.stdout.readline()
        os.replace(shutil.copy(renderer, tmp_path / "new"), path)
        run = attach(server, "--region", "work")
        ask(server)
        run.terminate()
        assert counts(run.communicate()[0].splitlines()[-1]) == {"work": 1}


@pytest.mark.skipif(os.geteuid() != 0, reason="it takes root to make a setuid file of another user")
def test_a_setuid_program_keeps_its_privileges(subject):
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        ours, program = shutil.copy(STAT[0], folder), shutil.copy(subject, folder)
        os.chown(program, 12345, -1)
        os.chmod(program, 0o4755)
        user = {"user": 12346, "group": 12346, "capture_output": True, "text": True}
        alone = subprocess.run([program, "identity"], **user)
        traced = subprocess.run([ours, *STAT[1:], "--region", "work", "--", program, "identity"], **user)
    assert (traced.returncode, traced.stdout) == (0, alone.stdout)
    assert "gains privileges" in traced.stderr


def test_a_program_that_makes_itself_undumpable_is_still_followed_and_so_is_its_child(subject):
    user = {"user": 12346, "group": 12346} if os.geteuid() == 0 else {}  # root could read it anyway
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        ours, program = shutil.copy(STAT[0], folder), shutil.copy(subject, folder)
        command = [ours, *STAT[1:], "--region", "work", "--region", "ping", "--", program, "undumpable"]
        done = subprocess.run(command, capture_output=True, text=True, **user)
    assert (done.returncode, counts(done.stderr)) == (0, {"work": 7, "ping": 1})


def test_more_processes_than_the_limit_on_open_files(subject):
    script = 'for i in $(seq 40); do sleep 60 & all="$all $!"; done; "$0" work; kill $all; ulimit -Sn'
    limited = ["sh", "-c", 'ulimit -Sn 32; exec "$@"', "sh", *STAT, "--region", "work"]
    done = subprocess.run([*limited, "--", "sh", "-c", script, subject], capture_output=True, text=True)
    assert (done.stdout, counts(done.stderr)) == ("32\n", {"work": 1})


def test_a_32_bit_program_is_refused(tmp_path):
    program = tmp_path / "old"
    program.write_bytes(b"\x7fELF\x01\x01\x01".ljust(4096, b"\0"))
    program.chmod(0o755)
    done = subprocess.run([*STAT, "--region", "main", "--", program], capture_output=True, text=True)
    assert done.returncode == 125
    assert "32-bit" in done.stderr
