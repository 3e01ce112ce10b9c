"""What can drift between the manual and the product."""

import re
import shlex
import subprocess

import pytest
import support

PAGES = sorted([*support.ROOT.glob("*.md"), *support.ROOT.glob("docs/*.md")])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#:]+)[)#]", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_note_code_is_explained():
    raised = (
        r'(?:mtp_row_\w+|mtp_figure_note|result_warn|report_loss)\(\s*[^,"]+,\s*"(\w+)"|\{"(\w+)", MTP_ON_'
    )
    sources = "".join(path.read_text() for path in support.ROOT.glob("src/**/*.c"))
    codes = {called or listed for called, listed in re.findall(raised, sources)}
    explained = set(re.findall(r"`(\w+)`", (support.ROOT / "docs/numbers.md").read_text()))
    assert "multiplexed" in codes
    assert codes - explained == set()


@pytest.mark.slow
@pytest.mark.parametrize("page", ["README.md", "docs/stat.md"])
def test_the_budget_examples_hold(page):
    support.tool("valgrind")
    (line,) = re.findall(r"^\S*memtraffic stat (.*token_loop)$", (support.ROOT / page).read_text(), re.M)
    *flags, _ = shlex.split(line)
    command = [support.MEMTRAFFIC, "stat", "--source", "model", *flags, support.BUILD / "examples/token_loop"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, " holds: " in done.stderr) == (0, True)
