"""Regions under stat and in a program's own session."""

import pytest
import support
from sim.marking import marked, region
from sim.simulator import device
from sim.simulator.runs import wait_until

MB = 1_000_000


def stat(*steps, on=None, flags=()):
    return (on or device("pixel4")).run("stat", "--json", *flags, "--", *marked(*steps))


def test_a_thousand_short_regions_are_exact_and_state_their_cost():
    loop = ["repeat 1000", "begin kernel", "play 1920000 0 5 200000", "end kernel", "play 64000 0", "done"]
    kernel = region(stat(*loop, flags=["--source", "cpu", "--cpu", "4-5"]).json, "kernel")
    assert (kernel["count"], kernel["read_bytes"]) == (1000, 1000 * 1920000)
    assert (
        kernel["median_bytes"] == kernel["p95_bytes"] == kernel["max_bytes"] == kernel["total_bytes"] / 1000
    )
    assert kernel["quality"]["read"] == "measured"
    assert kernel["read_cost_ns"] > 0


def test_a_region_shorter_than_its_source_is_an_estimate_and_says_so():
    result = stat("repeat 21", "gpu 64000 0", "begin draw", "end draw", "done", on=device("pixel6"))
    draw = region(result.json, "draw", "mali")
    assert draw["quality"]["read"] == "estimated"
    assert "region_too_short" in [note["code"] for note in draw["notes"]]


@pytest.mark.parametrize("frame_ms", [33, 16])
@pytest.mark.slow
def test_bytes_per_frame_do_not_depend_on_the_frame_rate(frame_ms):
    frame = ["mark frame", f"gpu {40 * MB} {10 * MB}", f"sleep {frame_ms}"]
    steps = ["repeat 100", *frame, "done", f"gpu {32 * MB} 0", "end frame"]
    frames = region(stat(*steps, on=device("pixel6"), flags=["--source", "gpu"]).json, "frame", "mali")
    assert (frames["count"], frames["unfinished"], frames["quality"]["total"]) == (100, 0, "measured")
    assert (frames["median_bytes"], frames["p95_bytes"], frames["max_bytes"]) == (50 * MB, 50 * MB, 82 * MB)


def test_bytes_per_token_leave_out_the_load_and_compare_with_what_was_expected():
    token = ["mark token", f"play {400 * MB} 0 5", "grow 640000"]
    result = stat(
        f"play {4000 * MB} 0", "repeat 64", *token, "done", "end token", flags=["--expect", "token=400 MB"]
    )
    played = result.played.read - 4000 * MB
    assert region(result.json, "token")["read_bytes"] == played
    assert result.json["expectations"][0]["read_ratio"] == pytest.approx(played / 64 / (400 * MB))


def test_threads_share_a_name_and_a_stray_end_harms_nothing():
    worker = ["thread", "repeat 20", "begin work", "play 640000 0", "end work", "done", "done"]
    result = stat("repeat 5", *worker, "done", "thread", "end work", "done", "join")
    work = region(result.json, "work")
    assert result.stdout == "end work: -7\n"
    assert (work["count"], work["unfinished"], work["read_bytes"]) == (100, 0, result.played.read)


def test_a_region_has_its_workers_children_and_inner_regions():
    inner = ["begin inner", "play 6400 0 1", "end inner"]
    steps = ["begin outer", "thread", "play 64000 0 6", "done", "join", "fork", *inner, "end outer", "done"]
    result = stat("play 64 0", *steps, "join", *inner, "end outer")
    assert result.stdout == "end outer: -7\n"
    assert region(result.json, "outer")["read_bytes"] == 64000 + 2 * 6400
    assert (region(result.json, "inner")["count"], region(result.json, "inner")["read_bytes"]) == (2, 12800)


@pytest.mark.parametrize(("ending", "status"), [("exit 5", 5), ("abort", 134)])
def test_dying_in_a_region_keeps_the_status_and_the_finished_ones(ending, status):
    result = stat("begin never", "repeat 3", "mark step", "play 6400 0", "done", ending)
    step, never = region(result.json, "step"), region(result.json, "never")
    assert (result.status, step["count"], step["unfinished"], step["read_bytes"]) == (status, 2, 1, 12800)
    assert (never["count"], never["read_bytes"], never["median_bytes"]) == (0, None, None)


def test_the_marked_program_needs_no_counters_of_its_own():
    result = stat("begin a", "play 6400 0 5", "end a", on=device("pixel4", free_counters=2))
    assert (region(result.json, "a")["read_bytes"], region(result.json, "a")["quality"]["read"]) == (
        6400,
        "measured",
    )


def test_a_multiplexed_region_is_scaled_and_marked():
    result = stat("begin a", f"play {640 * MB} 0 5", "end a", on=device("pixel4", running_share=0.4))
    assert region(result.json, "a")["read_bytes"] == pytest.approx(640 * MB, rel=0.01)
    assert region(result.json, "a")["quality"]["read"] == "estimated"


def test_a_region_on_a_stuck_cluster_has_no_figure():
    result = stat("begin a", f"play {640 * MB} 0 5", "end a", on=device("pixel4", stuck=True))
    assert region(result.json, "a")["read_bytes"] is None


def test_a_program_measures_its_own_regions():
    steps = [
        "session cpu",
        "repeat 4",
        "begin a",
        "play 6400 0",
        "end a",
        "play 64 0",
        "done",
        "begin a",
        "stop",
    ]
    result = device("pixel4").run_program(*marked("begin unheard", *steps, "end unheard"))
    assert result.stdout == "a count=4 unfinished=1 read=25600 median=12800 measured\n"


def test_a_library_that_is_loaded_later_reports_too():
    command = [support.program("marked_by_dlopen"), support.BUILD / "libmemtraffic.so"]
    loaded = region(device("pixel4").run("stat", "--json", "--", *command).json, "loaded")
    assert (loaded["count"], loaded["read_bytes"]) == (2, 12800)


@pytest.mark.parametrize("variable", ["${MEMTRAFFIC_SOCKET%????}0000", "nonsense", "gone:" + 32 * "0"])
def test_without_the_right_token_markers_do_nothing(variable):
    script = f'MEMTRAFFIC_SOCKET={variable} exec "$@"'
    result = device("pixel4").run(
        "stat", "--json", "--", "sh", "-c", script, "sh", *marked("begin a", "end a")
    )
    assert (result.status, result.stdout, result.json["regions"]) == (0, "", [])


def test_a_program_outlives_memtraffic():
    steps = ["begin a", "print ready", "stdin", "repeat 3000", "mark a", "done", "print finished"]
    run = device("pixel4", rewrite="cpu-clock").start("stat", "--", *marked(*steps)).wait_for("ready")
    run.signal(9)
    assert run.wait().status == -9
    wait_until(lambda: "finished" in run.stdout)


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["exit 0", "abort"])
def test_no_marker_is_lost_when_they_outrun_the_ring(ending):
    phone = device("pixel4", rewrite="cpu-clock")
    worker = ["thread", "repeat 20000", "begin a", "end a", "done", "done"]
    result = stat("repeat 4", *worker, "done", "join", ending, on=phone, flags=["--source", "cpu"])
    assert (region(result.json, "a")["count"], result.json.get("warnings")) == (80000, None)


def test_with_nobody_measuring_markers_make_no_system_call():
    def calls(*steps):
        return [call.name for call in device("pixel4").run_program(*marked(*steps), trace=True).calls]

    assert calls("repeat 100", "begin a", "end a", "mark b", "done", "print x") == calls("print x") != []
