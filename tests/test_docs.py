"""What can drift between the manual and the product."""

import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest
import real_programs
import support
import yaml

PAGES = sorted([*support.ROOT.glob("*.md"), *support.ROOT.glob("docs/*.md")])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#:]+)[)#]", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def anchors(page):
    """The ids that GitHub gives to a page's headings."""
    prose = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)
    headings = re.findall(r"^#+ (.*)", prose, re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_to_sections_find_their_headings(page):
    links = re.findall(r"\]\(([^)#:]*)#([^)]+)\)", page.read_text())
    assert [link for link in links if link[1] not in anchors(page.parent / (link[0] or page.name))] == []


def test_the_manual_gives_every_note_code_its_doubts():
    page = (support.ROOT / "docs/numbers.md").read_text()
    rows = re.findall(r"^\|([^|]*)\|([^|]*)\|", page[page.index("## Note codes") :], re.M)
    explained = {
        code: set(re.findall(r"`(\w+)`", doubts))
        for codes, doubts in rows
        for code in re.findall(r"`(\w+)`", codes)
    }
    assert explained["multiplexed"] == {"estimated"}
    assert explained == support.note_codes()


@pytest.mark.slow
@pytest.mark.parametrize("page", ["README.md", "docs/stat.md"])
def test_the_budget_examples_hold(page):
    support.tool("valgrind")
    (line,) = re.findall(r"^\S*memtraffic stat (.*token_loop)$", (support.ROOT / page).read_text(), re.M)
    *flags, _ = shlex.split(line)
    command = [support.MEMTRAFFIC, "stat", "--source", "model", *flags, support.BUILD / "examples/token_loop"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, " holds: " in done.stderr) == (0, True)


@pytest.mark.slow
def test_the_workflow_of_the_ci_guide_fails_a_rise_and_passes_a_drop(tmp_path):
    support.tool("valgrind")
    workflow = yaml.safe_load((support.ROOT / "examples/memory-traffic.yml").read_text())
    steps = {step.get("name"): step.get("run") for step in workflow["jobs"]["gate"]["steps"]}
    faulty = (support.ROOT / "examples/column_sums.c").read_text()
    mended = re.sub(r"(for \(int column.*)(\n +)(for \(int row.*)", r"\3\2\1", faulty)
    for side, source in (("base", mended), ("head", faulty)):
        (tmp_path / side).mkdir()
        (tmp_path / side / "column_sums.c").write_text(source)

    def run(step):
        script = f'memtraffic() {{ {shlex.quote(sys.executable)} -m memtraffic "$@"; }}\n{step}'
        environment = os.environ | {"GITHUB_STEP_SUMMARY": str(tmp_path / "summary")}
        return subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=environment).returncode

    assert (run(steps["Measure"]), run(steps["Judge"])) == (0, 123)
    assert "rose 300%" in (tmp_path / "summary").read_text()
    assert run(steps["Judge"].replace("base.json head.json", "head.json base.json")) == 0


def follow(page, programs, folder, *, flags="", environment=None):
    """Runs a guide's blocks that start with one of these programs, with more flags for each stat."""
    lines = []
    for language, code in re.findall(r"^```(\w*)\n(.*?)^```", (support.ROOT / page).read_text(), re.M | re.S):
        commands = code.splitlines() if language == "sh" else re.findall(r"^\$ (.*)", code, re.M)
        if commands and commands[0].startswith(programs):
            lines += commands
    module = f"{shlex.quote(sys.executable)} -m memtraffic"
    wrapper = (
        f'memtraffic() {{ [ $1 != stat ] || set -- stat {flags} "${{@:2}}"; {module} "$@"; echo status $?; }}'
    )
    return subprocess.check_output(
        ["bash", "-c", "\n".join([wrapper, *lines])],
        cwd=folder,
        env=os.environ | (environment or {}),
        stderr=subprocess.STDOUT,
        text=True,
    )


def statuses(output):
    return [int(status) for status in re.findall(r"^status (\d+)$", output, re.M)]


@pytest.mark.slow
def test_the_ci_guide_breaks_its_budget_and_its_threshold(tmp_path):
    support.tool("valgrind")
    shutil.copy(support.ROOT / "examples/column_sums.c", tmp_path)
    output = follow("docs/ci.md", ("cc ", "sed ", "memtraffic "), tmp_path)
    assert statuses(output) == [123, 0, 0, 123], output
    assert "is broken: 205 MB per instance" in output and "work:model.read rose 300%" in output


@pytest.mark.slow
def test_the_llama_guide_finds_the_weights_and_what_a_smaller_quantisation_saves(tmp_path):
    """On a small made-up model, with a cache to match, even where there are counters."""
    support.tool("valgrind")
    shape = {"layers": 2, "width": 256, "hidden": 1024, "vocabulary": 2048}
    real_programs.write_model(tmp_path / "smollm2-135m-f16.gguf", "F16", **shape)
    path = f"{real_programs.llama('llama-bench').parent}:{os.environ['PATH']}"
    output = follow(
        "docs/llama-cpp.md",
        ("llama-quantize ", "for ", "memtraffic stat ", "memtraffic diff "),
        tmp_path,
        flags="--source model --cache LL=1MiB",
        environment=real_programs.LLAMA_ENV | {"PATH": path},
    )
    assert statuses(output) == [0, 0, 0, 0], output
    assert re.search(r"^ +prefill +1 .*\n +token +8 ", output, re.M), output
    assert 1 < float(re.search(r"MB per token +model +([\d.]+)", output)[1]) < 1.5
    assert -47 < float(re.search(r"^ +token +model +read .* (-[\d.]+)%", output, re.M)[1]) < -20
