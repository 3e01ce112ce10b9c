"""Real programs, sampled by the real kernel."""

import json
import os
import shutil
import subprocess
import sys

import pytest
import support
from attribution.profiles import (
    assert_nine_to_one,
    build,
    codes,
    line_of,
    lines,
    record,
    record_command,
    report,
    row,
)
from memtraffic.attribution import analysis, symbols
from sim.simulator import device

pytestmark = pytest.mark.slow

HOT, COLD, READ = (line_of("nine_to_one.c", marker) for marker in ("hot", "cold", "read"))
OFTEN = ("--period", 250007)


def test_two_arrays_read_nine_to_one(nine_to_one, path):
    table = report(record(path, "--objects", "--period", 500009, "--", nine_to_one, 400), "site")
    hot, cold = row(table, f"make_hot ({HOT})"), row(table, f"make_cold ({COLD})")
    assert_nine_to_one(table, hot, cold)
    assert (hot["size_bytes"], hot["allocations"], hot["function"]) == (32 << 20, 1, "add_up")
    assert f"nine_to_one.c:{hot['line']}" == READ
    assert table["measure"]["name"] == "memory_time" and table["advice"] == []


@pytest.mark.parametrize("kind", ["mmap", "global", "file"])
def test_data_outside_the_heap_is_named(nine_to_one, path, kind):
    weights = path.with_name("weights.bin")
    with weights.open("wb") as file:
        file.truncate(32 << 20)
    where, name = {
        "mmap": ("mmap", "make_hot"),
        "global": ("global", "hot_global"),
        "file": (weights, str(weights)),
    }[kind]
    table = report(record(path, "--objects", *OFTEN, "--", nine_to_one, 20, where), "site")
    first = next(one for one in table["rows"] if one["kind"] != "unplaced")
    assert first["kind"] == kind and first["site"].startswith(name) and first["size_bytes"] == 32 << 20


def test_a_static_program_is_placed_by_mapping_though_its_launcher_had_a_recorder(path):
    program = build("nine_to_one.c", path.with_name("static"), "-static")
    table = report(record(path, "--objects", *OFTEN, "--", "env", program, 20), "site")
    hot, cold = [one for one in table["rows"] if one["kind"] == "mapping"][:2]
    assert hot["weight"] > 3 * cold["weight"] and "no_recorder" in codes(table["notes"])
    assert all(32 << 20 <= one["size_bytes"] < 33 << 20 for one in (hot, cold))


def test_a_running_process_is_named_from_its_earlier_mappings(nine_to_one, path):
    with subprocess.Popen([nine_to_one, "0", "global"], stdout=subprocess.PIPE) as program:
        try:
            assert program.stdout.readline() == b"ready\n"
            record(path, "--objects", *OFTEN, "-p", program.pid, "--duration", 1)
        finally:
            program.kill()
    first = report(path, "site")["rows"][0]
    assert (first["site"], first["function"]) == ("hot_global (nine_to_one)", "add_up")


def test_the_whole_system_has_both_a_running_program_and_the_commands_blocks(nine_to_one, path):
    running = shutil.copy(nine_to_one, path.with_name("running"))
    with subprocess.Popen([running, "0", "global"], stdout=subprocess.PIPE) as program:
        try:
            assert program.stdout.readline() == b"ready\n"
            command = record_command(path, "--objects", "-a", "--", nine_to_one, 30)
            done = subprocess.run(command, capture_output=True, text=True)
        finally:
            program.kill()
    if done.returncode and os.geteuid():
        pytest.skip("only root may sample the whole system here")
    assert done.returncode == 0, done.stderr
    # Whatever else the machine runs would only be slow to name.
    ours = {program.pid, lines(path, "header")[0]["pid"]}
    kept = (
        line for line in path.read_text().splitlines(True) if json.loads(line).get("pid", program.pid) in ours
    )
    path.write_text("".join(kept))
    table = report(path, "site")
    for site, module in (("hot_global (running)", "running"), (f"make_hot ({HOT})", "nine_to_one")):
        assert (row(table, site)["function"], row(table, site)["module"]) == ("add_up", module)


