"""The HTML pages, in Chromium, with a real pointer, finger and keyboard."""

import itertools
import json
import re

import memtraffic
import pytest
import support
from memtraffic import diff, report
from memtraffic.labels import size_label
from playwright.sync_api import expect, sync_playwright
from python.made_up import CPU, GPU, HOSTILE, MEASURED, START, Lines, bursts, figure, result

pytestmark = pytest.mark.slow
expect.set_options(timeout=60_000)

MB = 1_000_000
BAD_FRAME = 78
DESKTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}


def reads_of(frame):
    return 60 * MB + 200_000 * frame + 90 * MB * (frame == BAD_FRAME)


def frames(**header):
    """120 frames of 20 ms that read in their first half and write 4 MB in their second, and a cut end.

    The GPU reads and writes alike. A CPU goes offline in the first half of frame 100.
    """
    lines = Lines(CPU, GPU, instance_notes=True, **header).noted(cpu_offline=True)
    lines.add("event", id=0, name="r19", source="cpu", cpus=[0], kind="total")
    read = write = 0
    for frame in range(1, 121):
        start, moved = 20 * (frame - 1), reads_of(frame)
        notes = [["cpu_offline"] * (frame == 100), []]
        lines.region("shadows", start + 2, start + 8, (read, write), (moved // 3, 0), notes=notes)
        lines.region("frame", start, start + 20, (read, write), (moved, 4 * MB), notes=notes)
        for ms, more_read, more_written in ((start + 10, moved, 0), (start + 20, 0, 4 * MB)):
            read, write = read + more_read, write + more_written
            lines.sample(ms, (read, write), (ms * 1000, ms * 1000)).lines[-1]["e"] = [read // 16]
    return lines.incident("cpu_offline", 1980, 1990)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=support.tool("chromium"), args=["--disable-gpu"])


@pytest.fixture
def show(browser, tmp_path):
    """Opens the report of some lines, or a page. No page may meet an error or ask for anything."""
    faults, contexts = [], []

    def open_page(lines, *options, device=DESKTOP):
        path = tmp_path / "page.html"
        if lines:
            report.main([str(lines.save(tmp_path / "run.jsonl")), "-o", str(path), *options])
        contexts.append(browser.new_context(offline=True, **device))
        page = contexts[-1].new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))
        page.goto(path.as_uri())
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []


def drawn(page, chart, expression):
    return page.evaluate(f"() => (plot => {expression})(document.querySelector('#{chart} .plot'))")


def in_view(page, chart="timeline"):
    return drawn(page, chart, "plot.layout.xaxis.range")


def place(page, x, axis="yaxis", chart="timeline"):
    """Where Plotly has drawn a value of the x axis, halfway up a panel."""
    page.locator(f"#{chart} .chart").scroll_into_view_if_needed()
    return drawn(
        page,
        chart,
        f"""(({{ xaxis, {axis}: y }}, box) =>
             [box.left + xaxis._offset + xaxis.d2p({x}), box.top + y._offset + y._length / 2])
            (plot._fullLayout, plot.getBoundingClientRect())""",
    )


def drag(page, first, last):
    start, end = place(page, first, "yaxis3"), place(page, last, "yaxis3")
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=2)
    page.mouse.up()


def hover(page, *where, chart="timeline"):
    page.mouse.move(*place(page, *where, chart=chart))
    return page.locator(f"#{chart} .tip").inner_text().replace("\xa0", " ")


