"""The adreno source under a real arm64 kernel: both word sizes, and the kernel's own tracefs."""

import json
from pathlib import Path

import pytest
import support
from guest import debian, image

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
