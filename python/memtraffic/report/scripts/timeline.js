// Regions, rates and raw events over time, and the bytes of the stretch that is in view.
const HEIGHTS = { title: 22, lane: 14, source: 120, event: 70 }; // pixels
const REGION_COLOURS = ["#2a9d8f", "#8e6bbf", "#d45087", "#7a9a01", "#b08900", "#3d8fb8", "#a0623c", "#8b93a1"];
const EVENTS_AT_FIRST = 6;

// The readings that bound the steps to draw. Neighbours merge where they are too many for the pixels, and so does an
// interval far shorter than usual, in which an ordinary burst would look like a spike. The area stays.
function stepEdges(track, from, to, pixels) {
  const { times } = track;
  track.usual ??= median(times.slice(1, 2000).map((time, i) => time - times[i]));
  const least = Math.max((to - from) / pixels, 0.75 * track.usual);
  const edges = [Math.max(countUpTo(times, from) - 1, 0)];
  for (let i = edges[0] + 1; i < times.length && times[edges.at(-1)] < to; i++) {
    if (times[i] - times[edges.at(-1)] >= least) edges.push(i);
    else if (i === times.length - 1) edges[Math.max(edges.length - 1, 1)] = i;
  }
  return edges;
}

// A panel of steps. `layers` are stacked, and each has a colour and gives its level between two readings.
function stepPanel(track, layers, scale, { from, to, pixels }) {
  const edges = stepEdges(track, from, to, pixels), times = edges.map((edge) => track.times[edge]);
  let tops = edges.slice(1).map(() => 0);
  const stacked = layers.map(({ level }) => (tops = tops.map((below, i) => below + level(edges[i], edges[i + 1]))));
  const unit = scale.unitOf(largest(tops));
  const traces = layers.map(({ name, tint }, i) => ({
    type: "scatter", mode: "lines", name, x: times.map((time) => time / SECOND),
    y: [...stacked[i], stacked[i].at(-1)].map((level) => level / unit.size),
    line: { shape: "hv", width: 0 }, fill: i ? "tonexty" : "tozeroy", fillcolor: colour(tint),
  }));
  const stepAt = (time) => {
    const i = countUpTo(times, time);
    return i > 0 && i < edges.length ? [edges[i - 1], edges[i]] : null;
  };
  return { traces, stepAt, axis: valueAxis(largest(tops), unit, scale.suffix) };
}

const rateOf = (times, totals) => (first, last) => ((totals[last] - totals[first]) * SECOND) / (times[last] - times[first]);
const stretchLabel = (from, to) => `${(from / SECOND).toFixed(4)} s to ${(to / SECOND).toFixed(4)} s`;

function sourcePanel(source, view) {
  const directions = layersOf(source.totals);
  const layers = directions.map((name) => ({ name, tint: name, level: rateOf(source.times, source.totals[name]) }));
  const panel = stepPanel(source, layers, { unitOf: byteUnit, suffix: "/s" }, view);
  const describe = (time) => {
    if (!panel.stepAt(time)) return [`${source.name}: no readings`];
    const [from, to] = panel.stepAt(time).map((edge) => source.times[edge]);
    const lines = directions.map((direction) => {
      const { bytes, quality } = bytesBetween(source, direction, from, to);
      return figureLine(direction, { bytes: (bytes * SECOND) / (to - from), quality }, "/s");
    });
    return [`${source.name}, ${stretchLabel(from, to)}`, ...lines];
  };
  return { ...panel, describe, name: source.name, remark: source.point, height: HEIGHTS.source };
}

