"""`memtraffic diff`"""

import json
import random

import pytest
from memtraffic import diff
from memtraffic.diff import noise
from memtraffic.errors import MemtrafficError, UsageError
from python.made_up import CPU, DEVICE, HOSTILE, MEASURED, bursts, figure, result, run
from sim.simulator import device, player


def single(read, quality=MEASURED, **fields):
    return result([CPU | figure(read, 0, quality)], **fields)


def noted(read, quality, *codes):
    notes = [{"code": code, "text": ""} for code in codes]
    return result([CPU | figure(read, 0, dict.fromkeys(MEASURED, quality)) | {"notes": notes}])


def tokens(*runs, doubts=(), error=0):
    """A result with the runs of --repeat, each a list of its tokens' reads. The last has the doubts."""

    def one_run(reads, doubts):
        ordered, count = sorted(reads), len(reads)
        if not reads:
            return single(10**6)
        spread = {"mean": sum(reads) // count, "median": ordered[(count - 1) // 2], "max": ordered[-1]}
        spread["p95"] = ordered[(95 * count + 99) // 100 - 1]
        cpu = figure(sum(reads), 0) | {f"{name}_bytes": spread[name] for name in ("median", "p95", "max")}
        cpu |= {"name": "cpu", "doubts": dict.fromkeys(MEASURED, doubts), "percentile_error": error}
        cpu["per_instance"] = {"read": spread, "write": dict.fromkeys(spread, 0), "total": spread}
        region = {"name": "token", "count": count, "unfinished": 0, "duration_ns": 1, "sources": [cpu]}
        return single(10**6, regions=[region])

    each = [one_run(reads, doubts if reads is runs[-1] else []) for reads in runs]
    return each[0] | ({"runs": len(each), "each_run": each} if runs[1:] else {})


def reads_only(read):
    return result([CPU | figure(read, None)])


def repeated(*reads):
    median = sorted(reads)[len(reads) // 2]
    spread = {"median": median, "min": min(reads), "max": max(reads), "values": reads}
    return result([CPU | figure(median, 0) | {"repeat": {"read": spread, "total": spread}}], runs=len(reads))


def with_region(each, p95, count=100, name="token"):
    spread = {"name": "cpu", "median_bytes": each, "p95_bytes": p95, "max_bytes": p95}
    region = {"name": name, "count": count, "unfinished": 0, "duration_ns": 1}
    return single(10**6, regions=[region | {"sources": [spread | figure(each * count, 0)]}])


@pytest.fixture
def compare(tmp_path, capsys):
    def status_and_output(before, after, *options):
        paths = [tmp_path / "before.json", tmp_path / "after.json"]
        for path, content in zip(paths, (before, after), strict=True):
            path.write_text(content if isinstance(content, str) else json.dumps(content))
        try:
            status = diff.main([*map(str, paths), *options])
        except UsageError:
            raise
        except MemtrafficError as error:
            status = error.exit_status
        return status, capsys.readouterr().out

    return status_and_output


@pytest.mark.parametrize(
    ("before", "after", "verdict", "percent"),
    [
        (single(1000), single(1000), "same", 0),
        (single(1000), single(900), "less?", -10),
        (single(0), single(5), "more?", None),
        (repeated(900, 1000, 1100), repeated(950, 1050, 1150), "noise", 5),
        (repeated(999, 1000, 1001), repeated(1049, 1050, 1051), "more", 5),
        (repeated(9000, 999, 1000, 1000, 1001), repeated(1049, 1050, 1050, 1050, 1051), "more", 5),
        (repeated(900, 1000, 1100), single(1050), "noise", 5),
        (with_region(1000, 1010), with_region(950, 960, count=50), "less?", -5),
        (with_region(1000, 9000), with_region(1170, 9900), "more?", 17),
        (tokens([9] * 10, [9] * 10, [9] * 10), tokens([18] * 20, [18] * 10, [18] * 8), "more", 100),
        (single(1000), result([CPU | {"mode": "user"} | figure(1, 0)]), "not comparable", None),
        (single(1000), single(None), "unavailable", None),
        (single(1000), result([CPU | {"scope": "system"} | figure(1, 0)]), "not comparable", None),
        (with_region(1000, 1010), single(10**6), "only before", None),
    ],
)
def test_it_tells_a_change_from_noise(compare, before, after, verdict, percent):
    status, output = compare(before, after, "--format", "json")
    total = json.loads(output)["changes"][-1]
    assert (status, total["verdict"], total["change_percent"]) == (0, verdict, percent)


@pytest.mark.parametrize("runs", [3, 5, 10])
def test_runs_of_one_program_are_rarely_called_a_change(runs):
    chance = random.Random(runs)
    alarms = 0
    for _ in range(1000):
        before, after = (sorted(chance.gauss(1000, 30) for _ in range(runs)) for _ in range(2))
        alarms += abs(after[runs // 2] - before[runs // 2]) > noise.margin(
            *map(noise.of_runs, (before, after))
        )
    assert alarms < 100


LOWER = dict.fromkeys(MEASURED, "lower_bound")
UPPER = dict.fromkeys(MEASURED, "upper_bound")
MODELLED = result([CPU | {"name": "model"} | figure(9, 0, dict.fromkeys(MEASURED, "modelled"))])
STOPPED = {"exit_status": None, "warnings": [{"code": "command_stopped", "text": ""}]}


@pytest.mark.parametrize(
    ("before", "after", "spec", "status", "text"),
    [
        (single(1000), single(1050), "5%", 0, "Passed"),
        (single(1000), single(1051), " 5 % ", 123, "cpu.total rose 5.1%, and 5% is allowed"),
        (single(1000), single(10), "0%", 0, "Passed"),
        (reads_only(1000), reads_only(1000), "5%", 0, "Passed"),
        (reads_only(1000), reads_only(1100), "5%", 123, "cpu.read rose 10%"),
        (reads_only(1000), reads_only(1000), "cpu.write=5%", 123, "neither run has such a figure"),
        (reads_only(None), reads_only(None), "5%", 123, "the figure is unavailable"),
        (single(0), single(10), "5%", 123, "rose from nothing"),
        (single(1000), single(2000), "cpu.write=5%", 0, "Passed"),
        (repeated(900, 1000, 1100), repeated(1000, 1100, 1200), "5%", 0, "within the noise"),
        (with_region(1000, 1001), with_region(1100, 1101), "5%", 123, "token:cpu.total rose 10%"),
        (
            with_region(9, 9, name="a:b=c"),
            with_region(18, 18, name="a:b=c"),
            "a:b=c:CPU.read<=5%",
            123,
            "100%",
        ),
        (single(10**6), with_region(1100, 1101), "5%", 0, "Passed"),
        (with_region(1100, 1101), single(10**6), "5%", 123, "only before"),
        (single(1000), single(None), "5%", 123, "the figure is unavailable"),
        (single(1000), single(1000), "tokn:cpu=5%", 123, "neither run has such a figure"),
        (result([]), result([]), "5%", 123, "neither run has such a figure"),
        (single(1000), single(900, LOWER), "5%", 123, "can hide a rise"),
        (single(1000, UPPER), single(900), "5%", 123, "can hide a rise"),
        (single(1000, UPPER), single(900, UPPER), "5%", 123, "no reason given"),
        (
            noted(9, "upper_bound", "clean_evictions"),
            noted(9, "upper_bound", "clean_evictions"),
            "5%",
            0,
            "Passed",
        ),
        (noted(9, "estimated", "start_failed"), noted(9, "estimated"), "5%", 123, "too high (start_failed)"),
        (
            noted(9, "lower_bound", "poll_late"),
            noted(9, "lower_bound", "poll_late"),
            "5%",
            123,
            "(poll_late)",
        ),
        (noted(9, "estimated"), noted(9, "estimated", "of_a_later_release"), "5%", 123, "too low"),
        (tokens([9]), tokens([9], doubts=["low", "estimated"]), "token:cpu=5%", 123, "too low"),
        (tokens([9]), tokens([9], doubts=["estimated"]), "token:cpu=5%", 0, "Passed"),
        (tokens([9] * 64), tokens([9000] * 8 + [9] * 56), "token:cpu.read=5%", 123, "rose 12,4"),
        (tokens([9] * 64), tokens([9000] * 8 + [9] * 56), "token:cpu.read.median=5%", 0, "Passed"),
        (tokens([9] * 64), tokens([9000] * 8 + [9] * 56), "token:cpu.read.p95=5%", 123, "read.p95 rose"),
        (tokens([1000]), tokens([1045], error=0.01), "token:cpu.p95=5%", 123, "may be off by 1.0%"),
        (tokens([1000]), tokens([1045], error=0.01), "token:cpu.max=5%", 0, "Passed"),
        (with_region(9, 9), tokens([9]), "token:cpu.read.p95=5%", 123, "the figure is unavailable"),
        (tokens([9], [9]), tokens([9], []), "token:cpu=5%", 123, "the figure is unavailable"),
        (repeated(900, 1000), repeated(1300, 1500), "5%", 123, "rose 44.44%"),
        (tokens([9]), tokens([9]) | STOPPED, "token:cpu=5%", 0, "Passed"),
        (MODELLED, MODELLED, "cpu.read=5%", 0, "Passed"),
        (noted(1000, "estimated"), noted(9, "estimated", "cpu_offline"), "5%", 123, "(cpu_offline)"),
        (noted(1000, "lower_bound"), noted(9, "lower_bound", "helper_died"), "5%", 123, "(helper_died)"),
        (noted(9, "estimated", "user_mode_only"), noted(9, "estimated", "user_mode_only"), "5%", 0, "Passed"),
        (noted(9, "estimated"), noted(9, "estimated", "interpolated"), "5%", 0, "Passed"),
        (single(1000), single(3, exit_status=139), "5%", 123, "failed with status 139"),
        (single(1000), single(3, warnings=[{"code": "interrupted", "text": ""}]), "5%", 123, "interrupted"),
        (single(9, exit_status=139), single(3, exit_status=139), "5%", 123, "failed with status 139"),
        (single(9, exit_status=1), single(9, exit_status=1), "5%", 0, "Passed"),
        (single(1000), single(3, **STOPPED), "5%", 123, "--duration stopped it"),
        (single(1000, **STOPPED), single(3, **STOPPED), "5%", 0, "Passed"),
        (single(10**6), bursts().text(), "5%", 123, "cut short"),
    ],
)
def test_a_threshold_passes_only_what_it_can_vouch_for(compare, before, after, spec, status, text):
    outcome = compare(before, after, "--threshold", spec)
    assert outcome[0] == status and text in outcome[1]


@pytest.mark.parametrize(
    ("last_run", "text"),
    [
        ({"exit_status": 134}, "failed with status 134"),
        ({"warnings": [{"code": "new", "text": "it stopped", "doubts": ["low"]}]}, "after, it stopped"),
        (tokens([9], doubts=["low"]), "too low"),
    ],
)
def test_a_doubt_of_any_run_is_one_of_the_median(compare, last_run, text):
    after = tokens([9], [9], [9])
    after["each_run"][-1] |= last_run
    status, output = compare(tokens([9]), after, "--threshold", "token:cpu.read=5%")
    assert status == 123 and text in output


@pytest.mark.parametrize("after", [(100, 1000, 1000), (100, 100, 900, 900)])
def test_noise_excuses_no_rise_that_half_of_the_runs_show(compare, after):
    assert compare(repeated(100, 100, 100), repeated(*after), "--threshold", "cpu.read=5%")[0] == 123


@pytest.mark.parametrize("code", ["markers_lost", "instances_overlap"])
def test_an_instance_that_may_have_been_too_high_before_proves_nothing(compare, code):
    before = tokens([40])
    before["regions"][0]["sources"][0]["notes"] = [{"code": code, "text": ""}]
    status, output = compare(before, tokens([35]), "--threshold", "token:cpu.read.p95=5%")
    assert status == 123 and f"may be too high ({code})" in output


def test_an_incident_outside_a_region_does_not_fail_it(compare):
    after = tokens([9])
    lost = {direction: ["low"] for direction in MEASURED}
    note = {"code": "cpu_offline", "text": "", "doubts": lost, "passing": True}
    after["sources"][0] |= {"doubts": lost, "notes": [note]}
    assert compare(tokens([9]), after, "--threshold", "token:cpu=5%")[0] == 0
    assert compare(tokens([9]), after, "--threshold", "cpu=5%")[0] == 123


def test_names_that_differ_only_in_bytes_that_are_not_text_stay_apart(compare):
    def with_two(first):
        regions = [
            tokens([read])["regions"][0] | {"name": name}
            for name, read in (("caf\\xe9", first), ("caf\\xe8", 9))
        ]
        return single(10**6, regions=regions)

    status, output = compare(with_two(9), with_two(90), "--threshold", "5%")
    assert status == 123 and "caf\\xe9:cpu.total rose 900%" in output and "xe8:cpu" not in output


@pytest.mark.parametrize("empty", [result([]), reads_only(None)])
def test_files_with_no_figures_are_an_error(compare, empty):
    assert compare(empty, empty) == (125, "")


def test_counters_taken_from_one_cluster_do_not_pass_for_a_drop(compare):
    def measured(**changes):
        phone = device("pixel4", running_share=0.4, **changes)
        command = player("play read=8192000 cpu=0", "play read=8192000 cpu=7")
        return phone.run("stat", "--json", "--source", "cpu", "--", *command).json

    shared, starved = measured(), measured(clusters={"big": {"free_counters": 0}})
    assert compare(shared, shared, "--threshold", "cpu.read=5%")[0] == 0
    status, output = compare(shared, starved, "--threshold", "cpu.read=5%")
    assert status == 123 and "(counters_starved)" in output


@pytest.mark.parametrize("spec", ["5", "0.05", "5,5%", "-5%", "cpu.reads=5%", "token:=5%", "5MB", ""])
def test_an_unclear_threshold_is_refused_by_name(compare, spec):
    with pytest.raises(UsageError, match=f"'{spec}'"):
        compare(single(1), single(1), f"--threshold={spec}")


def test_it_warns_of_what_differs_besides_the_program(compare):
    after = result([CPU | {"method": "guessed"} | figure(5, 0, UPPER)], device=DEVICE | {"model": "Other"})
    _, output = compare(single(5), after)
    for warning in (
        "'Made up' before, 'Other' after",
        "'counted' before, 'guessed' after",
        "upper_bound after",
    ):
        assert warning in output
    assert "Warning" not in compare(single(5), single(6))[1]


@pytest.mark.parametrize(
    ("fields", "after_ns", "warned"),
    [
        ({"command": []}, 5 * 10**9, True),
        ({"command": []}, 9_990_000_000, False),
        ({"range": {"from_ns": 0, "to_ns": 1}}, 5 * 10**9, True),
        (STOPPED, 5 * 10**9, True),
        ({}, 5 * 10**9, False),
    ],
)
def test_it_warns_of_lengths_that_no_command_decided(compare, fields, after_ns, warned):
    _, output = compare(single(10, duration_ns=10**10, **fields), single(5, duration_ns=after_ns, **fields))
    assert ("the lengths differ" in output) == warned


def test_names_stay_text_in_markdown_and_the_terminal(compare):
    name = HOSTILE + " @someone [x](https://example.com)"
    runs = with_region(1000, 1001, name=name), with_region(2000, 2001, name=name)
    _, markdown = compare(*runs, "--format", "markdown", "--threshold", "1%")
    assert {line.count("|") for line in markdown.splitlines() if line.startswith("|")} == {10}
    assert not any(text in markdown for text in ("<", "[", "@someone", "://", "\x1b"))
    assert "\x1b" not in compare(*runs)[1]


def test_a_failure_is_told_even_when_the_table_goes_to_a_file(tmp_path):
    for name, read in (("a.json", 1000), ("b.json", 2000)):
        (tmp_path / name).write_text(json.dumps(single(read)))
    done = run("diff", "a.json", "b.json", "--threshold", "5%", "-o", "pr.md", status=123, cwd=tmp_path)
    assert "cpu.total rose 100%" in done.stderr
    assert "| 1.00 kB | 2.00 kB | +100.0% |" in (tmp_path / "pr.md").read_text()