def test_children_are_followed(nine_to_one, path):
    record(path, "--stacks", *OFTEN, "--", "sh", "-c", f"{nine_to_one} 20 & {nine_to_one} 20; wait")
    assert len({sample["pid"] for sample in lines(path, "stack")}) >= 2
    assert any(
        one["function"] == "add_up" and one["samples"] > 20 for one in report(path, "function")["rows"]
    )


@pytest.mark.parametrize("compiler", ["g++", "clang++-14"])
def test_vectors_are_named_by_the_code_that_made_them(path, compiler):
    program = build("vectors.cpp", path.with_name("vectors"), compiler=compiler)
    table = report(record(path, "--objects", *OFTEN, "--", program), "site")
    made, read = line_of("vectors.cpp", "made"), line_of("vectors.cpp", "read")
    for marker, size in (("first", 16_000_000), ("second", 8_000_000)):
        one = row(table, f"physics::make(unsigned long) ({made}) < main ({line_of('vectors.cpp', marker)})")
        assert one["size_bytes"] == size
    heaviest = report(path, "function")["rows"]
    total = next(one for one in heaviest if one["function"].startswith("physics::total(std::vector<long"))
    assert f"vectors.cpp:{total['line']}" == read
    assert row(report(path, "allocation", "--depth", 1), made)["allocated_bytes"] == 24_000_000


def test_a_large_module_has_lines_only_where_it_is_busy(nine_to_one, path, monkeypatch):
    record(path, "--objects", *OFTEN, "--", nine_to_one, 20)
    monkeypatch.setattr(symbols, "_LARGE_LINE_BYTES", 0)
    hot = row(report(path, "site"), f"make_hot ({HOT})")
    assert f"nine_to_one.c:{hot['line']}" == READ

    monkeypatch.setattr(analysis, "_BUSY_SHARE", 2)
    table = report(path, "site")
    assert row(table, "make_hot (at 0x")["weight"] == hot["weight"]
    assert "lines_left_out" in codes(table["notes"])
    assert row(report(path, "site", "--all-lines"), HOT) == hot


def test_symbols_are_found_by_build_id_and_never_in_another_build(nine_to_one, path):
    program, folder = path.with_name("program"), path.with_name("symbols")
    subprocess.run([support.tool("strip"), "-o", program, nine_to_one], check=True)
    record(path, "--objects", *OFTEN, "--", program, 20)
    stripped = report(path, "site")
    assert "no_symbols" in codes(stripped["notes"])
    assert len([one for one in stripped["rows"] if one["site"].startswith("program+0x")]) == 2

    build("nine_to_one.c", program, "-O1")
    rebuilt = report(path, "site")
    assert "other_build" in codes(rebuilt["notes"]) and "add_up" not in str(rebuilt)
    assert rebuilt["unplaced_share"] == stripped["unplaced_share"]

    program.unlink()
    (folder / "deep").mkdir(parents=True)
    debug_only = folder / "deep" / "renamed.debug"
    subprocess.run([support.tool("objcopy"), "--only-keep-debug", nine_to_one, debug_only], check=True)
    for offered in (folder, nine_to_one):
        assert row(report(path, "site", "--symfs", offered), HOT)["function"] == "add_up"


def test_page_faults_show_first_touches_and_not_reads(nine_to_one, path):
    record(path, "--objects", "--period", 1, "--interval", 1, "--", nine_to_one, 1, event="Page-Faults")
    table = report(path, "site")
    assert table["measure"]["name"] == "first_touches" and list(table["address_methods"]) == ["event"]
    assert min(row(table, HOT)["weight"], row(table, COLD)["weight"]) > 0


def test_counted_bytes_are_shared_out(nine_to_one, path):
    laptop = device("intel-laptop", rewrite="cpu-clock")
    done = laptop.run("record", "--objects", "--period", "1000003", "-o", path, "--", nine_to_one, "60")
    assert done.status == 0, done.stderr
    table = report(path, "site")
    (cpu,) = (one for one in lines(path, "end")[0]["result"]["sources"] if one["name"] == "cpu")
    assert (table["measure"]["name"], table["measure"]["quality"]) == ("read_bytes", "estimated")
    assert sum(one["weight"] for one in table["rows"]) == cpu["read_bytes"] > 0
    assert row(table, HOT)["weight"] > 3 * row(table, COLD)["weight"]