function eventPanel(event, view) {
  const { times, values } = event;
  const mean = (first, last) => {
    let sum = 0;
    for (let i = first; i < last; i++) sum += values[i + 1] * (times[i + 1] - times[i]);
    return sum / (times[last] - times[first]);
  };
  const level = event.running ? rateOf(times, values) : mean, suffix = event.running ? "/s" : "";
  const panel = stepPanel(event, [{ name: "event", tint: "total", level }], { unitOf: countUnit, suffix }, view);
  const describe = (time) => {
    const step = panel.stepAt(time), value = step ? level(...step) : NaN;
    if (Number.isNaN(value)) return [`${event.name}: no readings`];
    const shown = value.toLocaleString("en", { maximumSignificantDigits: 4 });
    return [`${event.name}, ${stretchLabel(...step.map((edge) => times[edge]))}`, `${shown}${event.unit && " " + event.unit}${suffix}`];
  };
  return { ...panel, describe, name: event.name, remark: [event.place, event.unit].filter(Boolean).join(", "), height: HEIGHTS.event };
}

// The instances in view; those too close to tell apart become one bar.
function lanePanel(region, lane, { from, to, pixels }) {
  region.order ??= [...region.starts.keys()].sort((a, b) => region.starts[a] - region.starts[b]);
  const pixel = (to - from) / pixels, bars = [];
  for (const place of region.order) {
    const start = region.starts[place], end = region.ends[place], previous = bars.at(-1);
    if (end < from || start > to) continue;
    if (previous && start - previous.start < 2 * pixel && end - previous.start < 4 * pixel) {
      previous.end = Math.max(previous.end, end);
      previous.count++;
    } else {
      bars.push({ start, end, place, count: 1 });
    }
  }
  const trace = {
    type: "bar", orientation: "h", width: 1, y: bars.map(() => 0), base: bars.map(({ start }) => start / SECOND),
    x: bars.map(({ start, end }) => Math.max(end - start, pixel) / SECOND),
    marker: { color: REGION_COLOURS[lane], opacity: bars.map(({ place, count }) => (count === 1 && place % 2 ? 0.6 : 1)), line: { width: 0 } },
  };
  const barAt = (time, slack) => bars.findLast(({ start, end }) => start - slack <= time && time <= end + slack);
  const near = (time) => barAt(time, 0) ?? barAt(time, 2 * pixel);
  const describe = (time) => {
    const bar = near(time);
    return !bar ? [] : bar.count > 1 ? [`${region.name}: ${bar.count} instances; zoom in to tell them apart`] : describeInstance(region, bar.place);
  };
  const axis = { range: [-0.5, 0.5], visible: false };
  return { traces: [trace], axis, describe, region, near, name: region.name, remark: "", height: HEIGHTS.lane };
}

class Timeline {
  // `select(region, place, { zoom, scroll })` is called for an instance that the user picks.
  constructor(root, select) {
    Object.assign(this, { root, select, selected: null });
    this.sources = data.sources.filter(({ times }) => times);
    this.events = new Set(data.events.slice(0, EVENTS_AT_FIRST));
    this.viewport = new Viewport(root, this);
    this.viewport.legend(DIRECTIONS.filter((d) => this.sources.some(({ totals }) => layersOf(totals).includes(d))));
    this.viewport.reset(...data.span, 1000);
    if (data.events.length > EVENTS_AT_FIRST) this.offerEvents();
  }

  offerEvents() {
    const choices = data.events.map((event) => {
      const box = Object.assign(element("input"), { type: "checkbox", checked: this.events.has(event) });
      box.onchange = () => {
        if (!this.events.delete(event)) this.events.add(event);
        this.viewport.show(this.viewport.from, this.viewport.to);
      };
      return element("label", "", box, ` ${event.name} (${event.place})`);
    });
    const summary = element("summary", "", `Choose among ${data.events.length} events`);
    document.getElementById("events").append(element("details", "", summary, ...choices));
  }

