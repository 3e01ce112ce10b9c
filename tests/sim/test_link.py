"""The link to a marked program, whatever the program does and wherever it runs."""

import csv
import io
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import support
from sim.marking import marked, region, whole_lines
from sim.simulator import device
from sim.simulator.runs import wait_until

MB = 1_000_000
TOKEN = ["begin token", f"play {MB} 0", "end token"]
LARGE_TOKEN = ["begin token", f"play {100 * MB} 0", "end token"]
no_sanitizer = pytest.mark.skipif(
    "asan" in support.BUILD.name, reason="a sanitizer needs memory and files of its own"
)


def stat(*steps, on=None, flags=(), **options):
    return (on or device("pixel4")).run("stat", "--json", *flags, "--", *marked(*steps), **options)


def counted(result, name="token", source="cpu"):
    found = region(result.json, name, source)
    return found["count"], found["read_bytes"], found["quality"]["read"]


@pytest.mark.parametrize(("files", "limit"), [(600, 1024), (20, 256)])
def test_a_programs_own_files_are_neither_read_nor_closed(files, limit):
    steps = [
        *TOKEN,
        "close",
        f"open {files}",
        "fork",
        *TOKEN,
        "untouched",
        "done",
        "join",
        *TOKEN,
        "untouched",
    ]
    result = stat(*steps, limits={resource.RLIMIT_NOFILE: (limit, limit)})
    assert result.stdout == 2 * f"{files} of {files} intact\n"
    assert counted(result) == (3, 3 * MB, "measured")


def test_a_marker_does_not_wait_on_a_pipe_that_took_its_descriptors_place():
    both = ["begin token", f"play {MB} 0", f"gpu {2 * MB} 0", "end token"]
    result = stat(*both, "pipes", *both, on=device("pixel4", drivers={"kgsl": {}}))
    assert counted(result) == (2, 2 * MB, "measured")
    assert counted(result, source="adreno") == (2, 4 * MB, "measured")


@no_sanitizer
@pytest.mark.parametrize(("rough", "printed"), [(["close", "open 40"], "40 of 40"), (["pipes"], "0 of 0")])
def test_markers_leave_a_programs_files_alone_once_it_has_closed_its_own_sessions(rough, printed):
    steps = ["session cpu", *TOKEN, "sleep 30", *rough, *TOKEN, "stop", "untouched"]
    *regions, files = device("pixel4").run_program(*marked(*steps)).stdout.splitlines()
    assert files == f"{printed} intact"
    assert "measured" not in regions[0]


@pytest.mark.parametrize("on", ["pixel4", "pixel6"])
@pytest.mark.parametrize("session", [[], ["session"]], ids=["alone", "session"])
def test_a_thread_that_is_cancelled_while_it_marks_holds_up_no_other(on, session):
    result = stat(*session, "repeat 5", "cancel spin", "done", *TOKEN, on=device(on))
    assert (result.status, counted(result)[:2]) == (0, (1, MB))


@no_sanitizer
@pytest.mark.parametrize(
    "squeeze",
    [
        ["limit files 64", "open 64"],
        ["limit files 64", "open 64", "shut 1"],
        ["limit files 64", "open 64", "shut 2"],
        ["limit memory 0"],
        ["limit memory 65536"],
        ["limit size 0"],
        ["limit size 65536"],
    ],
    ids=" ".join,
)
def test_a_worker_is_counted_or_its_loss_is_a_doubt(squeeze):
    steps = [*TOKEN, "fork", *squeeze, *LARGE_TOKEN, "done", "join"]
    result = stat(*steps, flags=["--budget", "token:cpu.read<=2MB"])
    assert result.status == 123
    assert counted(result) in [(2, 101 * MB, "measured"), (1, MB, "lower_bound")]


@pytest.mark.parametrize(
    ("worker", "warnings"),
    [([*LARGE_TOKEN[:2], "abort"], ["worker_unfinished"]), (["mark lap", "mark lap", *TOKEN], [])],
)
def test_no_budget_passes_when_a_worker_died_in_an_instance(worker, warnings):
    steps = [*TOKEN, "fork", *worker, "done", "join", "sleep 300"]
    result = stat(*steps, flags=["--budget", "token:cpu.read.max<=2MB"])
    assert [warning["code"] for warning in result.json.get("warnings", [])] == warnings
    assert result.status == (123 if warnings else 0)


