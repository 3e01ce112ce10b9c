"""--budget, --repeat and --idle."""

import pytest
from sim.marking import marked
from sim.simulator import device, play, player

# Ten tokens that read 400 MB, 406.4 MB and so on: 428.8 MB on average.
TOKENS = marked("repeat 10", "mark token", "play 400000000 0 5", "grow 6400000", "done", "end token")


@pytest.mark.parametrize(
    ("spec", "status", "words"),
    [
        ("token:cpu.read<=428.8MB", 0, "holds"),
        (" token : CPU.Read <= 0.5 GiB ", 0, "holds"),
        ("token:cpu.read<428.8MB", 123, "0 B under"),
        ("token:cpu.read<=420MB", 123, "8.80 MB over the limit (2.1%)"),
        ("token:cpu.read>=4e8", 0, "holds"),
        ("cpu.read_bytes<=4GB", 123, "288 MB over"),
        ("token:cpu.median<=900mb", 0, "holds"),
        ("token:cpu.max<=900mb", 123, "in the worst instance"),
        ("cpu.write<=5GB", 0, "upper_bound"),
        ("cpu.write>=1MB", 123, "may be lower"),
        ("cpu-exit.write<=1GB", 123, "unavailable"),
        ("npu<=1GB", 123, "not measured"),
        ("ns::typo:cpu<=1GB", 123, "no such region"),
    ],
)
def test_a_budget_passes_only_on_evidence(spec, status, words):
    result = device("pixel4").run("stat", "--budget", spec, "--", *TOKENS)
    assert result.status == status
    assert words in result.stderr


def test_a_lower_bound_cannot_prove_that_a_figure_is_small():
    phone = device("pixel4", paranoid=2)
    result = phone.run(
        "stat", "--json", "--budget", "cpu.read<=1TB", "--budget", "cpu.read>=1", "--", *TOKENS
    )
    assert result.status == 123
    assert [budget["passed"] for budget in result.json["budgets"]] == [False, True]


def test_the_commands_failure_outranks_the_budget():
    result = device("pixel4").run("stat", "--budget", "cpu<=1", "--", *player("play read=6400", "exit 9"))
    assert result.status == 9
    assert "is broken" in result.stderr


def changing_runs(tmp_path, *steps):
    """A command that follows the next of these steps at each run."""
    (tmp_path / "steps").write_text("".join(f"{step}\n" for step in steps))
    return ["sh", "-c", 'read step <steps; sed -i 1d steps; exec "$0" "$step"', *player()]


def test_repeats_give_the_median_and_the_range(tmp_path):
    command = changing_runs(tmp_path, "play read=64000", "play read=640", "play read=6400")
    flags = ["--json", "--repeat", "3", "--budget", "cpu.read<=6400"]
    result = device("pixel4").run("stat", *flags, "--", *command, cwd=tmp_path)
    assert (result.status, result.json["runs"], result.source("cpu")["read_bytes"]) == (0, 3, 6400)
    spread = {"median": 6400, "min": 640, "max": 64000, "values": [64000, 640, 6400]}
    assert result.source("cpu")["repeat"]["read"] == spread


def test_a_failed_repeat_stops_the_series_and_stays_out_of_the_median(tmp_path):
    command = changing_runs(tmp_path, "play read=6400", "exit 4", "print third")
    result = device("pixel4").run("stat", "--json", "--repeat", "3", "--", *command, cwd=tmp_path)
    assert (result.status, result.stdout, result.source("cpu")["read_bytes"]) == (4, "", 6400)
    assert result.json["warnings"] == [
        {"code": "repeat_stopped", "text": "run 2 of 3 failed", "doubts": ["low"]}
    ]


def test_idle_is_shown_apart_for_sources_that_see_the_system():
    result = device("pixel6").run("stat", "--json", "--idle", "20ms", "--", *play(read=64000, engine="gpu"))
    gpu = result.source("mali")
    assert (gpu["read_bytes"], gpu["idle"]["read_bytes"]) == (64000, 0)
    assert gpu["idle"]["duration_ns"] >= 20_000_000
    assert "idle" not in result.source("cpu")


def test_of_two_runs_the_less_favourable_is_judged(tmp_path):
    command = changing_runs(tmp_path, "play read=6400", "play read=64000000")
    flags = ["--json", "--repeat", "2", "--budget", "cpu.read<=1MB", "--budget", "cpu.read>=1MB"]
    result = device("pixel4").run("stat", *flags, "--", *command, cwd=tmp_path)
    assert [budget["measured_bytes"] for budget in result.json["budgets"]] == [64000000, 6400]


def test_an_interrupted_run_cannot_prove_that_a_figure_is_small():
    flags = ["--source", "gpu", "-a", "--duration", "1h", "--stop-on-eof", "--budget", "gpu<=1GB"]
    result = device("pixel6").run("stat", "--json", *flags)
    assert (result.status, result.json["warnings"][0]["code"]) == (123, "interrupted")


def test_a_begin_that_was_refused_for_its_depth_spoils_the_evidence():
    command = marked("begin t", "play 6400 0", "end t", "repeat 64", "begin leak", "done", "begin t", "end t")
    result = device("pixel4").run("stat", "--json", "--budget", "t:cpu.max<=1MB", "--", *command)
    assert (result.status, result.json["warnings"][0]["code"]) == (123, "markers_lost")


def test_markers_after_a_program_has_closed_its_descriptors_are_not_lost_unseen():
    command = marked("mark t", "play 6400 0", "mark t", "close", "sleep 100", "play 64000000 0", "end t")
    result = device("pixel4").run("stat", "--json", "--budget", "t:cpu.max<=1MB", "--", *command)
    assert (result.status, result.json["regions"][0]["count"]) == (123, 2)
