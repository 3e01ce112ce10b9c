"""The adreno source under a real arm64 kernel: both word sizes, and the kernel's own tracefs."""

import json
from pathlib import Path

import pytest
import support
from guest import debian, image
from guest.test_app import APP, installed_app, processes, tell  # noqa: F401

TRACEFS = "/sys/kernel/tracing"
SWITCH = "/sys/module/kgsl/parameters/perfcounter"
READ_BEATS, WRITE_BEATS = 3_000_001, 1_000_003
PLAY = f"echo {READ_BEATS} {WRITE_BEATS} >/dev/kgsl-3d0"


@pytest.fixture(scope="module")
def phone(guest, tmp_path_factory):
    folder = tmp_path_factory.mktemp("kgsl") / "build"
    (module,) = image.build_modules(debian.kernel(guest.version), folder, Path(__file__).parent / "kgsl")
    guest.run(f"insmod {guest.install(module)} && mount -t tracefs nodev {TRACEFS}")
    yield guest
    guest.run(f"umount {TRACEFS}; rmmod kgsl")


@pytest.fixture
def locked(phone):
    phone.run(f"echo 0 >{SWITCH}")
    yield phone
    phone.run(f"echo 1 >{SWITCH}")


def measure(phone, program="memtraffic", root=True):
    result = phone.run([program, "stat", "--json", "--source", "adreno", "--", "sh", "-c", PLAY], root=root)
    return json.loads(result.stderr)["sources"][0]


def tracing_state(phone):
    return phone.run(f"cd {TRACEFS} && ls instances && cat tracing_on set_event trace_clock").stdout


@pytest.mark.parametrize("abi", ["arm64", "armv7"])
def test_callers_of_both_word_sizes_read_the_same_bytes(phone, abi):
    program = support.BUILD / abi / "memtraffic"
    if not program.exists():
        support.missing(f"{program} (scripts/cross-build.sh {abi})")
    row = measure(phone, phone.install(program, f"memtraffic-{abi}"))
    assert (row["read_bytes"], row["write_bytes"]) == (32 * READ_BEATS, 32 * WRITE_BEATS)


def test_the_tracepoint_gives_the_total_through_an_instance_that_is_then_removed(locked):
    before = tracing_state(locked)
    assert measure(locked)["total_bytes"] == 32 * (READ_BEATS + WRITE_BEATS)
    assert tracing_state(locked) == before


def test_a_user_who_may_make_no_instance_borrows_the_systems_buffer(locked):
    files = "tracing_on trace_pipe set_event trace_clock events/kgsl/kgsl_pwrstats/enable per_cpu/cpu0/stats"
    folders = ". per_cpu per_cpu/cpu0 events events/kgsl events/kgsl/kgsl_pwrstats"
    locked.run(f"cd {TRACEFS} && chmod o+rx {folders} && chmod o+rw {files}")
    before = tracing_state(locked)
    assert measure(locked, root=False)["total_bytes"] == 32 * (READ_BEATS + WRITE_BEATS)
    assert tracing_state(locked) == before


def test_after_sigkill_tracing_stops_and_the_next_run_tidies_up(locked):
    locked.run("memtraffic stat --source adreno -- sh -c 'kill -9 $PPID'", check=False)
    assert locked.run(f"cat {TRACEFS}/instances/memtraffic-*/tracing_on").stdout == "0\n"
    measure(locked)
    assert locked.run(f"ls {TRACEFS}/instances").stdout == ""


@pytest.fixture
def shells_switch(locked):
    """As Qualcomm's policy has it: open to the shell, and closed to apps."""
    folder = "/sys/class/kgsl/kgsl-3d0"
    locked.run(f"mount -t tmpfs none /sys/class && mkdir -p {folder} && ln -s {SWITCH} {folder}")
    locked.run(f"chown shell {SWITCH} && chmod 700 {TRACEFS}")
    yield locked
    locked.run(f"umount /sys/class && chown root {SWITCH}")


def test_the_shell_unlocks_the_counters_for_an_app_and_locks_them_again(shells_switch, processes):  # noqa: F811
    command = f"memtraffic stat --app {APP} --source adreno --stop-on-eof --interval 100 --json -o -"
    assert "run again with --unlock" in shells_switch.run(command, root=False, check=False).stderr
    run = shells_switch.popen(f"{command} --unlock", root=False)
    assert run.stdout.readline(), run.stderr.read()
    tell(processes[0], PLAY)
    run.stdin.close()
    assert json.loads(run.stdout.readlines()[-1])["sources"][0]["read_bytes"] == 32 * READ_BEATS
    assert run.wait() == 0 and shells_switch.read(SWITCH) == "0\n"
