"""Builds the programs of this folder, records them, and reads the reports."""

import json
import subprocess
from pathlib import Path

import support
from memtraffic import report as report_verb

HERE = Path(__file__).parent


def build(source, program, *flags, compiler=None):
    """As a user would, and so without the sanitizers that the rest of a build may have."""
    compiler = support.tool(compiler or ("c++" if source.endswith(".cpp") else "cc"))
    usual = ["-O2", "-g", "-fno-omit-frame-pointer", "-D_GNU_SOURCE", "-pthread"]
    subprocess.run([compiler, *usual, HERE / source, "-o", program, *flags], check=True)
    return program


def line_of(source, marker):
    """As "nine_to_one.c:25": the line that ends with that comment."""
    lines = (HERE / source).read_text().splitlines()
    (number,) = (n for n, line in enumerate(lines, 1) if line.endswith((f"/* {marker} */", f"// {marker}")))
    return f"{source}:{number}"


def record_command(path, *arguments, event="cpu-clock"):
    """On a clock, so that it is the same with or without a PMU."""
    return [support.MEMTRAFFIC, "record", "--sample-event", event, "-o", path, *map(str, arguments)]


def record(path, *arguments, status=0, event="cpu-clock", **options):
    done = subprocess.run(
        record_command(path, *arguments, event=event), capture_output=True, text=True, **options
    )
    assert done.returncode == status, done.stderr
    return path


def lines(path, kind):
    candidates = (text for text in path.read_text().splitlines() if f'"{kind}"' in text)
    return [line for line in map(json.loads, candidates) if line["type"] == kind]


def export(path, form, *arguments):
    output = path.with_name(f"report.{form}")
    assert report_verb.main([str(path), "--format", form, "-o", str(output), *map(str, arguments)]) == 0
    return output


def report(path, view, *arguments):
    return json.loads(export(path, "json", "--by", view, *arguments).read_text())


def row(table, part):
    (found,) = (one for one in table["rows"] if part in one.get("site", one.get("function")))
    return found


def heaviest_stack(path):
    folded = export(path, "folded").read_text().splitlines()
    return max(folded, key=lambda line: int(line.split()[-1])).rpartition(" ")[0].split(";")[1:]


def codes(items):
    return [item["code"] for item in items]


def assert_nine_to_one(table, hot, cold):
    assert abs(hot["weight"] / (hot["weight"] + cold["weight"]) - 0.9) <= 0.03, table
    assert hot["share"] + cold["share"] >= 0.9 and table["unplaced_share"] <= 0.1, table
