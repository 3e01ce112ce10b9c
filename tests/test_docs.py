"""What can drift between the manual and the product."""

import os
import re
import shlex
import subprocess
import sys

import pytest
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
