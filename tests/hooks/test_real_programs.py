"""--tokens and --frames on llama.cpp and Mesa's programs, as their packages have them."""

import json
import os
import subprocess
import sys

import pytest
import real_programs
import support

pytestmark = pytest.mark.slow
SMALL = {"layers": 2, "width": 256, "hidden": 1024, "vocabulary": 2048}
BENCH_FLAGS = "-p", "2", "-n", "3", "-r", "1", "-t", "1", "--no-warmup"
SMALL_CACHE = "--source", "model", "--regions-only", "--cache", "LL=256KiB"


def stat(result, flags, command, env):
    words = [support.MEMTRAFFIC, "stat", "--json", "-o", result, *flags, "--", *command]
    done = subprocess.run(words, env=os.environ | env, stdin=subprocess.DEVNULL, capture_output=True)
    assert done.returncode == 0, done.stderr
    found = json.loads(result.read_text())
    assert not found.get("warnings")
    return found, {region["name"]: region for region in found["regions"]}


def mean(region, direction):
    return region["sources"][0]["per_instance"][direction]["mean"]


def test_llama_bench_gives_tokens_that_read_their_weights(tmp_path):
    support.tool("valgrind")
    weights = {}
    for kind in ("Q8_0", "Q4_0"):
        model = tmp_path / f"{kind}.gguf"
        weights[kind] = real_programs.bytes_per_token(real_programs.write_model(model, kind, layers=3))
        command = [
            real_programs.llama("llama-bench"),
            "-m",
            model,
            *BENCH_FLAGS,
        ]
        result, regions = stat(
            tmp_path / kind, ["--tokens", *SMALL_CACHE[:-1], "LL=1MiB"], command, real_programs.LLAMA_ENV
        )
        assert {name: (r["count"], r["unfinished"]) for name, r in regions.items()} == {
            "token": (3, 0),
            "prefill": (1, 0),
        }
        assert mean(regions["token"], "read") == pytest.approx(weights[kind], rel=0.15)
        assert [(e["region"], e["expected_bytes"]) for e in result["expectations"]] == [
            ("token", weights[kind])
        ]

    diff = [
        sys.executable,
        "-m",
        "memtraffic",
        "diff",
        "--format",
        "json",
        tmp_path / "Q8_0",
        tmp_path / "Q4_0",
    ]
    changes = json.loads(subprocess.check_output(diff))["changes"]
    change = next(c for c in changes if (c["region"], c["direction"]) == ("token", "read"))
    assert change["before"] - change["after"] == pytest.approx(weights["Q8_0"] - weights["Q4_0"], rel=0.1)


def test_llama_cli_gives_its_tokens(tmp_path):
    weights = real_programs.bytes_per_token(real_programs.write_model(tmp_path / "m.gguf", **SMALL))
    words = "-p hello -n 8 -t 2 --single-turn --ignore-eos --no-mmap --no-warmup"
    command = ["env", "-C", tmp_path, real_programs.llama("llama-cli"), "-m", "m.gguf", *words.split()]
    result, regions = stat(
        tmp_path / "result", ["--tokens", "--source", "none"], command, real_programs.LLAMA_ENV
    )
    assert regions["token"]["count"] == 7  # the prefill gives the first
    assert regions["prefill"]["count"] >= 1
    assert result["expectations"][0]["expected_bytes"] == weights


@pytest.fixture(scope="module")
def display():
    with real_programs.display() as environment:
        yield environment


def test_vkcube_gives_its_frames(tmp_path, display):
    flags = ["--frames", "--source", "none"]
    _, regions = stat(tmp_path / "result", flags, [support.tool("vkcube"), "--c", "30"], display)
    assert regions["frame"]["count"] == 29  # between 30 presents


def test_a_swap_that_one_library_hands_to_another_is_one_frame(tmp_path, display):
    command = [support.tool("glmark2"), "-s", "64x64", "-b", "clear:nframes=7"]  # libGL's goes on to libGLX's
    _, regions = stat(tmp_path / "result", ["--frames", "--source", "none"], command, display)
    assert regions["frame"]["count"] == 6


def test_glmark2_clears_its_colour_and_depth_in_each_frame(tmp_path, display):
    support.tool("valgrind")
    command = [support.tool("glmark2-es2"), "-s", "512x512", "-b", "clear:nframes=7"]
    _, regions = stat(tmp_path / "result", ["--frames", "--skip", "1", *SMALL_CACHE], command, display)
    assert (regions["frame"]["count"], regions["frame"]["skipped"]) == (5, 1)
    assert mean(regions["frame"], "write") == pytest.approx(512 * 512 * (4 + 4), rel=0.05)