@no_sanitizer
def test_markers_that_were_missed_before_the_link_could_be_made_are_a_doubt():
    result = stat("limit files 64", "open 64", *LARGE_TOKEN, "shut 9", *TOKEN)
    assert counted(result) == (1, MB, "lower_bound")


@no_sanitizer
def test_a_loss_is_in_every_format_and_in_a_recording_that_is_cut_short(tmp_path):
    steps = [*TOKEN, "fork", "limit size 0", *LARGE_TOKEN, "done", "join"]
    phone = device("pixel4")
    assert "markers are missing" in phone.run("stat", "--", *marked(*steps)).stderr
    rows = list(
        csv.DictReader(
            io.StringIO(phone.run("stat", "--csv", "--", *marked(*steps)).stderr.split("memtraffic:")[0])
        )
    )
    assert [row["name"] for row in rows if row["kind"] == "warning"] == ["markers_lost"]
    assert {"low" in row["read_doubts"] for row in rows if row["kind"] == "region"} == {True}

    out = tmp_path / "run"
    run = phone.start("record", "-o", out, "--", *marked(*steps, "stdin"))
    wait_until(lambda: out.exists() and '"markers_lost"' in out.read_text())
    run.signal(signal.SIGKILL)
    run.wait()
    assert "end" not in [line["type"] for line in whole_lines(out.read_text())]


@pytest.mark.parametrize("blocks", [4096, 64])
def test_a_limit_on_file_size_does_not_kill_a_recorded_program(blocks):
    script = f'ulimit -c 0 -f {blocks}; exec "$@" | cat'
    command = [
        support.MEMTRAFFIC,
        "record",
        "--objects",
        "--sample-event",
        "cpu-clock",
        "-o",
        "-",
        "--",
        "ls",
    ]
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", script, "bash", *command], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "agent" in [line["type"] for line in whole_lines(done.stdout)]


def test_a_marked_program_reads_an_adreno_itself():
    frame = ["begin frame", f"gpu {8 * MB} {MB * 32}", f"play {MB} 0", "end frame"]
    phone = device("pixel4", drivers={"kgsl": {}})
    result = stat("repeat 4", *frame, "done", on=phone)
    assert len(phone.drivers["kgsl"].readers) == 2
    assert counted(result, "frame", "adreno") == (4, 32 * MB, "measured")
    assert region(result.json, "frame", "adreno")["per_instance"]["write"]["max"] == 32 * MB


def test_a_program_that_must_ask_outlives_memtraffic():
    steps = ["begin a", "print ready", "stdin", "repeat 30", "mark a", "done", "print finished"]
    phone = device("pixel6", rewrite="cpu-clock")
    run = phone.start("stat", "-e", "cpu-clock", "--", *marked(*steps)).wait_for("ready")
    run.signal(signal.SIGKILL)
    run.wait()
    wait_until(lambda: "finished" in run.stdout, timeout=25)


