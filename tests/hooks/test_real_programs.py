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
MODEL = "--source", "model", "--regions-only"


def stat(result, flags, command, env):
    words = [support.MEMTRAFFIC, "stat", "--json", "-o", result, *flags, "--", *command]
    done = subprocess.run(words, env=os.environ | env, stdin=subprocess.DEVNULL, capture_output=True)
    assert done.returncode == 0, done.stderr
    found = json.loads(result.read_text())
    assert not found.get("warnings")
    return found, {region["name"]: region for region in found["regions"]}


def mean(region, direction):
    return region["sources"][0]["per_instance"][direction]["mean"]


def bench_under_model(folder, kind):
    """Returns the bytes of the weights, and leaves the result in folder/kind."""
    model = folder / f"{kind}.gguf"
    sizes = real_programs.write_model(model, kind, layers=2, width=1024, hidden=2048)
    weights = real_programs.bytes_per_token(sizes)
    command = [real_programs.llama("llama-bench"), "-m", model, *BENCH_FLAGS]
    flags = ["--tokens", *MODEL, "--cache", "LL=1MiB"]
    result, regions = stat(folder / kind, flags, command, real_programs.LLAMA_ENV)
    counts = {name: (region["count"], region["unfinished"]) for name, region in regions.items()}
    assert counts == {"token": (3, 0), "prefill": (1, 0)}
    assert mean(regions["token"], "read") == pytest.approx(weights, rel=0.15)
    assert [(e["region"], e["expected_bytes"]) for e in result["expectations"]] == [("token", weights)]
    return weights


def test_llama_bench_gives_tokens_that_read_their_weights(tmp_path):
    support.tool("valgrind")
    saved = bench_under_model(tmp_path, "Q8_0") - bench_under_model(tmp_path, "Q4_0")
    diff = [sys.executable, "-m", "memtraffic", "diff", "--format", "json", "Q8_0", "Q4_0"]
    changes = json.loads(subprocess.check_output(diff, cwd=tmp_path))["changes"]
    change = next(c for c in changes if (c["region"], c["direction"]) == ("token", "read"))
    assert change["before_bytes"] - change["after_bytes"] == pytest.approx(saved, rel=0.05)


def test_the_weights_of_a_split_model_that_was_loaded_before_we_attached(tmp_path):
    weights = real_programs.bytes_per_token(real_programs.write_model(tmp_path / "whole.gguf", **SMALL))
    split = [real_programs.llama("llama-gguf-split"), "--split-max-tensors", "8", "whole.gguf", "part"]
    env = os.environ | real_programs.LLAMA_ENV
    subprocess.run(split, cwd=tmp_path, env=env, check=True, capture_output=True)
    words = "-m part-00001-of-00003.gguf -p 0 -n 1 -t 1 -r 1000000 --progress"
    bench = [real_programs.llama("llama-bench"), *words.split()]
    with subprocess.Popen(
        bench, cwd=tmp_path, env=env, stderr=subprocess.PIPE, text=True, pipesize=4096
    ) as running:
        try:
            next(line for line in running.stderr if "generation run 2/" in line)
            flags = ["--tokens", "--source", "none", "-p", str(running.pid), "-o", tmp_path / "result"]
            # The command sets the length of the run, and reads more than a pipe can have held.
            stat = [support.MEMTRAFFIC, "stat", "--json", *flags, "--", "head", "-c", "10000"]
            subprocess.run(stat, stdin=running.stderr, stdout=subprocess.DEVNULL, check=True)
            assert running.poll() is None
        finally:
            running.kill()
    assert json.loads((tmp_path / "result").read_text())["expectations"][0]["expected_bytes"] == weights


def test_llama_cli_gives_its_tokens(tmp_path):
    weights = real_programs.bytes_per_token(real_programs.write_model(tmp_path / "m.gguf", **SMALL))
    words = "-p hello -n 8 -t 2 --single-turn --ignore-eos --no-mmap --no-warmup"
    command = ["env", "-C", tmp_path, real_programs.llama("llama-cli"), "-m", "m.gguf", *words.split()]
    # It refuses its own output if that is not UTF-8, and may stop early where the grammar allows an end.
    command += ["--grammar", "root ::= [ -~]{100,}"]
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
    _, regions = stat(
        tmp_path / "result", ["--frames", "--skip", "1", *MODEL, "--cache", "LL=256KiB"], command, display
    )
    assert (regions["frame"]["count"], regions["frame"]["skipped"]) == (5, 1)
    assert mean(regions["frame"], "write") == pytest.approx(512 * 512 * (4 + 4), rel=0.05)