def test_a_stretch_has_the_bytes_and_qualities_that_report_gives_for_it(show, tmp_path):
    page = show(frames())
    recording = memtraffic.load(tmp_path / "run.jsonl")
    assert page.inner_text("#view") == ""
    for first, last in ((0.3, 0.9), (1.9, 2.1)):
        page.dblclick("#timeline .chart")
        drag(page, first, last)
        edges = re.search(r"--from (\S+) --to (\S+)", page.inner_text("#view")).groups()
        assert [float(edge) for edge in edges] == pytest.approx([first, last], abs=0.005)
        part = recording.result(*(START + report.parse_time(edge) for edge in edges))
        assert f"{part.region('frame').count} of frame" in page.inner_text("#view")
        for source, row in zip(part.sources, page.locator("#view tbody tr").all(), strict=True):
            for direction, cell in zip(MEASURED, row.locator("td").all_inner_texts()[1:], strict=True):
                quality = source.quality.of(direction).replace("_", " ")
                assert cell.endswith(f"{size_label(source.of(direction))} {quality}")


def test_the_pointer_gets_what_is_under_it_with_its_quality(show):
    page = show(frames(), "--from", "1.94", "--to", "2.02")
    assert "read 7.98 GB/s (measured)\nwritten 0 B/s" in hover(
        page, 1.969, "yaxis3"
    )  # frame 99, late in a step
    assert "read 0 B/s (measured)\nwritten 400 MB/s" in hover(page, 1.971, "yaxis3")
    assert "read ≥ 8.00 GB/s (lower bound)" in hover(page, 1.989, "yaxis3")
    assert hover(page, 1.985, "yaxis2").startswith("shadows #100, 6.00 ms\ncpu: read ≥ 26.7 MB (lower bound)")
    assert hover(page, 1.965, "yaxis").startswith("frame #99, 20.0 ms\ncpu: read 79.8 MB (measured)")
    assert hover(page, 1.985, "yaxis5").endswith("500,000,000/s")
    assert "frame #101" in hover(page, 101.3, chart="instances")


def test_the_bad_frame_is_plain_and_a_click_marks_it_in_the_timeline(show):
    page = show(frames())
    numbers, reads = drawn(page, "instances", "[plot.data[0].x, plot.data[0].y]")
    assert (numbers, reads) == ([*range(1, 121)], [reads_of(frame) / MB for frame in range(1, 121)])
    assert page.locator("#worst button").all_inner_texts() == ["#78", "#120", "#119", "#118", "#117"]
    assert "1 of these 120 bars: lower bounds." in page.inner_text("#instances .legend")
    page.click("#worst button")
    (mark,) = drawn(page, "timeline", "plot.layout.shapes")
    assert (mark["x0"], mark["x1"]) == (1.54, 1.56) and in_view(page) == pytest.approx([1.48, 1.62])
    expect(page.locator("#timeline .annotation", has_text="frame #78")).to_be_in_viewport()
    gpu_reads, gpu_sums = drawn(
        page, "timeline", "plot.data.filter(one => one.yaxis === 'y4').map(one => one.y)"
    )
    assert set(gpu_reads) == {1} and set(gpu_sums) == {2}  # the writes lie on the reads, and hide none


def test_a_long_run_keeps_its_area_and_its_one_bad_frame(show):
    lines, read = Lines(), 0
    for frame in range(1, 5001):
        moved = 9000 if frame == 3333 else 1000
        lines.region("frame", 10 * frame - 10, 10 * frame, (read, 0), (moved, 0))
        read += moved
        lines.sample(11 if frame == 2 else 10 * frame, (read, 0))
    page = show(lines)
    assert max(drawn(page, "instances", "plot.data[0].y")) == 9
    assert "Each bar is the largest of" in page.inner_text("#instances .legend")
    times, rates = drawn(page, "timeline", "[plot.data[1].x, plot.data[1].y]")
    steps = zip(rates, itertools.pairwise(times), strict=False)
    assert sum(rate * (end - start) for rate, (start, end) in steps) == pytest.approx(read / 1000)
    assert len(times) < 1200
    for key in ["+"] * 8 + ["Home"]:
        page.locator("#timeline .chart").press(key)
    assert in_view(page)[0] == 0
    assert max(drawn(page, "timeline", "plot.data[1].y")) <= 100  # an interval of 1 ms makes no spike


