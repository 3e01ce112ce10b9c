"""Sampling on the real arm64 PMU driver's interrupts, and decoding its registers, all through `--adb`."""

import subprocess
import sys

import pytest
import support
from attribution.profiles import HERE, codes, heaviest_stack, line_of, lines, report, row
from guest.image import COMPILER
from guest.test_app import APP, HOME, installed_app  # noqa: F401
from memtraffic.adb import java_agent
from memtraffic.adb.device import OUR_FOLDER

SOURCES = support.ROOT / "src"
AGENTS = SOURCES / "agents"
AS_LIBRARY = ["-shared", "-fPIC", "-fvisibility=hidden", SOURCES / "link/client.c", SOURCES / "link/ring.c"]


def build_dynamic(output, *arguments):
    """Against the guest's glibc, in place of an NDK."""
    flags = ["-O2", "-g", "-D_GNU_SOURCE", f"-I{SOURCES}", f"-I{support.ROOT / 'include'}"]
    subprocess.run([COMPILER, *flags, "-o", output, *arguments], check=True)
    return output


def record_over_adb(guest, folder, *arguments, **variables):
    """As the user `shell`. Returns the recording, and what was said."""
    command = [sys.executable, "-m", "memtraffic", "--adb", "record", "-o", "run.jsonl", *map(str, arguments)]
    options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
    done = subprocess.run(command, cwd=folder, env=guest.environment | variables, **options)
    assert done.returncode == 0, done.stderr
    return folder / "run.jsonl", done.stderr


def test_a_stripped_static_program_is_placed_by_mapping_and_named_by_symfs(guest, tmp_path):
    guest.compile(HERE / "nine_to_one.c")
    unstripped = guest.folder / "nine_to_one"
    subprocess.run([COMPILER.replace("gcc", "strip"), "-o", tmp_path / "bench", unstripped], check=True)
    sampling = ["--sample-event", "r11", "--period", 2000003]
    path, said = record_over_adb(guest, tmp_path, "--objects", *sampling, "--", "./bench", 40, "global")
    assert "placed by mapping" in said and lines(path, "sampler")[0]["registers"] == "arm64"
    assert "no_symbols" in codes(report(path, "function")["notes"])

    table = report(path, "access", "--symfs", unstripped)
    hot, cold = [one for one in table["rows"] if one["function"] == "add_up" and one["kind"] != "unplaced"][
        :2
    ]
    assert (hot["site"], cold["kind"]) == ("hot_global (bench)", "mapping")
    assert f"nine_to_one.c:{hot['line']}" == line_of("nine_to_one.c", "read")
    assert 0.8 < hot["weight"] / (hot["weight"] + cold["weight"]) < 0.97
    assert "no_recorder" in codes(table["notes"])


def test_callers_are_found_with_no_frame_pointers_and_signed_return_addresses(guest, tmp_path):
    flags = ["-static", "-fomit-frame-pointer", "-mbranch-protection=pac-ret+leaf"]
    program = build_dynamic(tmp_path / "nested", HERE / "nested.c", *flags)
    path, _ = record_over_adb(guest, tmp_path, "--stacks", "--sample-event", "cpu-clock", "--", program)
    assert heaviest_stack(path)[-7:] == ["main", "outer", "varying", "again", "again", "again", "spin"]


@pytest.mark.parametrize("target", [[], ["-a"]], ids=["command", "system"])
def test_each_cluster_samples_its_event_of_traffic(guest, play, tmp_path, target):
    """Played counts overflow the real counter inside a write, so the samples are the kernel's."""
    steps = [step for cpu in (0, 4, 7) for step in (f"cpu={cpu}", *["0x60=200000"] * 10)]
    guest.run("echo 0 >/proc/sys/kernel/perf_event_paranoid")
    try:
        path, _ = record_over_adb(guest, tmp_path, "--stacks", *target, "--", play, *steps)
    finally:
        guest.run("echo 1 >/proc/sys/kernel/perf_event_paranoid")
    assert {event["name"] for event in lines(path, "sampler")[0]["events"]} == {"BUS_ACCESS_RD"}
    assert {sample["cpu"] for sample in lines(path, "stack")} == {0, 4, 7}
    table = report(path, "function", "--symfs", guest.folder / "play")
    assert table["total"] == lines(path, "end")[0]["result"]["sources"][0]["read_bytes"]
    assert table["rows"][0]["function"].startswith("[kernel] for") and "write" in table["rows"][0]["function"]


def test_a_pushed_program_has_its_heap_blocks_named_with_no_symfs(guest, tmp_path):
    recorder = [*AS_LIBRARY, *AGENTS.glob("native/*.c"), "-fno-builtin", "-static-libgcc"]
    library = build_dynamic(tmp_path / "libmemtraffic-malloc.so", *recorder)
    program = build_dynamic(tmp_path / "dynamic", HERE / "nine_to_one.c")
    guest.adb("push", library, f"{OUR_FOLDER}/{library.name}")
    try:
        path, said = record_over_adb(
            guest, tmp_path, "--objects", "--sample-event", "cycles", "--", program, 15
        )
    finally:
        guest.run(["rm", f"{OUR_FOLDER}/{library.name}"])
    table = report(path, "site")
    hot, cold = (row(table, line_of("nine_to_one.c", marker)) for marker in ("hot", "cold"))
    assert hot["weight"] > 2 * cold["weight"] and hot["function"] == "add_up"
    assert table["measure"]["name"] == "memory_time" and "placed by mapping" not in said


@pytest.fixture
def java_app(guest, installed_app, tmp_path):  # noqa: F811
    """The stand-in for ART, running as the app, and a `cmd` that can reach it."""
    sources = (support.ROOT / "tests/java").glob("art_*.c")
    program = guest.install(build_dynamic(tmp_path / "art_stand_in", *support.jdk_includes(), *sources))
    guest.run(["cp", guest.install(support.ROOT / "tests/guest/programs/cmd.sh"), "/system/bin/cmd"])
    script = f"mkfifo -m 666 /tmp/attach-$$ && echo $$ && exec -a {APP} {program} slots <>/tmp/attach-$$"
    with guest.popen(["exec", "run-as", APP, "sh", "-c", script], root=False) as app:
        pid = int(app.stdout.readline())
        yield app
        guest.run(f"[ ! -d /proc/{pid} ] || kill {pid}; rm /system/bin/cmd /tmp/attach-{pid}")


def test_the_java_agent_is_put_into_an_app_and_follows_its_arrays(guest, java_app, tmp_path):
    shared = (SOURCES / f"os/{name}.c" for name in ("base", "error", "file", "text"))
    agent = build_dynamic(tmp_path / "agent.so", *AS_LIBRARY, *AGENTS.glob("jvmti/*.c"), *shared, "-lm")
    arguments = ["--objects", "--sample-event", "cycles", "--app", APP]
    path, said = record_over_adb(guest, tmp_path, *arguments, **{java_agent.AGENT_VARIABLE: str(agent)})
    assert java_app.wait() == 0 and "Java agent" not in said
    assert [one["runtime"] for one in lines(path, "agent")] == ["art"] and len(lines(path, "move")) == 2

    table = report(path, "site")
    hot, cold = row(table, "int[] from com.example.App.makeHot (App.kt:42)"), row(table, "float[]")
    assert 0.8 < hot["weight"] / (hot["weight"] + cold["weight"]) < 0.97
    assert guest.run(f"cd {HOME} && find . -type f | sort").stdout.split() == [
        f"./code_cache/{java_agent.LIBRARY}",
        "./debuggable",
    ]
