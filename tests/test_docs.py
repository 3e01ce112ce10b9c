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


def test_the_manual_gives_every_note_code_its_doubts():
    page = (support.ROOT / "docs/numbers.md").read_text()
    explained, doubts = {}, None
    for first, codes in re.findall(r"^\|([^|]*)\|([^|]*)\|", page[page.index("## Note codes") :], re.M):
        doubts = set(re.findall(r"`(\w+)`", first)) if first.strip() else doubts
        explained.update(dict.fromkeys(re.findall(r"`(\w+)`", codes), doubts))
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
