"""The HTML report, in Chromium."""

import html
import json
import os
import re
import subprocess

import pytest
import support
from python.made_up import CPU, HOSTILE, MS, START, Lines, bursts, figure, result, run

pytestmark = pytest.mark.slow

FLAGS = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
FLAGS += "--disable-component-update --disable-sync --window-size=1200,900 --virtual-time-budget=20000"
PROBE = """<script>
const errors = [];
for (const kind of ["error", "unhandledrejection", "securitypolicyviolation"])
  addEventListener(kind, (event) => errors.push(event.message || event.blockedURI || String(event.reason)));
const settled = () => new Promise((resolve) => setTimeout(resolve, 200));
const look = () => {
  const reads = timeline.data.find((trace) => trace.name === "read");
  const area = reads.y.slice(0, -1).reduce((sum, y, i) => sum + y * (reads.x[i + 1] - reads.x[i]), 0);
  const unit = timeline.layout.yaxis2.ticksuffix.trim();
  return { range: [...timeline.layout.xaxis.range], area, unit, step: reads.x[1] - reads.x[0] };
};
addEventListener("load", async () => {
  await settled();
  const seen = { text: document.body.innerText, whole: look() };
  await Plotly.relayout(timeline, { "xaxis.range[0]": 0.03, "xaxis.range[1]": 0.04 });
  await settled();
  seen.zoomed = look();
  await Plotly.relayout(timeline, { "xaxis.autorange": true });
  await settled();
  seen.reset = look();
  document.querySelector("button[data-start]").click();
  await settled();
  seen.worst = look();
  seen.lanes = [...timeline.querySelectorAll(".ytick text")].map((label) => label.textContent.trim());
  seen.histograms = [...document.querySelectorAll(".histogram")].map((chart) => chart.data[0].y);
  seen.injected = Boolean(window.broken) || document.querySelectorAll("img, b").length > 0;
  document.head.replaceChildren();
  document.body.innerHTML = "<pre></pre>";
  document.body.firstChild.textContent = JSON.stringify({ ...seen, errors });
});
</script>"""


def open_in_browser(lines, folder):
    page = folder / "run.html"
    run("report", lines.save(folder / "run.jsonl"), "-o", page)
    page.write_text(page.read_text().replace("<title>", PROBE + "<title>", 1))
    command = [support.tool("chromium"), *FLAGS.split(), f"--user-data-dir={folder}/profile", "--dump-dom"]
    command += ["--no-sandbox"] * (os.geteuid() == 0)
    dom = subprocess.run([*command, page.as_uri()], capture_output=True, text=True, check=True).stdout
    return json.loads(html.unescape(re.search("<body><pre>(.*)</pre>", dom)[1]))


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    lines = bursts(HOSTILE, command=[HOSTILE])
    notes = [{"code": "multiplexed", "text": "the counters were <shared>"}]
    lines.add(
        "quality", t=START, source=0, quality=figure(1, 1)["quality"] | {"write": "upper_bound"}, notes=notes
    )
    for tick in range(5, 4001):
        lines.sample(10 * tick, (1000 * tick, 400))
    return open_in_browser(lines, tmp_path_factory.mktemp("html"))


def test_it_draws_with_no_error_and_no_network(seen):
    assert seen["errors"] == []
    assert seen["histograms"] == [[1, 1]]


def test_it_shows_figures_with_their_quality(seen):
    for text in ("4.00 MB", "≤ 400 B", "upper bound", "the counters were <shared>", "cut short"):
        assert text in seen["text"]


def test_the_area_is_the_total_and_zooming_brings_back_every_reading(seen):
    whole, zoomed = seen["whole"], seen["zoomed"]
    assert (whole["area"], whole["unit"]) == (pytest.approx(4000), "kB/s")
    assert whole["step"] > 0.01
    assert (zoomed["area"], zoomed["step"]) == (pytest.approx(3), pytest.approx(0.01))
    assert seen["reset"] == whole


def test_a_worst_instance_is_a_link_into_the_timeline(seen):
    start, end = seen["worst"]["range"]
    assert 0 < start * 1e9 < 31 * MS and 39 * MS < end * 1e9 < 100 * MS


def test_names_stay_text(seen):
    assert not seen["injected"]
    assert '</script><img src=x onerror="window.broken=1"><b>\\x1b[2J' in seen["text"]
    assert seen["lanes"] == [HOSTILE[:17] + "…"]


def test_a_result_and_an_empty_recording_make_pages_without_charts(tmp_path):
    saved = tmp_path / "stat.json"
    saved.write_text(json.dumps(result([CPU | figure(7000, None)])))
    page = run("report", saved, "--format", "html").stdout
    assert "7.00 kB" in page and "n/a" in page and "<script" not in page
    assert "No source has rates" in run("report", Lines().save(tmp_path / "run"), "--format", "html").stdout
