"""The preloaded recorder never harms its host, and counts what it drops."""

import os
import shutil
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
import support
from attribution.profiles import build, codes, line_of, lines, record, record_command, report, row

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    return build(
        "rough_host.c", tmp_path_factory.mktemp("programs") / "rough_host", "-rdynamic", "-ldl", "-w"
    )


def sizes(path):
    return Counter(line["size"] for line in lines(path, "alloc"))


def test_each_child_of_a_busy_parent_is_recorded_as_itself(host, path):
    record(path, "--objects", "--", host, "forks")
    children = [line["pid"] for line in lines(path, "alloc") if line["size"] == 200001]
    assert sorted(children) == sorted(line["pid"] for line in lines(path, "fork")) and len(children) == 20


def test_threads_allocate_while_they_exit(host, path):
    found = sizes(record(path, "--objects", "--", host, "threads"))
    assert (found[300000], found[300001]) == (50, 50)


def test_what_is_allocated_inside_the_recorder_is_left_out(host, path):
    found = sizes(record(path, "--objects", "--", host, "reentry"))
    assert (found[400001], found[400000]) == (1, 0)


def test_the_last_record_outlives_a_host_that_closed_everything_and_was_killed(host, path):
    assert sizes(record(path, "--objects", "--", host, "crash", status=128 + signal.SIGKILL))[500001] == 1


def test_the_whole_family_is_followed_across_exec(host, path):
    record(path, "--objects", "--", host, "exec")
    blocks = [line for line in lines(path, "alloc") if line["size"] > 600000]
    assert [line["size"] for line in blocks] == [600001, 700021, 700002, 700032, 700003, 700004, 7000005]
    assert [line["address"] for line in lines(path, "free")] == [line["address"] for line in blocks[1:]]
    for kind in ("mmap", "munmap"):
        assert [line["size"] for line in lines(path, kind)] == [1 << 20, 3 << 20]


def test_a_host_with_address_sanitizer_still_runs(path):
    program = build("nine_to_one.c", path.with_name("sanitized"), "-fsanitize=address")
    assert sizes(record(path, "--objects", "--", program, 1))[32 << 20] == 2


def with_recorder_for_android(path, *flags):
    """The words that run a command with a recorder built as for Android, in place of the usual one."""
    library = path.with_name("libmemtraffic-malloc.so")
    sources = [
        *(support.ROOT / "src/agents/native").glob("*.c"),
        *(f"-I{support.ROOT / d}" for d in ("src", "include")),
    ]
    usual = ["-shared", "-fPIC", "-fno-builtin", "-static-libgcc", "-DMEMTRAFFIC_THREAD_KEY", "-ldl"]
    build("../../src/link/client.c", library, support.ROOT / "src/link/ring.c", *sources, *usual, *flags)
    return ["--objects", "--", "env", f"LD_PRELOAD={library}"]


def test_the_state_that_android_keeps_in_a_key_works_too(host, path):
    record(path, *with_recorder_for_android(path), host, "reentry")
    assert (sizes(path)[400001], sizes(path)[400000]) == (1, 0)


def test_androids_walk_of_frame_pointers_finds_callers_on_every_thread(host, path):
    words = with_recorder_for_android(path, "-DMEMTRAFFIC_FRAME_POINTERS")
    record(path, *words, host, "threads")
    assert {len(line["ips"]) > 1 for line in lines(path, "alloc") if line["size"] == 300000} == {True}
    record(path, *words, build("nine_to_one.c", path.with_name("nine_to_one")), 1)
    hot = row(report(path, "allocation"), line_of("nine_to_one.c", "hot"))
    assert [frame["function"] for frame in hot["stack"]] == ["make_hot", "main"]


def flood(host, path, interfere):
    command = record_command(path, "--objects", "--period", 1, "--", host, "flood", event="page-faults")
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as recorder:
        try:
            assert recorder.stdout.readline() == b"ready\n"
            recorder.send_signal(interfere)
            recorder.stdin.write(b"\n")
            assert recorder.stdout.readline() == b"done\n"
        finally:
            recorder.send_signal(signal.SIGCONT)
        recorder.communicate(b"\n")
    return recorder.returncode


def test_a_full_buffer_drops_and_counts(host, path):
    assert flood(host, path, signal.SIGSTOP) == 0
    lost = sum(line["count"] for line in lines(path, "lost") if line["what"] == "records")
    blocks = [line for line in lines(path, "alloc") if line["size"] == 100001]
    addresses = {blocks[0]["address"], blocks[-1]["address"]}
    frees = [line for line in lines(path, "free") if line["address"] in addresses]
    assert lost > 0 and len(blocks) + len(frees) + lost == 200001  # with the one mapping
    assert {"records_lost", "samples_lost"} <= set(codes(report(path, "site", "--depth", 1)["notes"]))


