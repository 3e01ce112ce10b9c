"""The examples, and the C++ class."""

import errno
import re
import subprocess

import pytest
import support
from sim.marking import region
from sim.simulator import device

MATRIX_BYTES = 1024 * 3072 * 4


def example(name):
    return support.BUILD / "examples" / name


def modelled(*arguments):
    """On a machine with no PMU, where stat falls back on the model."""
    support.tool("valgrind")
    result = device("vm").run("stat", "--json", *arguments)
    assert "cache model" in result.stderr.splitlines()[0]
    return result


@pytest.mark.slow
def test_the_matvec_reads_its_weights_once_and_keeps_its_budget():
    result = modelled("--budget", "matvec:cpu.read<=12.1MiB", "--", example("matvec"))
    product = region(result.json, "matvec", "model")
    assert (result.status, product["quality"]["read"]) == (0, "modelled")
    assert product["read_bytes"] / product["count"] == pytest.approx(MATRIX_BYTES, rel=0.005)


@pytest.mark.slow
def test_the_token_loop_reads_its_weights_for_each_token():
    tokens = region(modelled("--", example("token_loop"), "4").json, "token", "model")
    assert (tokens["count"], tokens["unfinished"]) == (4, 0)
    assert tokens["read_bytes"] / 4 == pytest.approx(2 * MATRIX_BYTES, rel=0.03)


@pytest.mark.slow
def test_the_frame_loops_worst_frame_is_one_with_an_upload():
    result = modelled("--", example("frame_loop"))
    frames, uploads = region(result.json, "frame", "model"), region(result.json, "upload", "model")
    assert (frames["count"], uploads["count"]) == (20, 2)
    assert frames["median_bytes"] == pytest.approx(2 * 1920 * 1080 * 4, rel=0.01)
    assert frames["max_bytes"] == pytest.approx(frames["median_bytes"] + uploads["max_bytes"], rel=0.05)


@pytest.mark.parametrize("name", ["session", "memory_traffic_example"])
def test_a_program_that_measures_itself_sees_its_weights_or_says_why_not(name):
    result = device("pixel4", observe=True).run_program(example(name))
    assert int(re.search(r"read:? (\d+) bytes", result.stdout)[1]) == pytest.approx(MATRIX_BYTES, rel=0.2)
    refused = device("vm").run_program(example(name))
    assert refused.status == 1
    assert "PMU" in refused.stderr


@pytest.mark.parametrize(
    ("phone", "category", "expected"),
    [
        ("pixel6", "any", "Mali 64000 6400 70400"),
        ("pixel6", "cpu", "CPU 640 1280 1920"),
        ("old-phone", "any", "CPU 1280 0 1280"),
        ("old-phone", "gpu", "none 0 0 0"),
        ("vm", "any", "none 0 0 0"),
    ],
)
def test_the_class_takes_the_first_backend_and_files_a_combined_count_under_reads(phone, category, expected):
    result = device(phone, observe=True).run_program(support.program("profiler_class"), category)
    assert (result.status, result.stdout) == (0, expected + "\n")


@pytest.mark.slow
def test_with_the_markers_compiled_away_a_program_needs_no_library(tmp_path):
    for compiler, name in [("cc", "token_loop.c"), ("c++", "frame_loop.cpp")]:
        flags = [
            "-DMTP_DISABLE",
            "-Wall",
            "-Werror",
            f"-I{support.ROOT / 'include'}",
            "-o",
            tmp_path / "program",
        ]
        subprocess.run([support.tool(compiler), *flags, support.ROOT / "examples" / name], check=True)


def test_every_query_is_safe_when_the_counters_are_refused():
    result = device("pixel6", perf_errno=errno.EACCES).run_program(support.program("query_everything"))
    assert result.status == 0
    assert result.stdout.startswith("works: mali\nblocked: cpu: ")
