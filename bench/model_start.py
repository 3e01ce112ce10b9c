"""What `--regions-only` saves under the cache model, on two inferences of ONNX Runtime.

The model is made up, with 42.5 MB of weights and an input of four tokens, unless another is given by path.
Both runs simulate the inferences, so heavier ones raise the ratio.
"""

import os
import sys
import tempfile
from pathlib import Path

import memtraffic
import real_programs
import support
from attribution import timed

TARGET = 0.33


def measure(model: Path, output: Path, *flags: str) -> tuple[float, int]:
    """CPU seconds, and the bytes that the second inference reads."""
    stat = [support.MEMTRAFFIC, "stat", "--source", "model", "--skip", "1", "--json", "-o", output, *flags]
    seconds = timed([*stat, "--", *real_programs.onnx_inferences(model, 2)]).cpu
    read = memtraffic.load_result(output).region("inference").source("model").read_bytes
    assert read
    return seconds, read


def main() -> None:
    os.environ["MEMTRAFFIC_BUILD"] = str(support.BUILD)
    with tempfile.TemporaryDirectory() as folder:
        model = Path(sys.argv[1]) if sys.argv[1:] else Path(folder, "chain.onnx")
        if not sys.argv[1:]:
            real_programs.write_onnx_model(model, layers=18, rows=4)
        output = Path(folder, "result.json")
        (whole, read), (late, read_late) = measure(model, output), measure(model, output, "--regions-only")
    print(f"the model with --regions-only on ONNX Runtime / without: {late / whole:.2f} (target {TARGET})")
    print(f"  {late:.1f} s and {whole:.1f} s of CPU; an inference reads {read_late:,} and {read:,} bytes")


if __name__ == "__main__":
    main()
