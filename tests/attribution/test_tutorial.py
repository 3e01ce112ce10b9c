import json
import os
import re
import subprocess
import sys

import pytest
import support


@pytest.mark.slow
def test_the_tutorial_finds_the_fault_and_shows_the_drop(tmp_path):
    support.tool("valgrind")
    commands = re.findall(r"```sh\n(.*?)```", (support.ROOT / "docs/tutorial.md").read_text(), re.DOTALL)
    script = 'memtraffic() { "$PYTHON" -m memtraffic "$@"; }\n' + "".join(commands)
    (tmp_path / "examples").symlink_to(support.ROOT / "examples")
    environment = os.environ | {"PYTHON": sys.executable}
    done = subprocess.run(
        ["sh", "-ec", script], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr

    said = " ".join(done.stdout.split())
    assert "main (column_sums.c:19): add_columns (column_sums.c:14) steps through it 512 bytes" in said
    assert len(set(re.findall(r"^\d+$", done.stdout, re.MULTILINE))) == 1, "the program's answer changed"
    before, after = (
        json.loads((tmp_path / f"build/tutorial/{name}.json").read_text())["sources"][0]["read_bytes"]
        for name in ("before", "after")
    )
    assert after == pytest.approx(3 * 100000 * 128 * 4, rel=0.02) and before > 1.5 * after
    assert re.search(r"model read [\d.]+ [MG]B 154 MB -\d\d", said)