  draw(from, to) {
    const view = { from, to, pixels: this.viewport.width };
    this.panels = [
      ...data.regions.map((region, lane) => lanePanel(region, lane, view)),
      ...this.sources.map((source) => sourcePanel(source, view)),
      ...[...this.events].map((event) => eventPanel(event, view)),
    ];
    let height = 0;
    for (const panel of this.panels) panel.bottom = height += HEIGHTS.title + panel.height;
    const layout = { height: height + MARGIN.t + MARGIN.b, barmode: "overlay", annotations: [], shapes: [] };
    const traces = this.panels.flatMap((panel, i) => {
      const axis = i ? i + 1 : "", domain = [1 - panel.bottom / height, 1 - (panel.bottom - panel.height) / height];
      layout[`yaxis${axis}`] = { ...panel.axis, domain };
      layout.xaxis = { anchor: `y${axis}` };
      layout.annotations.push({
        text: `<b>${asText(shortened(panel.name, 36))}</b>  ${asText(panel.remark)}`, showarrow: false, borderpad: 0,
        xref: "paper", x: 0, xanchor: "left", yref: "paper", y: domain[1], yanchor: "bottom",
      });
      return panel.traces.map((trace) => ({ ...trace, yaxis: `y${axis}` }));
    });
    Object.assign(layout.xaxis, {
      range: [from / SECOND, to / SECOND], ticksuffix: " s", exponentformat: "none", showgrid: false, zeroline: false,
      ticks: "outside", tickcolor: colour("line"), nticks: Math.ceil(view.pixels / 90) + 1, tickangle: 0,
    });
    this.addMark(layout, from, to);
    plot(this.viewport.plot, traces, layout);
    this.tellOfView(from, to);
  }

  addMark(layout, from, to) {
    if (!this.selected) return;
    const { region, place } = this.selected;
    const x0 = Math.max(region.starts[place], from) / SECOND, x1 = Math.min(region.ends[place], to) / SECOND;
    if (x0 > x1) return;
    const line = { color: colour("text"), width: 1, dash: "dot" };
    layout.shapes.push({ type: "rect", x0, x1, yref: "paper", y0: 0, y1: 1, fillcolor: colour("mark"), line });
    layout.annotations.push({
      text: `${asText(shortened(region.name, 18))} #${region.numbers[place]}`, showarrow: false, x: (x0 + x1) / 2,
      yref: "paper", y: 1, yanchor: "top", font: { color: colour("paper") }, bgcolor: colour("text"),
    });
  }

  tellOfView(exactFrom, exactTo) {
    const [from, to] = [exactFrom, exactTo].map(Math.round);
    const whole = from === data.span[0] && to === data.span[1];
    const cell = (source, direction) => {
      const figure = bytesBetween(source, direction, from, to);
      const badge = element("span", `quality ${figure.quality.replace(" ", "_")}`, figure.quality);
      return element("span", "", sizeLabel(figure), " ", badge);
    };
    const rows = this.sources.map((source) => [source.name, ...DIRECTIONS.map((direction) => cell(source, direction))]);
    const counts = data.regions.map(({ name, starts, ends }) => [name, starts.filter((start, i) => start >= from && ends[i] <= to).length]);
    const inside = counts.filter(([, count]) => count).map(([name, count]) => `${count.toLocaleString("en")} of ${shortened(name, 30)}`);
    const title = `In view: ${stretchLabel(from, to)}, ${timeLabel(to - from)}${inside.length ? "; " : ""}${inside.join(", ")} `;
    const heading = element("p", "", title, element("code", "", `--from ${seconds(from)} --to ${seconds(to)}`));
    const table = rows.length ? tableOf(["Source", "Read", "Written", "Total"], rows) : "";
    document.getElementById("view").replaceChildren(...(whole ? [] : [heading, table]));
  }

  panelAt(y) {
    return this.panels.find(({ bottom }) => y <= bottom);
  }

  describe(time, y) {
    return this.panelAt(y)?.describe(time) ?? [];
  }

  pick(time, y) {
    const panel = this.panelAt(y), bar = panel?.near?.(time);
    if (bar?.count === 1) this.select(panel.region, bar.place, {});
  }

  mark(selected, { zoom, scroll }) {
    this.selected = selected;
    const { region, place } = selected;
    const margin = Math.max(3 * region.lengths[place], 2 * (this.sources[0]?.usual ?? 0));
    if (!zoom) this.viewport.show(this.viewport.from, this.viewport.to);
    else this.viewport.show(region.starts[place] - margin, region.ends[place] + margin);
    if (scroll) this.root.scrollIntoView({ block: "nearest" });
  }
}
