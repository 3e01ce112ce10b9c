"""The model source, on the real Valgrind, against bytes that follow from what a program does."""

import json
import os
import random
import resource
import signal
import subprocess
import sys

import pytest
import support

pytestmark = pytest.mark.slow
MIB = 2**20
ARRAY = 32 * MIB
LAST_LEVEL = 4 * MIB
START_UP = MIB  # more than the loader and libc move in a process


def kernels(*steps, size=ARRAY):
    program = support.program("kernels")
    if b"__asan_init" in program.read_bytes():
        pytest.skip("Valgrind cannot run a sanitized program")
    return [str(program), str(size), *steps]


class Model:
    def __init__(self, folder):
        self.folder = folder
        self.temporary = folder / "100% tmp"
        self.temporary.mkdir()

    def start(self, command, *options, **env):
        stat = [support.MEMTRAFFIC, "stat", "--source", "model", "--json", "-o", "result.json", *options]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        env = os.environ | {"TMPDIR": self.temporary} | env
        self.process = subprocess.Popen([*stat, "--", *command], cwd=self.folder, env=env, text=True, **pipes)
        return self

    def wait(self, text=""):
        self.stdout, self.stderr = self.process.communicate(text)
        self.status = self.process.returncode
        assert not list(self.temporary.iterdir())
        return self

    def run(self, command, *options, **env):
        return self.start(command, *options, **env).wait()

    @property
    def result(self):
        return json.loads((self.folder / "result.json").read_text())

    @property
    def row(self):
        return self.result["sources"][0]

    def assert_no_figure(self, code):
        assert self.row["total_bytes"] is None
        assert code in [note["code"] for note in self.row["notes"]]


@pytest.fixture
def model(tmp_path):
    support.tool("valgrind")
    return Model(tmp_path)


def test_each_kernel_is_within_a_thousandth_of_its_analytic_bytes(model):
    # In arrays. A store fetches its line first.
    expected = {"read": (1, 0), "write": (1, 1), "copy": (2, 1), "triad": (3, 1)}
    steps = [step for name in expected for step in (name, "begin", name, name, name, "end", name)]
    regions = model.run(kernels("begin", "connect", "end", "connect", *steps)).result["regions"]
    figures = {region["name"]: region["sources"][0] for region in regions}
    for name, (read, written) in expected.items():
        assert figures[name]["read_bytes"] == pytest.approx(2 * read * ARRAY, rel=1e-3)
        assert figures[name]["write_bytes"] == pytest.approx(2 * written * ARRAY, rel=1e-3, abs=ARRAY / 1000)
        assert set(figures[name]["quality"].values()) == {"modelled"}


@pytest.mark.parametrize(
    "steps", ["read fork read", "read vfork read", "read spawn read", "read exec exec read exec"]
)
def test_children_and_new_images_count_once(model, steps):
    assert 0 <= model.run(kernels(*steps.split())).row["read_bytes"] - 2 * ARRAY < 2 * START_UP


def test_a_workers_bytes_put_a_doubt_on_the_region_that_they_miss(model):
    steps = "worker begin work ask end work begin pause end pause begin alone read end alone"
    model.run(kernels(*steps.split()), "--budget", "work:cpu.read<=1MB")
    doubts = {
        region["name"]: set(region["sources"][0]["doubts"]["read"]) for region in model.result["regions"]
    }
    assert (doubts["work"], doubts["alone"]) == ({"low", "high", "modelled"}, {"modelled"})
    assert model.status == 123
    assert model.row["doubts"]["read"] == ["modelled"]


def test_regions_only_starts_at_a_marker(model):
    model.run(kernels("write", "begin", "a", "read", "end", "a"), "--regions-only")
    region = model.result["regions"][0]["sources"][0]
    assert (region["read_bytes"], region["doubts"]["read"]) == (pytest.approx(ARRAY, rel=0.01), ["modelled"])
    assert model.row["read_bytes"] < ARRAY + START_UP


def test_a_shells_children_count(model):
    command = ["sh", "-c", 'cd /; "$@" | "$@"; exec "$@"', "sh", *kernels("read")]
    assert 0 <= model.run(command).row["read_bytes"] - 3 * ARRAY < 2 * START_UP


def test_the_cache_size_decides_and_is_printed(model):
    command = kernels("read", "read", size=8 * MIB)
    assert 0 <= model.run(command).row["read_bytes"] - 16 * MIB < START_UP
    assert 0 <= model.run(command, "--cache", "ll = 12 MiB").row["read_bytes"] - 8 * MIB < START_UP
    assert "LL 12 MiB 12-way" in model.row["method"]


def test_streams_status_and_arguments_are_the_commands_own(model):
    script = 'read line; echo "$line $1"; echo err >&2; exit 7'
    command = ["sh", "-c", script, "sh", "%p\ntotals: x\n1 2"]
    model.start(command, VALGRIND_OPTS="--instr-atstart=no").wait("in\n")
    assert (model.status, model.stdout, model.stderr) == (7, "in %p\ntotals: x\n1 2\n", "err\n")
    assert model.row["read_bytes"] > 0


