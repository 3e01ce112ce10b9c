// Draws the report's charts from the steps that charts.py embeds. Times are nanoseconds from the start.
"use strict";
addEventListener("DOMContentLoaded", () => {
  const data = JSON.parse(document.getElementById("data").textContent);
  const timeline = document.getElementById("timeline");

  const SECOND = 1e9;
  const MAX_POINTS = 1500;
  const MAX_SHADED = 80;
  const LANE = 20, PANEL = 130, GAP = 30; // pixels
  const LINE_COLOURS = { read: "#2563c9", write: "#e0701e", total: "#4b5565" };
  const REGION_COLOURS = ["#2a9d8f", "#8e6bbf", "#d45087", "#7a9a01", "#b08900", "#3d8fb8", "#a0623c", "#6b7280"];
  const FONT = { family: getComputedStyle(document.body).fontFamily, size: 12, color: "#4b5565" };
  const GRID = { gridcolor: "#edf0f4", zeroline: false };

  // Plotly reads a subset of HTML in every label.
  const asText = (text) => text.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);
  const shortened = (text) => ([...text].length > 18 ? [...text].slice(0, 17).join("") + "…" : text);
  const largest = (values) => values.reduce((most, value) => Math.max(most, value), 0);

  function unitFor(value, units) {
    let power = 0;
    while (value >= 999.5 * 1000 ** power && power + 1 < units.length) power++;
    return { size: 1000 ** power, name: units[power] };
  }
  const byteUnit = (bytes) => unitFor(bytes, ["B", "kB", "MB", "GB", "TB", "PB"]);
  const label = (value, unit) => `${Number((value / unit.size).toPrecision(3))} ${unit.name}`;
  const sizeLabel = (bytes) => (bytes === null ? "n/a" : label(bytes, byteUnit(bytes)));
  const timeLabel = (time) => label(time, unitFor(time, ["ns", "us", "ms", "s"]));

  function accumulate(steps) {
    let sum = 0;
    return Float64Array.from(steps, (step) => (sum += step));
  }

  // One step for each interval in view. Where there are too many, neighbours merge, and the area stays.
  function rateSteps(times, totals, from, to) {
    const first = Math.max(times.findLastIndex((time) => time <= from), 0);
    const last = Math.min(times.findLastIndex((time) => time < to) + 1, times.length - 1);
    const stride = Math.max(Math.ceil((last - first) / MAX_POINTS), 1);
    const x = [], y = [];
    for (let start = first; start < last; start += stride) {
      const end = Math.min(start + stride, last);
      x.push(times[start] / SECOND);
      y.push(((totals[end] - totals[start]) * SECOND) / (times[end] - times[start]));
    }
    if (x.length) {
      x.push(times[last] / SECOND);
      y.push(y.at(-1));
    }
    return { x, y };
  }

  // The instances in view; those too close to tell apart become one bar.
  function barsOf(region, from, to) {
    const least = (to - from) / MAX_POINTS;
    const bars = [];
    region.starts.forEach((start, index) => {
      const end = start + region.lengths[index];
      if (end < from || start > to) return;
      const previous = bars.at(-1);
      if (previous && end - previous.start < 4 * least) {
        previous.end = Math.max(previous.end, end);
        previous.count++;
      } else {
        bars.push({ start, end, index, count: 1 });
      }
    });
    return bars;
  }

  function describe(region, bar) {
    const name = asText(region.name);
    if (bar.count > 1) return `${name}: ${bar.count} instances`;
    const totals = data.names.map((source, i) => `${asText(source)} ${sizeLabel(region.totals[i][bar.index])}`);
    return [`${name}, ${timeLabel(bar.end - bar.start)}`, ...totals].join("<br>");
  }

  function laneTrace(region, lane, bars, least) {
    const roomy = bars.length < MAX_POINTS / 8;
    return {
      type: "bar", orientation: "h", width: 0.75, showlegend: false, hoverinfo: "text",
      y: bars.map(() => lane),
      base: bars.map((bar) => bar.start / SECOND),
      x: bars.map((bar) => Math.max(bar.end - bar.start, least) / SECOND),
      hovertext: bars.map((bar) => describe(region, bar)),
      marker: {
        color: REGION_COLOURS[lane],
        opacity: roomy ? bars.map((bar) => (bar.index % 2 ? 0.65 : 1)) : 0.85,
        line: { width: 0 },
      },
    };
  }

  function shading(lane, bars) {
    return bars.filter((bar) => bar.count === 1 && bar.index % 2 === 0).map((bar) => ({
      type: "rect", layer: "below", yref: "paper", y0: 0, y1: 1, x0: bar.start / SECOND, x1: bar.end / SECOND,
      fillcolor: REGION_COLOURS[lane], opacity: 0.07, line: { width: 0 },
    }));
  }

  function addRegions(figure, from, to, domain) {
    data.regions.forEach((region, lane) => {
      const bars = barsOf(region, from, to);
      figure.data.push(laneTrace(region, lane, bars, (to - from) / MAX_POINTS));
      if (bars.length <= MAX_SHADED) figure.layout.shapes.push(...shading(lane, bars));
    });
    figure.layout.yaxis = {
      domain, range: [data.regions.length - 0.5, -0.5], fixedrange: true, showgrid: false, zeroline: false,
      tickvals: data.regions.map((_, lane) => lane), automargin: true,
      ticktext: data.regions.map((region) => asText(shortened(region.name)) + " "),
    };
  }

  function addSource(figure, source, axis, from, to, domain) {
    const steps = source.lines.map((line) => rateSteps(source.times, line.totals, from, to));
    const peak = largest(steps.flatMap(({ y }) => y));
    const unit = byteUnit(peak);
    source.lines.forEach(({ direction, quality }, i) => {
      const colour = LINE_COLOURS[direction];
      figure.data.push({
        type: "scatter", mode: "lines", yaxis: `y${axis}`, name: direction, legendgroup: direction,
        showlegend: !figure.data.some((trace) => trace.name === direction),
        x: steps[i].x, y: steps[i].y.map((rate) => rate / unit.size),
        line: { shape: "hv", width: 1.4, color: colour }, fill: "tozeroy", fillcolor: colour + "1f",
        hovertemplate: `${direction} %{y:.3r} ${unit.name}/s, ${quality}<extra></extra>`,
      });
    });
    figure.layout[`yaxis${axis}`] = {
      ...GRID, domain, fixedrange: true, range: [0, (1.08 * peak) / unit.size || 1], nticks: 5,
      ticksuffix: ` ${unit.name}/s `, automargin: true,
    };
    figure.layout.annotations.push({
      text: `<b>${asText(source.name)}</b>  ${asText(source.point)}`, showarrow: false,
      xref: "paper", x: 0, xanchor: "left", yref: "paper", y: domain[1], yanchor: "bottom",
    });
  }

  function drawTimeline(from, to) {
    const lanes = LANE * data.regions.length;
    const height = lanes + data.sources.length * (GAP + PANEL);
    const domain = (top, size) => [Math.max(1 - (top + size) / height, 0), 1 - top / height];
    const figure = {
      data: [],
      layout: {
        height: height + 64, margin: { l: 70, r: 10, t: 30, b: 34 }, font: FONT, shapes: [], annotations: [],
        hovermode: "x", barmode: "overlay",
        legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", itemclick: false, itemdoubleclick: false },
        xaxis: {
          ...GRID, range: [from / SECOND, to / SECOND], ticksuffix: " s", exponentformat: "none",
          anchor: `y${data.sources.length + 1}`, showgrid: false, ticks: "outside", tickcolor: "#c5ccd6",
        },
      },
      config: {
        responsive: true, displaylogo: false, doubleClick: "autosize", showTips: false,
        modeBarButtons: [["zoom2d", "pan2d", "zoomOut2d", "autoScale2d", "toImage"]],
      },
    };
    if (lanes) addRegions(figure, from, to, domain(0, lanes));
    data.sources.forEach((source, i) =>
      addSource(figure, source, i + 2, from, to, domain(lanes + GAP + i * (GAP + PANEL), PANEL)));
    return Plotly.react(timeline, figure);
  }

  function followZoom(change) {
    if (change["xaxis.autorange"]) drawTimeline(...data.span);
    else if ("xaxis.range[0]" in change || "xaxis.range" in change)
      drawTimeline(...timeline.layout.xaxis.range.map((time) => time * SECOND));
  }

  function zoomTo({ start, end }) {
    const margin = Math.max(3 * (end - start), data.sources[0].times[1] - data.sources[0].times[0]);
    drawTimeline(Math.max(+start - margin, data.span[0]), Math.min(+end + margin, data.span[1]));
    timeline.scrollIntoView({ behavior: "smooth", block: "center" });
  }

  // From zero, so that a tight distribution looks tight.
  function drawHistogram(element) {
    const { region, source } = element.dataset;
    const totals = data.regions[region].totals[source].filter((total) => total !== null);
    const most = largest(totals);
    const unit = byteUnit(most);
    const counts = new Array(50).fill(0);
    const width = (most || 1) / (counts.length - 1);
    for (const total of totals) counts[Math.round(total / width)]++;
    const bins = [...counts.keys()].filter((bin) => counts[bin]);
    const trace = {
      type: "bar", x: bins.map((bin) => (bin * width) / unit.size), y: bins.map((bin) => counts[bin]),
      width: (0.9 * width) / unit.size, hoverinfo: "text",
      hovertext: bins.map((bin) => `${counts[bin]} near ${sizeLabel(bin * width)}`),
      // The outline keeps a lone outlier visible beside thousands.
      marker: { color: REGION_COLOURS[region], line: { color: REGION_COLOURS[region], width: 1 } },
    };
    const layout = {
      margin: { l: 40, r: 16, t: 6, b: 26 }, font: { ...FONT, size: 11 }, hovermode: "x",
      xaxis: {
        range: [-width / unit.size, (1.05 * (most || 1)) / unit.size], ticksuffix: ` ${unit.name}`,
        nticks: 6, fixedrange: true, zeroline: false,
      },
      yaxis: { ...GRID, nticks: 4, fixedrange: true },
    };
    Plotly.newPlot(element, [trace], layout, { responsive: true, displayModeBar: false });
  }

  for (const region of data.regions) region.starts = accumulate(region.starts);
  for (const source of data.sources) {
    source.times = accumulate(source.times);
    for (const line of source.lines) line.totals = accumulate([0].concat(line.bytes));
  }
  if (timeline) drawTimeline(...data.span).then(() => timeline.on("plotly_relayout", followZoom));
  for (const button of document.querySelectorAll("button[data-start]")) {
    button.disabled = !timeline;
    button.onclick = () => zoomTo(button.dataset);
  }
  document.querySelectorAll(".histogram").forEach(drawHistogram);
});
