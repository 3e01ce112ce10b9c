"""Shares of the ceiling that Python works out, against those of the native program."""

import json
import re

import memtraffic
import pytest
from memtraffic import ceiling, report
from memtraffic.report.text import result_text
from python.made_up import CPU, GPU, MEASURED, MS, START, Lines
from sim.test_ceiling import TOKENS, pixel4

CEILING = {"bytes_per_s": 10**9, "one_core_bytes_per_s": 6 * 10**8, "origin": "made up"}


def tokens(*reads, quality="measured", sources=(CPU,), **more):
    """Each takes 10 ms, so 10 MB is the ceiling."""
    lines = Lines(*sources, quality=dict.fromkeys(MEASURED, quality), ceiling=CEILING | more)
    for i, read in enumerate(reads):
        lines.region("token", 10 * i, 10 * i + 10, (0, 0), (read, 0))
    return lines.sample(10 * len(reads), *[(sum(reads), 0)] * len(sources))


@pytest.mark.parametrize(
    ("lines", "share", "verdict"),
    [
        (tokens(8_700_000), 0.87, "at_limit"),
        (tokens(8_700_000, quality="lower_bound"), 0.87, "at_limit"),
        (tokens(8_700_000, quality="upper_bound"), 0.87, None),
        (tokens(8_700_000, quality="estimated"), 0.87, None),
        (tokens(8_700_000, disturbed=True), 0.87, None),
        (tokens(12_000_000), 1.2, "above"),
        (tokens(5_500_000), 0.55, "at_one_core_limit"),
        (tokens(5_500_000, sources=[GPU]), 0.55, None),
        (tokens(2_000_000), 0.2, "not_limited"),
        (tokens(2_000_000, quality="lower_bound"), 0.2, None),
        (tokens(2_000_000, sources=[CPU, GPU]), 0.2, None),
        (tokens(2_000_000, quality="modelled"), None, None),
    ],
)
def test_a_conclusion_needs_its_evidence(tmp_path, lines, share, verdict):
    figure = memtraffic.load(lines.save(tmp_path / "run.jsonl")).result().region("token").sources[0]
    assert (figure.ceiling_share, figure.ceiling_verdict) == (share and pytest.approx(share), verdict)


def test_a_range_has_the_share_of_its_own_instances_in_every_format(tmp_path, capsys):
    path = tokens(1_000_000, 8_700_000).save(tmp_path / "run.jsonl")
    early = memtraffic.load(path).result(START, START + 10 * MS)
    assert "100 MB/s (cpu), 10% of what this device streams; the memory's bandwidth is not" in result_text(
        early
    )
    for form in ("text", "html", "json"):
        report.main([str(path), "--from=10ms", "--format", form])
        shown = capsys.readouterr().out
        if form == "json":
            assert json.loads(shown)["regions"][0]["sources"][0]["ceiling_share"] == pytest.approx(0.87)
        else:
            assert "token: 870 MB/s (cpu), 87% of what this device streams; only fewer bytes" in shown


@pytest.mark.slow
@pytest.mark.parametrize("source", ["cpu", "none"])
def test_python_judges_a_run_as_the_native_program_did(tmp_path, source):
    """The ceilings are set around the rate of a first run, so that the verdicts vary."""

    def measured(limit):
        flags = f"--source={source}", "--expect=token=400MB", "--expect=1GB", "--expect=typo=1MB"
        return memtraffic.Result.from_json(pixel4(limit).run("stat", "--json", *flags, "--", *TOKENS).json)

    rate = measured(10**9).expectations[0].implied_bytes_per_s
    for result in map(measured, (rate // 2, int(1.1 * rate), int(2.2 * rate), 3 * rate, 20 * rate)):
        for row, figure in enumerate(result.json["regions"][0]["sources"]):
            ours = ceiling.measured_share(result, result.regions[0], row)
            assert ours == pytest.approx(
                {name: figure[name] for name in ("ceiling_share", "ceiling_verdict")}
            )
        for one in result.json["expectations"]:
            ours = ceiling.implied_share(result, one["region"], one["expected_bytes"])
            assert len(ours) == 3 and ours == pytest.approx({name: one[name] for name in ours})


@pytest.mark.parametrize("limit", [1000, 10**15])
@pytest.mark.parametrize("source", ["cpu", "none"])
def test_the_sentences_are_those_of_stat(source, limit):
    def sentences(text):
        lines = [line for line in text.splitlines() if "streams" in line or "no such region" in line]
        return [re.sub(r"[\d.]+ \w*B/s|\d+%", "N", line).split() for line in lines]

    flags = f"--source={source}", "--expect=token=400MB", "--expect=1GB", "--expect=typo=1MB", "--", *TOKENS
    result = memtraffic.Result.from_json(pixel4(limit).run("stat", "--json", *flags).json)
    assert sentences(result_text(result)) == sentences(pixel4(limit).run("stat", *flags).stderr) != []


def test_a_range_keeps_what_was_expected_of_a_region(tmp_path):
    lines = Lines(ceiling=CEILING)
    lines.sources, lines.lines = [], lines.lines[:1]
    lines.region("token", 0, 40, None, None).region("token", 40, 50, None, None).end(50)
    ratios = dict.fromkeys(("read_ratio", "write_ratio", "total_ratio", "source"))
    lines.lines[-1]["result"]["expectations"] = [
        {"region": region, "expected_bytes": 9_000_000, **ratios} for region in ("token", None)
    ]
    (late,) = memtraffic.load(lines.save(tmp_path / "run.jsonl")).result(START + 40 * MS).expectations
    assert (late.implied_bytes_per_s, late.ceiling_verdict) == (900_000_000, "at_limit")


@pytest.mark.parametrize(("gpu", "verdict"), [([0, 0, 0], "not_limited"), (None, None)])
def test_an_engine_that_was_not_read_is_not_taken_for_idle(tmp_path, gpu, verdict):
    lines = tokens(1_000_000, sources=[CPU, GPU])
    lines.lines[-2]["bytes"][1] = gpu
    figure = memtraffic.load(lines.save(tmp_path / "run.jsonl")).result().region("token").sources[0]
    assert figure.ceiling_verdict == verdict


def test_the_sentence_marks_a_rate_that_is_only_a_bound(tmp_path):
    result = memtraffic.load(tokens(2_000_000, quality="lower_bound").save(tmp_path / "run.jsonl")).result()
    assert "token: >=200 MB/s (cpu), 20%" in result_text(result)