def test_programs_that_we_did_not_write(model):
    generator = random.Random(1)
    data = model.folder / "lines"
    data.write_text("".join(f"{generator.getrandbits(2000):0500x}\n" for _ in range(600)))
    size = data.stat().st_size
    # sort's lines do not fit the cache; gzip reuses one window, whose filling is the kernel's work.
    assert size < model.run(["sort", "lines"], "--cache", "LL=128KiB").row["read_bytes"] < 20 * size
    assert 0 < model.run(["gzip", "-1", "-k", "lines"]).row["read_bytes"] < START_UP
    written = model.run([sys.executable, "-S", "-c", f"bytearray({ARRAY})"]).row["write_bytes"]
    assert ARRAY - LAST_LEVEL < written < ARRAY + 2 * LAST_LEVEL


GO_PROGRAM = """package main
import "runtime"
func main() {
    a := make([]byte, 32<<20)
    go func() { for { runtime.GC() } }() // each collection asks for a preemption
    for i := 0; i < len(a); i += 64 { a[i]++ }
}"""


def test_a_go_program_gets_a_figure(model):
    (model.folder / "scan.go").write_text(GO_PROGRAM)
    subprocess.run([support.tool("go"), "build", "scan.go"], cwd=model.folder, check=True)
    assert model.run(["./scan"]).row["read_bytes"] > ARRAY
    model.run(["sh", "-c", "echo $GODEBUG"], GODEBUG="gctrace=0")
    assert model.stdout == "gctrace=0,asyncpreemptoff=1\n"


def test_more_threads_than_valgrind_expects(model):
    assert model.run(kernels("threads", "520", "read")).row["read_bytes"] > ARRAY


def test_the_stack_is_as_large_as_ulimit_says(model):
    limits = resource.getrlimit(resource.RLIMIT_STACK)
    resource.setrlimit(resource.RLIMIT_STACK, (2 * ARRAY, limits[1]))
    try:
        model.run(kernels("deep"))
    finally:
        resource.setrlimit(resource.RLIMIT_STACK, limits)
    assert model.status == 0
    assert model.row["write_bytes"] > ARRAY - LAST_LEVEL


def test_a_crash_of_valgrind_is_given_with_its_own_reason(model):
    if model.run(kernels("altstack")).status == 0:  # a Valgrind that can follow the handler
        assert model.row["read_bytes"] > 0
    else:
        model.assert_no_figure("model_failed")
        assert "alternate stack" in model.row["notes"][-1]["text"]


def test_an_unknown_instruction_in_a_child_gives_no_figure(model):
    assert model.run(kernels("read", "fork", "illegal", "read")).status == 0
    model.assert_no_figure("unsupported_instruction")


def test_a_fork_that_valgrind_cannot_see_coming_gives_no_figure(model):
    model.run(kernels("read", "clone")).assert_no_figure("fork_unseen")


def test_a_killed_child_gives_no_figure(model):
    os.kill(int(model.start(kernels("fork", "read", "hang")).process.stdout.readline()), signal.SIGKILL)
    model.wait().assert_no_figure("counts_lost")


def test_a_process_that_outlives_the_command_gives_no_figure(model):
    os.mkfifo(model.folder / "up")
    model.start(["sh", "-c", 'exec 3<&0; "$@" <&3 >up & read pid <up', "sh", *kernels("hang")]).process.wait()
    model.wait().assert_no_figure("process_running")


def test_counts_that_an_exec_overwrote_are_noticed(model):
    model.start(kernels("hang", "read", "exec", "exec", "hang")).process.stdout.readline()
    model.process.send_signal(signal.SIGSTOP)
    os.waitpid(model.process.pid, os.WUNTRACED)
    print(file=model.process.stdin, flush=True)
    model.process.stdout.readline()
    model.process.send_signal(signal.SIGCONT)
    model.wait().assert_no_figure("counts_lost")


def test_a_terminated_run_keeps_its_figure(model):
    model.start(kernels("read", "hang")).process.stdout.readline()
    model.process.terminate()
    model.process.wait()
    assert model.wait().status == 128 + signal.SIGTERM
    assert 0 <= model.row["read_bytes"] - ARRAY < START_UP


def test_a_missing_valgrind_is_named_before_the_command_runs(model):
    model.run([support.tool("touch"), "ran"], PATH=str(model.folder))
    assert model.status == 125
    assert "needs Valgrind" in model.stderr
    assert not (model.folder / "ran").exists()


def test_a_valgrind_that_does_not_start_gives_no_figure(model):
    (model.folder / "valgrind").symlink_to(support.tool("false"))
    model.run([support.tool("true")], PATH=str(model.folder)).assert_no_figure("model_failed")


def test_an_impossible_cache_is_refused_with_the_nearest(model):
    assert model.run(["true"], "--cache", "LL=8MB").status == 2
    assert "7680 KiB" in model.stderr
