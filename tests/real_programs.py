"""Programs that we did not write, from their packages, and made-up models for llama.cpp and ONNX Runtime."""

import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import gguf
import numpy
import support

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
LLAMA_HOME = CACHE / "memtraffic/llama.cpp-9222"
# Otherwise llama.cpp starts every Vulkan driver that is installed.
LLAMA_ENV = {"VK_ICD_FILENAMES": "/nonexistent"}


def llama(name):
    """One of llama.cpp's programs, such as llama-bench."""
    path = LLAMA_HOME / "bin" / name
    return path if path.exists() else support.missing("llama.cpp (scripts/fetch-llama-cpp.sh)")


def write_model(path, kind="Q8_0", *, layers=4, width=512, hidden=1536, vocabulary=2048):
    """Writes a llama model of random weights whose tokens are bytes. Returns each tensor's bytes by name."""
    heads, kv_heads = width // 64, 2
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(layers)
    writer.add_context_length(512)
    writer.add_embedding_length(width)
    writer.add_feed_forward_length(hidden)
    writer.add_head_count(heads)
    writer.add_head_count_kv(kv_heads)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_file_type(gguf.LlamaFileType[f"MOSTLY_{kind}"])
    _add_vocabulary(writer, vocabulary)

    shapes = {"token_embd": (vocabulary, width), "output_norm": (width,), "output": (vocabulary, width)}
    for layer in range(layers):
        block = {
            "attn_norm": (width,),
            "attn_q": (width, width),
            "attn_k": (64 * kv_heads, width),
            "attn_v": (64 * kv_heads, width),
            "attn_output": (width, width),
            "ffn_norm": (width,),
            "ffn_gate": (hidden, width),
            "ffn_up": (hidden, width),
            "ffn_down": (width, hidden),
        }
        shapes |= {f"blk.{layer}.{name}": shape for name, shape in block.items()}
    generator, sizes = numpy.random.default_rng(1), {}
    for name, shape in shapes.items():
        stored = gguf.GGMLQuantizationType[kind if len(shape) == 2 else "F32"]
        data = gguf.quantize(generator.standard_normal(shape, numpy.float32) * 0.05, stored)
        writer.add_tensor(f"{name}.weight", data, raw_dtype=stored)
        sizes[f"{name}.weight"] = data.nbytes
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return sizes


def _add_vocabulary(writer, size):
    kinds = {"<unk>": gguf.TokenType.UNKNOWN, "<s>": gguf.TokenType.CONTROL, "</s>": gguf.TokenType.CONTROL}
    kinds |= {f"<0x{byte:02X}>": gguf.TokenType.BYTE for byte in range(256)}
    kinds |= {f"▁w{number}": gguf.TokenType.NORMAL for number in range(size - len(kinds))}
    writer.add_tokenizer_model("llama")
    writer.add_token_list(list(kinds))
    writer.add_token_types(list(kinds.values()))
    writer.add_token_scores([0.0] * size)


def bytes_per_token(sizes):
    """A token reads every tensor whole, but for the embeddings, of which it reads one row."""
    return sum(sizes.values()) - sizes["token_embd.weight"]


def write_onnx_model(path, layers, rows):
    """Writes a chain of matrix products with random weights. Returns the weights' bytes."""
    import onnx

    make = onnx.helper
    values = numpy.random.default_rng(1).standard_normal((layers, 768, 768), numpy.float32) / 32
    graph = make.make_graph(
        [make.make_node("MatMul", [f"x{n}", f"w{n}"], [f"x{n + 1}"]) for n in range(layers)],
        "chain",
        *([make.make_tensor_value_info(f"x{n}", onnx.TensorProto.FLOAT, [rows, 768])] for n in (0, layers)),
        [onnx.numpy_helper.from_array(one, f"w{n}") for n, one in enumerate(values)],
    )
    onnx.save(make.make_model(graph, ir_version=8, opset_imports=[make.make_opsetid("", 17)]), path)
    return values.nbytes


_INFER = """
import sys, memtraffic, numpy, onnxruntime
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
session = onnxruntime.InferenceSession(sys.argv[1], options)
kinds = {"tensor(float)": numpy.float32, "tensor(int64)": numpy.int64}
shape_of = lambda one: [size if isinstance(size, int) else 2 for size in one.shape]
inputs = {one.name: numpy.ones(shape_of(one), kinds[one.type]) for one in session.get_inputs()}
for _ in range(int(sys.argv[2])):
    with memtraffic.region("inference"):
        session.run(None, inputs)
"""


def onnx_inferences(model, count):
    """The command that runs a model in ONNX Runtime, each time in the region `inference`."""
    return [sys.executable, "-c", _INFER, model, str(count)]


@contextmanager
def display():
    """A private X server. Gives the environment in which Mesa draws on it with the calling thread."""
    drivers = sorted(Path("/usr/share/vulkan/icd.d").glob("lvp_icd*.json")) or support.missing("lavapipe")
    command = [support.tool("Xvfb"), "-nolisten", "tcp", "-displayfd", "1", "-screen", "0", "640x640x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            yield {
                "DISPLAY": f":{int(server.stdout.readline())}",
                "LP_NUM_THREADS": "0",
                "MESA_SHADER_CACHE_DISABLE": "true",
                "VK_ICD_FILENAMES": str(drivers[0]),
            }
        finally:
            server.terminate()