def test_zooming_and_panning_stay_in_the_run_and_outlast_a_resize(show):
    page = show(frames())
    drag(page, 1.0, 1.4)
    page.click("#timeline [data-action=pan]")
    for start in (1.1, 1.2):
        drag(page, start + 0.2, start + 0.1)
        assert in_view(page) == pytest.approx([start, start + 0.4], abs=0.01)
    zoomed = in_view(page)
    page.set_viewport_size({"width": 700, "height": 800})
    page.wait_for_function("() => document.querySelector('#timeline .plot').layout.width < 700")
    assert in_view(page) == pytest.approx(zoomed)
    assert 600 < page.locator("#timeline .main-svg").first.bounding_box()["width"] < 700
    assert page.locator("#timeline .scatterlayer .js-fill").first.bounding_box()["width"] > 500
    chart = page.locator("#timeline .chart")
    for keys, expected in (
        (["-"] * 4, [0, 2.4]),
        (["+"], [0.6, 1.8]),
        (["ArrowRight"] * 4, [1.2, 2.4]),
        (["0"], [0, 2.4]),
    ):
        for key in keys:
            chart.press(key)
        assert in_view(page) == pytest.approx(expected)


@pytest.mark.parametrize("device", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_a_long_command_leaves_the_first_screen_to_the_warning_and_the_answer(show, device):
    command = ["/data/local/tmp/game", "--scene", "x" * 16_000]
    page = show(frames(command=command), device=device)
    for text in ("was cut short", "missed some bytes", "Per frame", "72.8 MB"):
        expect(page.get_by_text(text).first).to_be_in_viewport(ratio=1)
    assert page.inner_text("h1").startswith("Memory traffic of game --scene xxx")
    page.click("text=The whole command")
    assert " ".join(command) in page.inner_text("main")
    assert page.evaluate("document.documentElement.scrollWidth") == device["viewport"]["width"]


def test_a_phone_shows_whole_numbers_in_the_dark_and_a_swipe_scrolls(show):
    page = show(frames(), device=PHONE | {"color_scheme": "dark"})
    page.click("#worst button")
    page.click("text=Sums over all instances")
    overflowing = "all => all.filter(one => one.scrollWidth > one.clientWidth).map(one => one.innerText)"
    assert page.eval_on_selector_all(".scroll, .card, td", overflowing) == []
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(20, 24, 30)"
    x, y = place(page, in_view(page)[0] + 0.05, "yaxis3")
    before, view = page.evaluate("scrollY"), in_view(page)
    touch = page.context.new_cdp_session(page)
    for kind, rise in (("touchStart", 0), ("touchMove", 40), ("touchMove", 80), ("touchMove", 120)):
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y - rise}]})
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    page.wait_for_function(f"() => scrollY > {before + 50}")
    assert in_view(page) == view


def test_names_stay_text(show):
    lines = bursts(HOSTILE, command=[HOSTILE])
    notes = [{"code": "multiplexed", "text": "the counters were <shared>"}]
    lines.add("quality", t=START, source=0, quality=MEASURED | {"write": "upper_bound"}, notes=notes)
    page = show(lines)
    page.click("#worst button")
    assert hover(page, 0.035).startswith(HOSTILE[:50])
    assert not page.evaluate("window.broken") and page.locator("img, b").count() == 0
    text = page.inner_text("main")
    for part in ('</script><img src=x onerror="window.broken=1"><b>\\x1b[2J', "≤\xa0400 B", "were <shared>"):
        assert part in text
    assert page.locator("#timeline .annotation").first.text_content().strip() == HOSTILE[:35] + "…"


def test_the_model_has_bytes_by_number_and_no_times(show):
    lines = bursts()
    lines.lines[1]["point"], lines.lines[2]["quality"] = "model", dict.fromkeys(MEASURED, "modelled")
    page = show(lines)
    assert (
        hover(page, 2, chart="instances")
        == "token #2\ncpu: read 3.00 kB (modelled), written 300 B (modelled)"
    )
    page.click("text=Sums over all instances")
    after_the_warning = page.inner_text("main").partition("Per token")[2]
    assert not re.search(r"\d (ms|s)\b|B/s|Timeline", after_the_warning)


