"""What recording costs a Java program at the default rate. attribution.py says how it is measured."""

import argparse
import subprocess
import tempfile
from pathlib import Path

from attribution import Case, measure

LIMIT = 0.10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    rounds = parser.parse_args().rounds
    with tempfile.TemporaryDirectory() as folder:
        javac = ["javac", "-d", folder, str(Path(__file__).with_name("JavaWork.java"))]
        subprocess.run(javac, check=True)
        java = ["java", "-Xmx512m", "-cp", folder, "JavaWork"]
        for case in (
            Case("reading an array", [*java, "array"], LIMIT),
            Case("building maps", [*java, "maps"], LIMIT),
            Case("only allocating", [*java, "allocate"], None),
            Case("only starting (javac)", javac, None),
        ):
            measure(case, rounds)


if __name__ == "__main__":
    main()
