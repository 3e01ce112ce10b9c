"""Work that the counters did not see. The host's kernel judges, with page faults for bus accesses."""

import shlex
from pathlib import Path

import pytest
import support
from sim.marking import marked
from sim.simulator import device, player

WORK = player("fault 2000")
needs_dropping = pytest.mark.skipif(
    Path("/proc/sys/fs/suid_dumpable").read_text().strip() == "1",
    reason="with fs.suid_dumpable=1 the kernel takes no program's counters",
)


def phone():
    return device("pixel4", rewrite="page-faults", clusters={"big": None})


def stat(*arguments):
    return phone().run("stat", "--json", "--source", "cpu", *arguments)


def privileged(command):
    return [support.program("unwatched"), *command]


def in_shell(script, *command):
    return ["sh", "-c", script, "sh", *command]


@needs_dropping
@pytest.mark.parametrize("script", ['exec "$@"', '"$@"; true', f'{WORK[0]} "fault 20000"; "$@"; true'])
def test_a_privileged_program_makes_a_lower_bound_however_small_its_share(script):
    result = stat(
        "--budget", "cpu.read<=1GB", "-e", "page-faults", "--", *in_shell(script, *privileged(WORK))
    )
    assert (result.status, result.source("cpu")["quality"]["read"]) == (123, "lower_bound")
    assert "counters_dropped" in result.note_codes("cpu")
    assert result.json["events"][0]["quality"] == "lower_bound"


@needs_dropping
def test_regions_beside_a_privileged_program_pass_no_budget():
    script = shlex.join(map(str, marked("begin a", "sleep 1", "end a"))) + '; "$@"'
    result = stat("--budget", "a:cpu.read<=1GB", "--", *in_shell(script, *privileged(WORK)))
    (region,) = result.json["regions"]
    assert (result.status, region["sources"][0]["quality"]["read"]) == (123, "lower_bound")


@needs_dropping
def test_a_process_that_was_attached_to_is_watched_too():
    machine = phone()
    target = machine.start_program(
        *in_shell('echo ready; read line; "$@"; echo done; read line', *privileged(WORK))
    )
    flags = ("--json", "--source", "cpu", "-p", str(target.wait_for("ready").pid))
    run = machine.start("stat", *flags, "--", *player("print counting", "stdin")).wait_for("counting")
    target.send()
    target.wait_for("done")
    assert "counters_dropped" in run.wait().note_codes("cpu")


def test_many_ordinary_programs_lose_nothing():
    script = 'for i in 1 2 3 4 5 6 7 8 9 10; do "$@" & "$@" | cat; done; ./no-such-program; wait'
    result = stat("--budget", "cpu.read<=1GB", "--", *in_shell(script, *player("fault 10")))
    assert (result.status, result.source("cpu")["quality"]["read"]) == (0, "measured")


@pytest.mark.parametrize("start", ['"$@" &', 'setsid "$@" <&- >&- 2>&- &', '("$@" &) &'])
def test_a_child_that_is_left_running_makes_every_figure_a_lower_bound(start, tmp_path):
    child = player(f"await {tmp_path}/go")
    script = shlex.join(marked("begin a", "sleep 1", "end a")) + f"; {start}"
    try:
        result = stat("--budget", "a:cpu.read<=1GB", "-e", "page-faults", "--", *in_shell(script, *child))
    finally:
        (tmp_path / "go").touch()
    assert (result.status, result.source("cpu")["quality"]["read"]) == (123, "lower_bound")
    assert "left_running" in result.note_codes("cpu")
    assert result.json["events"][0]["quality"] == "lower_bound"


def test_it_may_be_the_gpu_that_the_child_uses(tmp_path):
    command = in_shell('"$@" &', *player(f"await {tmp_path}/go"))
    try:
        result = device("pixel6").run(
            "stat", "--json", "--source", "gpu", "--budget", "gpu<=1GB", "--", *command
        )
    finally:
        (tmp_path / "go").touch()
    assert (result.status, "left_running" in result.note_codes("mali")) == (123, True)