def test_instances_that_overlap_are_upper_bounds(show):
    lines = bursts().region("token", 33, 38, (1000, 100), (2000, 200), tid=71)
    page = show(lines)
    assert "2 of these 3 bars: upper bounds." in page.inner_text("#instances .legend")
    assert "read 1.00 kB (measured)" in hover(page, 1, chart="instances")
    assert "read ≤ 3.00 kB (upper bound)" in hover(page, 2, chart="instances")


def test_ratios_and_rates_have_the_signs_of_their_bytes(tmp_path, capsys):
    low = figure(7000, 1000, MEASURED | dict.fromkeys(("read", "total"), "lower_bound"))
    ratios = {"read_ratio": 7, "write_ratio": 1, "total_ratio": 8}
    expected = [{"region": None, "source": "cpu", "expected_bytes": 1000, **ratios}]
    (tmp_path / "stat.json").write_text(json.dumps(result([CPU | low], expectations=expected)))
    report.main([str(tmp_path / "stat.json"), "--format", "html"])
    cells = re.findall(
        ">([^<>]*(?:x|B/s))<", capsys.readouterr().out.partition("<main>")[2].replace("\xa0", " ")
    )
    assert [cell for cell in cells if "Linux" not in cell] == [
        "≥ 175 kB/s",
        "25.0 kB/s",
        "≥ 7.00x",
        "1.00x",
        "≥ 8.00x",
    ]


def test_with_no_source_the_chart_is_of_times(show):
    lines = Lines()
    lines.sources, lines.lines = [], lines.lines[:1]
    page = show(lines.region("token", 0, 5, None, None).region("token", 5, 12, None, None).sample(20))
    assert drawn(page, "instances", "plot.data[0].y") == [5, 7]
    assert "the mean of 2, 6.00 ms each" in page.inner_text("main")


def test_a_page_has_no_empty_section_and_no_script_that_it_does_not_need(tmp_path, capsys):
    (tmp_path / "stat.json").write_text(json.dumps(result([CPU | figure(7000, None)])))
    report.main([str(tmp_path / "stat.json"), "--format", "html"])
    page = capsys.readouterr().out
    assert "7.00 kB" in page and "n/a" in page and "<script" not in page
    report.main([str(Lines().save(tmp_path / "run")), "--format", "html"])
    assert re.findall("<h2>(.*?) <", capsys.readouterr().out) == ["The whole run", "How it was measured"]


def test_a_loss_outside_the_tokens_is_told_with_the_whole_run(tmp_path, capsys):
    lines = (
        Lines(instance_notes=True).noted(cpu_offline=True).incident("cpu_offline", 0, 5).sample(10, (9, 9))
    )
    report.main([str(lines.region("token", 6, 9, (0, 0), (1, 1)).save(tmp_path / "run")), "--format", "html"])
    first_screen, _, rest = capsys.readouterr().out.partition("<h2>The whole run")
    assert "missed some bytes" in rest and "missed some bytes" not in first_screen


def test_a_comparison_is_a_page_that_leads_with_its_verdict(show, tmp_path):
    before, after = bursts(HOSTILE), bursts(HOSTILE).region(HOSTILE, 39, 40, (4000, 400), (8000, 800))
    paths = [str(lines.save(tmp_path / name)) for lines, name in ((before, "a"), (after, "b"))]
    with pytest.raises(memtraffic.MemtrafficError, match="cannot pass"):
        diff.main([*paths, "--threshold", "5%", "-o", str(tmp_path / "page.html")])
    page = show(None, device=PHONE)
    expect(page.locator(".failed", has_text="rose 100%")).to_be_in_viewport()
    assert page.locator("td").all_inner_texts()[:4] == ["cpu read", "2.00 kB", "4.00 kB", "+100.0%"]
    assert not page.evaluate("window.broken") and page.locator("img, b").count() == 0
