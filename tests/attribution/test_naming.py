"""Code whose file, symbols or clock are not what the workstation has. A wrong name is worse than none."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import time
from pathlib import Path

import pytest
import support
from attribution.profiles import build, codes, heaviest_stack, lines, record, record_command, report
from memtraffic.attribution.elf import Elf

OFTEN = ("--stacks", "--period", 500009)
IDS = pytest.mark.parametrize("build_id", ["-Wl,--build-id", "-Wl,--build-id=none"])


def names(path, *arguments):
    return [one["function"] for one in report(path, "function", *arguments)["rows"]]


def unshare(*flags):
    command = [support.tool("unshare"), *(["--map-root-user"] if os.geteuid() else []), *flags]
    if subprocess.run([*command, "true"], capture_output=True).returncode:
        pytest.skip("this machine allows no such namespace")
    return command


@pytest.fixture
def two_builds(tmp_path, build_id):
    for name in ("host", "image"):
        (tmp_path / name).mkdir()
    return [build("spin.c", tmp_path / n / "app", f"-DNAME=in_{n}", build_id) for n in ("host", "image")]


@contextlib.contextmanager
def without_first_thread(program):
    with subprocess.Popen([program, "on"], stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline() == b"ready\n"
            while Path(f"/proc/{process.pid}/maps").read_text():
                time.sleep(0.01)
            yield process.pid
        finally:
            process.kill()


@IDS
@pytest.mark.slow
def test_a_containers_program_is_not_named_from_the_hosts(two_builds, path):
    host, image = two_builds
    script = f"mount --bind {image.parent} {host.parent} && exec {host}"
    record(path, *OFTEN, "--", *unshare("--mount", "--pid", "--fork"), "sh", "-c", script)
    assert "in_host" not in names(path) and "other_build" in codes(report(path, "function")["notes"])
    assert "in_image" in names(path, "--symfs", image)


@IDS
@pytest.mark.slow
def test_a_late_attach_names_a_replaced_program_whose_first_thread_has_ended(two_builds, path, build_id):
    newer, running = two_builds
    kept = shutil.copy(running, path.parent)
    with without_first_thread(running) as pid:
        newer.replace(running)
        record(path, *OFTEN, "--objects", "-p", pid, "--duration", 0.3)
    assert "in_host" not in names(path) and names(path, "--symfs", kept)[0] == "in_image"
    (mapping,) = (
        one for one in lines(path, "map") if one["path"] == f"{running} (deleted)" and one["executable"]
    )
    assert ("build_id" in mapping) == ("none" not in build_id)
    assert lines(path, "text") or os.geteuid(), "root may read its code"


@pytest.mark.parametrize("build_id", ["-Wl,--build-id=none"])
@pytest.mark.slow
def test_a_program_that_is_written_over_between_two_runs_does_not_name_the_first(two_builds, path):
    first, second = two_builds
    record(path, *OFTEN, "--", "sh", "-c", f"{first} && cp {second} {first} && {first}")
    rows = report(path, "function")["rows"]
    assert rows[0]["share"] < 0.7 and {"in_image", "[app]"} <= {one["function"] for one in rows}


@IDS
@pytest.mark.slow
def test_a_program_that_was_pushed_is_found_where_it_came_from(two_builds, path):
    other, program = two_builds
    on_phone = Path(shutil.copy(program, path.parent))
    record(path, *OFTEN, "--", on_phone)
    on_phone.unlink()
    status = program.stat()
    pushed = {"path": str(on_phone), "from": str(program), "size": status.st_size}
    header, *rest = path.read_text().splitlines(True)
    line = json.dumps({"type": "pushed", **pushed, "mtime_ns": status.st_mtime_ns}) + "\n"
    path.write_text("".join([header, line, *rest]))
    assert names(path)[0] == "in_image"
    shutil.copy(other, program)
    assert names(path)[0] == "[app]"


@pytest.mark.parametrize("shift", [["--monotonic", "9000"], ["--boottime", "9000"]])
@pytest.mark.slow
def test_samples_lie_within_the_run_in_a_time_namespace(path, shift):
    program = build("spin.c", path.with_name("spin"))
    subprocess.run([*unshare("--time", "--fork", *shift), *record_command(path, *OFTEN, "--", program)])
    times = [one["t"] for one in lines(path, "stack")]
    assert lines(path, "header")[0]["boottime"] < min(times) < max(times) < lines(path, "end")[0]["t"]


@pytest.mark.slow
def test_started_through_the_linker_it_finds_the_recorder(nine_to_one, path):
    linker = re.search(rb"/lib[\w/]*/ld-[\w.-]+", nine_to_one.read_bytes())[0].decode()
    subprocess.run([linker, *record_command(path, "--objects", "--", nine_to_one)], check=True)
    assert [one["size"] for one in lines(path, "alloc")] == [32 << 20] * 2


def library(folder, assembly, *flags):
    (folder / "a.s").write_text(assembly)
    command = [support.tool("cc"), "-shared", "-nostdlib", "-o", folder / "a.so", folder / "a.s", *flags]
    subprocess.run(command, check=True)
    listed = subprocess.run([support.tool("nm"), folder / "a.so"], capture_output=True, text=True).stdout
    return folder / "a.so", {name: int(at, 16) for at, _, name in map(str.split, listed.splitlines())}


def test_a_function_with_no_size_reaches_to_the_next_one(tmp_path):
    file, at = library(
        tmp_path,
        """.globl typed, bare, sized, inner; .type typed, %function; .type sized, %function
        typed: .skip 16; loop: .skip 16
        bare: .skip 16
        .type private, %function; private: .cfi_startproc; .skip 16; .cfi_endproc
        sized: .skip 16; inner: .skip 16; .size sized, 32; padding: .skip 16\n""",
    )
    wanted = {"loop": "typed", "bare": "bare", "private": "private", "inner": "sized", "padding": None}
    for stripped in (False, True):
        if stripped:
            subprocess.run([support.tool("strip"), file], check=True)
            wanted["private"] = None
        found = {label: Elf(file).symbol_at(at[label] + 4) for label in wanted}
        assert {label: symbol and symbol.name for label, symbol in found.items()} == wanted
    starts = [Elf(file).unwind_table.function_at(at["private"] + offset) for offset in (-1, 0, 15, 16)]
    assert starts == [None, at["private"], at["private"], at["sized"]]


@pytest.mark.parametrize("page", [4 << 10, 16 << 10, 64 << 10])
def test_a_debug_file_places_code_at_any_page_size(tmp_path, page):
    script = tmp_path / "a.ld"
    script.write_text(
        "PHDRS { code PT_LOAD FLAGS(5); rest PT_LOAD FLAGS(6); }"
        "SECTIONS { . = 0x1f100; .text : { *(.text) } :code . = 0x40000; .dynamic : { *(.dynamic) } :rest }"
    )
    file, at = library(tmp_path, "first: .skip 0x20000\n", f"-Wl,-z,max-page-size=65536,-T,{script}")
    subprocess.run([support.tool("objcopy"), "--only-keep-debug", file, tmp_path / "debug"], check=True)
    start, base = at["first"] // page * page, 0x7000000
    size = -((start - at["first"] - 0x20000) // page) * page
    for one in (Elf(file), Elf(tmp_path / "debug")):
        assert one.bias(base + start, start - 0x10000, size) == base
    # What mprotect split off could be any part.
    assert Elf(tmp_path / "debug").bias(base + start + page, start - 0x10000 + page, page) is None


@pytest.mark.parametrize(
    ("flags", "arguments"),
    [
        (["-fomit-frame-pointer"], []),
        (["-fomit-frame-pointer", "-static"], []),
        (["-fno-omit-frame-pointer"], []),
        (["-fno-omit-frame-pointer"], ["huge"]),
    ],
)
@pytest.mark.slow
def test_callers_are_found_with_or_without_frame_pointers(path, flags, arguments):
    record(path, "--stacks", "--", build("nested.c", path.with_name("nested"), *flags), *arguments)
    assert heaviest_stack(path)[-7:] == ["main", "outer", "varying", "again", "again", "again", "spin"]


@pytest.mark.slow
def test_a_stripped_program_is_split_into_its_functions(path):
    program = build("nested.c", path.with_name("nested"), "-fomit-frame-pointer")
    listed = subprocess.run([support.tool("nm"), program], capture_output=True, text=True).stdout
    at = {name.partition(".")[0]: int(value, 16) for value, name in re.findall(r"(\w+) [tT] (\S+)", listed)}
    subprocess.run([support.tool("strip"), program], check=True)
    wanted = [f"[nested+{at[name]:#x}]" for name in ("outer", "varying", "again", "again", "again", "spin")]
    assert heaviest_stack(record(path, "--stacks", "--", program))[-6:] == wanted