@pytest.mark.parametrize("namespace", [["--pid"], ["--time", "--boottime", "86400"]], ids=["pid", "time"])
def test_ids_and_times_from_a_namespace_are_in_memtraffics_view(tmp_path, namespace):
    enter = [support.tool("unshare"), "--map-root-user", "--fork", *namespace]
    if subprocess.run([*enter, "true"], capture_output=True).returncode:
        pytest.skip("this kernel does not allow the namespace")
    steps = ["thread", "begin a", "end a", "print ready", "stdin", "done", "begin a", "end a"]
    out = tmp_path / "run"
    command = [support.MEMTRAFFIC, "record", "--source", "none", "-o", out, "--", *enter, *marked(*steps)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        pid = process.pid
        for _ in ("unshare", "marked"):
            pid = int(Path(f"/proc/{pid}/task/{pid}/children").read_text())
        tids = {int(task.name) for task in Path(f"/proc/{pid}/task").iterdir()}
    header, *lines, end = whole_lines(out.read_text())
    instances = [line for line in lines if line["type"] == "region"]
    assert {(line["pid"], line["tid"]) for line in instances} == {(pid, tid) for tid in tids}
    assert all(header["boottime"] < line["t0"] <= line["t1"] < end["t"] for line in instances)


def test_a_client_of_link_version_1_is_heard():
    client = [sys.executable, Path(__file__).with_name("link_version_1.py")]
    result = device("pixel4").run("stat", "--json", "--", *client)
    assert counted(result) == (3, 6 * MB, "measured")
    assert region(result.json, "token")["per_instance"]["read"]["max"] == 3 * MB


@pytest.mark.slow
def test_a_program_linked_with_the_first_releases_library_is_heard(tmp_path):
    archive = shutil.which("git") and subprocess.run(
        ["git", "-C", support.ROOT, "archive", "6da72dd", "include", "src", "tests/programs"],
        capture_output=True,
    )
    if not archive or archive.returncode:
        pytest.skip("this copy lacks the history")
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=tmp_path, check=True)
    folders = ("os", "core", "core/regions", "sources")
    sources = [path for folder in folders for path in (tmp_path / "src" / folder).glob("*.c")]
    flags = ["-D_GNU_SOURCE", "-Iinclude", "-Isrc", "-pthread", "-w"]
    subprocess.run(["cc", *flags, "tests/programs/marked.c", *sources, "-o", "old"], cwd=tmp_path, check=True)

    frame = ["begin frame", f"play {MB} 0", f"gpu {2 * MB} 0", "end frame"]
    steps = ["repeat 600", *frame, "done", "fork", *frame, "done", "join", "thread", *frame, "done"]
    result = device("pixel4", drivers={"kgsl": {}}).run("stat", "--json", "--", tmp_path / "old", *steps)
    assert counted(result, "frame") == (602, 602 * MB, "measured")
    assert counted(result, "frame", "adreno")[:2] == (602, 1204 * MB)


HEADER_ONLY = """
%s
#include "play.h"
int main(void)
{
    for (int i = 0; i < 3; i++) {
        MTP_MARK("token");
        play_cpu(0, 6400, 0);
    }
    MTP_REGION_END("token");
    MTP_REGION_BEGIN("open");
}
"""


@pytest.mark.parametrize(
    ("compiler", "headers"),
    [
        (["cc", "-std=c99"], ["memtraffic_markers.h"]),
        (["cc", "-O2"], ["memtraffic_markers.h", "memtraffic.h"]),
        (["c++", "-x", "c++", "-O2"], ["memtraffic.h", "memtraffic_markers.h"]),
    ],
    ids=["c99", "first", "c++"],
)
def test_the_markers_header_needs_nothing_to_link(tmp_path, compiler, headers):
    (tmp_path / "main.c").write_text(HEADER_ONLY % "".join(f"#include <{name}>\n" for name in headers))
    flags = [
        "-Wall",
        "-Wextra",
        "-pedantic",
        "-Werror",
        f"-I{support.ROOT}/include",
        f"-I{support.ROOT}/tests/programs",
    ]
    subprocess.run([*compiler, *flags, "main.c", "-o", "main"], cwd=tmp_path, check=True)
    assert subprocess.run([tmp_path / "main"]).returncode == 0
    result = device("pixel4").run("stat", "--json", "--", tmp_path / "main")
    assert counted(result) == (3, 19200, "measured")
    assert region(result.json, "open")["unfinished"] == 1


@no_sanitizer
def test_the_markers_header_tries_again_and_owns_up_to_what_it_missed(tmp_path):
    (tmp_path / "main.c").write_text("""
        #include <memtraffic_markers.h>
        #include <unistd.h>
        int main(void) {
            int last = 0;
            for (int fd; (fd = dup(0)) >= 0;) last = fd;
            MTP_MARK("token");
            for (int i = 0; i < 9; i++) close(last - i);
            MTP_MARK("token");
            MTP_MARK("token");
        }""")
    subprocess.run(["cc", f"-I{support.ROOT}/include", "main.c", "-o", "main"], cwd=tmp_path, check=True)
    limits = {resource.RLIMIT_NOFILE: (256, 256)}
    result = device("pixel4").run("stat", "--json", "--", tmp_path / "main", limits=limits)
    assert (region(result.json, "token")["count"], result.json["warnings"][0]["code"]) == (1, "markers_lost")


def test_a_program_that_only_marks_links_no_source():
    symbols = subprocess.check_output(["nm", support.BUILD / "examples/token_loop"], text=True)
    assert "mtp_link_read" in symbols and "mtp_sources" not in symbols
