"""Which data unmodified inference runtimes read, sampled on a clock."""

import os
import re
import sys
from collections import Counter

import pytest
import real_programs
from attribution.profiles import codes, lines, record, report

pytestmark = pytest.mark.slow

OFTEN = ("--objects", "--period", 250007)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.gguf"
    return path, real_programs.write_model(path, vocabulary=8192)


def assert_true_shares(path, sizes, cache):
    """A token reads every tensor once, but only a row of the embeddings. llama.cpp pads so short a cache."""
    read = Counter()
    for name, size in (sizes | cache).items():
        read[re.sub(r"\d+", "*", name)] += size * (name != "token_embd.weight")
    rows = report(path, "tensor", "--region", "token", "--group", "kind")["rows"]
    assert [one["tensor"].endswith(".weight") for one in rows[:6]] == [True] * 6
    found = {one["tensor"]: one["share_of_reads"] for one in rows}
    for kind, size in read.items():
        assert found.get(kind, 0) == pytest.approx(size / read.total(), abs=0.03), kind
    return found.keys()


@pytest.mark.parametrize("mapped", [1, 0])
def test_each_kind_of_tensor_of_llama_bench_has_its_true_share(model, path, mapped):
    file, sizes = model
    bench = [real_programs.llama("llama-bench"), "-m", file, "-p", 0, "-n", 32, "-r", 10, "-t", 1]
    record(path, *OFTEN, "--tokens", "--", *bench, "-mmp", mapped, env=os.environ | real_programs.LLAMA_ENV)
    first, *others = report(path, "site", "--region", "token")["rows"]
    assert first["kind"] == ("file" if mapped else "heap")
    assert sum(one["share"] for one in others if one["site"].startswith("ggml_table")) < 0.03
    assert first["size_bytes"] == pytest.approx(sum(sizes.values()), rel=0.02)
    named = {one["name"]: one["size"] for one in lines(path, "range")}
    cache = {name: size for name, size in named.items() if name.startswith("cache_")}
    assert sizes.items() <= named.items() and lines(path, "breakpoint")
    assert {"cache_k_l*", "cache_v_l*"} <= assert_true_shares(path, sizes, cache)
    if mapped:  # as if ggml were linked into the program, which leaves the file
        path.write_text("".join(one for one in path.read_text().splitlines(True) if '"range"' not in one))
        assert_true_shares(path, sizes, cache)


GGML_BY_CTYPES = """
import ctypes, sys
from ctypes import c_size_t, c_void_p
ggml = ctypes.CDLL(sys.argv[1])
class Parameters(ctypes.Structure):
    _fields_ = [("size", c_size_t), ("buffer", c_void_p), ("no_alloc", ctypes.c_bool)]
def call(name, *arguments):
    getattr(ggml, name).restype = c_void_p
    return c_void_p(getattr(ggml, name)(*arguments))
context = call("ggml_init", Parameters(1 << 16, None, True))
call("ggml_set_name", call("ggml_new_tensor_1d", context, 0, ctypes.c_int64(1000)), b"mine")
assert call("ggml_backend_alloc_ctx_tensors_from_buft", context, call("ggml_backend_cpu_buffer_type")).value
"""


def test_ggml_is_found_where_python_loaded_it_out_of_sight(path):
    library = real_programs.llama("llama-bench").parent.parent / "lib/libggml-base.so"
    record(path, "--objects", "--", sys.executable, "-Sc", GGML_BY_CTYPES, library)
    assert [(one["name"], one["size"]) for one in lines(path, "range")] == [("mine", 4000)]


def test_onnx_runtimes_weights_come_first(path):
    file = path.with_name("chain.onnx")
    size = real_programs.write_onnx_model(file, layers=8, rows=16)
    record(path, *OFTEN, "--", *real_programs.onnx_inferences(file, 100))
    first = report(path, "site", "--region", "inference")["rows"][0]
    assert first["size_bytes"] == pytest.approx(size, rel=0.05) and first["share"] > 0.5


NAMED = """
import memtraffic, numpy
both = numpy.ones(8 << 20)
keys, values = both[: 6 << 20], both[6 << 20 :]
memtraffic.name_range(keys.ctypes.data, keys.nbytes, "keys")
memtraffic.name_range(values.ctypes.data, values.nbytes, "values")
with memtraffic.region("step"):
    for _ in range(40):
        both.sum()
"""


def test_a_program_names_its_own_tensors(path):
    record(path, *OFTEN, "--", sys.executable, "-c", NAMED)
    table = report(path, "tensor", "--region", "step", "--depth", 1)  # Python's source lines are slow to read
    found = [(one["tensor"], one["size_bytes"]) for one in table["rows"] if one["tensor"]]
    assert found == [("keys", 48 << 20), ("values", 16 << 20)] and "no_tensors" not in codes(table["notes"])