def test_with_no_counter_it_samples_on_a_clock_and_says_so(nine_to_one, path):
    done = device("vm", rewrite="cpu-clock").run("record", "--stacks", "-o", path, "--", nine_to_one, "5")
    assert done.status == 0 and "memory time, not bytes" in done.stderr
    assert report(path, "function")["measure"]["unit"] == "nanoseconds"


def test_the_model_gives_each_function_its_bytes(nine_to_one, path):
    support.tool("valgrind")
    command = [
        support.MEMTRAFFIC,
        "record",
        "--stacks",
        "--source",
        "model",
        "-o",
        path,
        "--",
        nine_to_one,
        "4",
    ]
    subprocess.run(command, check=True)
    table = report(path, "function")
    assert table["measure"]["quality"] == "modelled"
    assert table["total"] == lines(path, "end")[0]["result"]["sources"][0]["total_bytes"]
    assert row(table, "add_up")["read_bytes"] == pytest.approx(4 * 10 * (2 << 20), rel=0.01)


def test_numpy_spends_its_time_in_the_matrix_product(path):
    script = "import numpy; a = numpy.ones((1200, 1200))\nfor _ in range(25): b = a @ a"
    record(
        path, "--objects", "--", sys.executable, "-c", script, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    )
    table = report(path, "site", "--top", 5)
    # OpenBLAS copies blocks of the matrices into a buffer that it maps, and multiplies from there. Whether
    # the blocks stay cached depends on the processor.
    by_blas = [one for one in table["rows"] if "openblas" in (one["module"] or "")]
    buffers = [one for one in by_blas if one["kind"] == "mmap" and "openblas" in one["stack"][0]["module"]]
    matrices = [
        one for one in by_blas if one["kind"] == "heap" and one["size_bytes"] % (1200 * 1200 * 8) == 0
    ]
    first = next(one for one in table["rows"] if one["kind"] != "unplaced")
    assert buffers and matrices and first in buffers + matrices


def test_the_recorder_loads_from_a_folder_with_a_space_and_is_missed_aloud(nine_to_one, path):
    folder = path.with_name("my tools")
    folder.mkdir()
    command = [
        shutil.copy(support.MEMTRAFFIC, folder),
        *record_command(path, "--objects", "--", nine_to_one)[1:],
    ]
    assert "placed by mapping" in subprocess.run(command, capture_output=True, text=True, check=True).stderr
    shutil.copy(support.BUILD / "libmemtraffic-malloc.so", folder)
    subprocess.run(command, check=True)
    assert [one["size"] for one in lines(path, "alloc")] == [32 << 20] * 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--period 5", "need --stacks"),
        ("--stacks --object-size 1kB", "needs --objects"),
        ("--stacks --sample-event refills", "cache-misses"),
        ("--stacks --sample-event cpu-clock --period 100", "nanoseconds"),
        ("--objects --object-size 0", "1 B"),
        ("--objects --source model", "not objects"),
    ],
)
def test_bad_flags_run_nothing(path, arguments, cause):
    command = [support.MEMTRAFFIC, "record", "-o", path, *arguments.split(), "--", "echo", "ran"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (2, "") and cause in done.stderr and not path.exists()


def test_the_model_gives_a_region_and_each_instance_their_own_functions(path):
    support.tool("valgrind")
    flags = [
        f"-I{support.ROOT / 'include'}",
        f"-L{support.BUILD}",
        f"-Wl,-rpath,{support.BUILD}",
        "-lmemtraffic",
    ]
    program = build("steps.c", path.with_name("steps"), *flags)
    command = [support.MEMTRAFFIC, "record", "--stacks", "--source", "model", "--cache", "LL=256KiB"]
    subprocess.run([*command, "-o", path, "--", program], check=True)
    (step,) = lines(path, "end")[0]["result"]["regions"]
    table = report(path, "function", "--region", "step")
    assert table["total"] == step["sources"][0]["total_bytes"]
    assert row(table, "add_up")["read_bytes"] == pytest.approx((1 + 2 + 3) << 20, rel=0.02)
    second = report(path, "function", "--region", "step", "--instance", 2)
    assert row(second, "add_up")["read_bytes"] == pytest.approx(2 << 20, rel=0.02)