def test_the_host_outlives_memtraffic(host, path):
    assert flood(host, path, signal.SIGKILL) == -signal.SIGKILL


def test_sampled_small_blocks_add_up_and_draw_advice(host, path):
    table = report(record(path, "--objects", "--", host, "small"), "allocation")
    first = table["rows"][0]
    assert first["sampled"] and first["allocations"] == pytest.approx(2_000_000, rel=0.06)
    assert first["allocated_bytes"] == pytest.approx(400_000_000, rel=0.06)
    assert codes(table["advice"]) == ["short_lived"]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can make another user's file")
@pytest.mark.parametrize(("owner", "loaded"), [(0, True), (12345, False)])
def test_a_recorder_that_another_user_planted_is_not_loaded(tmp_path, path, owner, loaded):
    os.chown(shutil.copy(support.BUILD / "libmemtraffic-malloc.so", tmp_path), owner, owner)
    _, *words = record_command(path, "--objects", "--", "cat", "/proc/self/maps")
    done = subprocess.run([shutil.copy(support.MEMTRAFFIC, tmp_path), *words], capture_output=True, text=True)
    assert ("libmemtraffic-malloc" in done.stdout) == loaded
    assert ("belongs to another user" in done.stderr) != loaded


@pytest.mark.parametrize("has_both", [False, True])
def test_a_program_of_the_other_word_size_never_gets_our_own_recorder(tmp_path, path, has_both):
    """Linux goes by the machine, not the class, so the relabelled program still runs."""
    content = bytearray(Path(support.tool("printenv")).read_bytes())
    content[4] = 1  # ELFCLASS32
    program = tmp_path / "narrow"
    program.write_bytes(content)
    program.chmod(0o755)
    (tmp_path / "32").mkdir()
    for folder in (tmp_path, tmp_path / "32")[: 1 + has_both]:
        shutil.copy(support.BUILD / "libmemtraffic-malloc.so", folder)
    _, *words = record_command(path, "--objects", "--", program, "LD_PRELOAD")
    done = subprocess.run([shutil.copy(support.MEMTRAFFIC, tmp_path), *words], capture_output=True, text=True)
    assert done.stdout == (f"{tmp_path}/32/libmemtraffic-malloc.so\n" if has_both else "")
    assert ("narrow is a 32-bit program" in done.stderr) != has_both


@pytest.mark.parametrize("runtime", ["usual", "own new", "loaded by a C program"])
def test_each_block_from_new_is_recorded_once_with_its_site(path, runtime):
    flags, shared = ["-std=c++17", "-fsized-deallocation"], ["-shared", "-fPIC"]
    if runtime == "own new":
        allocator = build("own_new.cpp", path.with_name("allocator.so"), *flags, *shared, "-DALLOCATOR")
        flags += ["-Wl,--no-as-needed", allocator]
    if runtime == "loaded by a C program":
        library = build("own_new.cpp", path.with_name("library.so"), *flags, *shared)
        command = [sys.executable, "-Sc", f"import ctypes, sys; sys.exit(ctypes.CDLL('{library}').use_new())"]
    else:
        command = [build("own_new.cpp", path.with_name("program"), *flags)]
    table = report(record(path, "--objects", "--", *command), "allocation", "--depth", 1)
    for marker, size in (("array", 300001), ("nothrow", 300002), ("aligned", 300032)):
        assert row(table, f"use_new ({line_of('own_new.cpp', marker)})")["allocated_bytes"] == size
    ours = [line["address"] for line in lines(path, "alloc") if 300000 < line["size"] < 300100]
    assert len(ours) == 3 and not Counter(ours) - Counter(line["address"] for line in lines(path, "free"))


def test_what_the_allocator_maps_for_itself_is_not_counted_again(path):
    allocator = build(
        "mapping_allocator.c", path.with_name("liballocator.so"), "-shared", "-fPIC", "-fno-builtin"
    )
    program = build("nine_to_one.c", path.with_name("nine_to_one"), allocator)
    record(path, "--objects", "--", program, 1)
    assert any(line["size"] == 64 << 20 for line in lines(path, "map")), "the stand-in was not used"
    table = report(path, "allocation")
    assert sum(one["allocated_bytes"] for one in table["rows"]) == pytest.approx(2 * (32 << 20), rel=0.02)


def test_room_that_is_only_reserved_is_not_allocated(host, path):
    table = report(record(path, "--objects", "--", host, "reserve"), "allocation")
    assert [one["allocated_bytes"] for one in table["rows"] if one["kind"] == "mmap"] == [5 << 20]
