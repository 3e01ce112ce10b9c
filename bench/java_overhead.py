"""What recording costs a Java program at the default rate. attribution.py says how it is measured."""

import subprocess
from pathlib import Path

from attribution import Case, run

LIMIT = 0.10


def java_cases(folder: Path) -> list[Case]:
    javac = ["javac", "-d", str(folder), str(Path(__file__).with_name("JavaWork.java"))]
    subprocess.run(javac, check=True)
    java = ["java", "-Xmx512m", "-cp", str(folder), "JavaWork"]
    return [
        Case("reading an array", [*java, "array"], LIMIT, "hotspot"),
        Case("building maps", [*java, "maps"], LIMIT, "hotspot"),
        Case("only allocating", [*java, "allocate"], None, "hotspot"),
        Case("only starting (javac)", javac, None, "hotspot"),
    ]


if __name__ == "__main__":
    run(java_cases, default_rounds=12)
