// Each instance of a region by its number, with their histogram and the worst of them.
const WORST_INSTANCES = 5;
const BAR_PIXELS = 2;
const HISTOGRAM_BINS = 50;

class InstanceChart {
  // `select(region, place, { zoom, scroll })` is called for an instance that the user picks.
  constructor(root, select) {
    Object.assign(this, { select, selected: null });
    this.viewport = new Viewport(root, this);
    [this.regionChoice, this.measureChoice] = ["region", "measure"].map((id) => document.getElementById(id));
    data.regions.forEach(({ name, count }, i) => count > 1 && this.regionChoice.add(new Option(shortened(name, 30), i)));
    data.sources.forEach(({ name }, i) => this.measureChoice.add(new Option(`${name} bytes`, i)));
    if (data.timed) this.measureChoice.add(new Option("time", "time"));
    const { sources } = data.regions[this.regionChoice.value];
    const busy = sources.findIndex(({ bytes }) => layersOf(bytes).some((direction) => largest(bytes[direction])));
    this.measureChoice.selectedIndex = Math.max(busy, 0);
    this.regionChoice.onchange = this.measureChoice.onchange = () => this.choose();
    this.choose();
    keepDrawn(document.getElementById("histogram"), () => this.drawHistogram());
  }

  choose() {
    const region = (this.region = data.regions[this.regionChoice.value]);
    this.source = this.measureChoice.value === "time" ? null : Number(this.measureChoice.value);
    this.columns = this.source === null ? { total: region.lengths } : region.sources[this.source].bytes;
    this.layers = layersOf(this.columns);
    this.whole = this.columns.total ? "total" : this.layers[0];
    this.heights = this.columns[this.whole] ?? region.lengths.map(() => NaN);
    this.unitOf = this.source === null ? timeUnit : byteUnit;
    const known = [...this.heights.keys()].filter((place) => this.heights[place] > 0);
    this.worst = known.sort((a, b) => this.heights[b] - this.heights[a]).slice(0, WORST_INSTANCES);
    this.viewport.reset(region.numbers[0] - 0.5, region.numbers.at(-1) + 0.5, 5);
    this.drawHistogram();
    this.listWorst();
  }

  // Where instances are too many to draw, the largest of each few stands for them, so that none that is bad is lost.
  barsIn(from, to) {
    const { numbers } = this.region, bars = [];
    const first = countUpTo(numbers, from - 0.5), end = countUpTo(numbers, to + 0.5);
    this.stride = Math.max(Math.ceil(((end - first) * BAR_PIXELS) / this.viewport.width), 1);
    for (let start = first; start < end; start += this.stride) {
      const last = Math.min(start + this.stride, end) - 1;
      let place = start;
      for (let i = start; i <= last; i++) if (!(this.heights[place] >= this.heights[i]) && this.heights[i] >= 0) place = i;
      const known = this.heights.subarray(start, last + 1).filter((height) => height >= 0);
      const mean = known.reduce((sum, height) => sum + height, 0) / known.length;
      bars.push({ place, mean, first: numbers[start], last: numbers[last], x: (numbers[start] + numbers[last]) / 2 });
    }
    return bars;
  }

  draw(from, to) {
    const bars = (this.bars = this.barsIn(from, to));
    const peak = largest(bars.map(({ place }) => this.heights[place])), unit = this.unitOf(peak);
    const traces = this.layers.map((direction) => ({
      type: "bar", name: direction, x: bars.map(({ x }) => x), y: bars.map(({ place }) => this.columns[direction][place] / unit.size),
      width: this.stride * (bars.length * 3 * BAR_PIXELS < this.viewport.width ? 0.8 : 1),
      marker: { color: colour(direction), line: { width: 0 } },
    }));
    const merged = this.stride > 1 ? `Each bar is the largest of ${this.stride}, and the line is their mean.` : "";
    this.viewport.legend(this.source === null ? [] : this.layers, [merged, this.doubtsOf(bars)].filter(Boolean).join(" "));
    if (merged) {
      const y = bars.map(({ mean }) => mean / unit.size);
      traces.push({ type: "scatter", mode: "lines", x: traces[0]?.x, y, line: { color: colour("text"), width: 1 } });
    }
    const chosen = this.selected?.region === this.region ? this.selected.place : this.worst[0];
    const annotations = [chosen].filter((place) => this.region.numbers[place] > from && this.region.numbers[place] < to).map((place) => ({
      x: this.barAt(this.region.numbers[place]).x, y: this.heights[place] / unit.size || 0, text: `#${this.region.numbers[place]}`,
      font: { color: colour("text") }, arrowcolor: colour("text"), arrowhead: 0, arrowwidth: 1, ax: 0, ay: -15,
    }));
    const xaxis = { range: [from, to], tickformat: "d", zeroline: false, ...(to - from < 12 ? { dtick: 1 } : {}) };
    plot(this.viewport.plot, traces, { height: 230, barmode: "stack", annotations, xaxis, yaxis: valueAxis(peak, unit) });
  }

  // A bar looks exact, so the legend says which of those in view are not.
  doubtsOf(bars) {
    if (this.source === null) return "";
    const counts = new Map();
    for (const { place } of bars) {
      const { quality } = instanceBytes(this.region, this.source, this.whole, place);
      if (quality !== "measured") counts.set(quality, (counts.get(quality) ?? 0) + 1);
    }
    const noun = (quality) => (quality.endsWith("bound") ? `${quality}s` : quality);
    const subject = (count) => (count < bars.length ? `${count} of these ${bars.length} bars` : "All bars");
    return [...counts].map(([quality, count]) => `${subject(count)}: ${noun(quality)}.`).join(" ");
  }

  barAt(x) {
    return this.bars.find(({ first, last }) => first - 0.5 <= x && x <= last + 0.5);
  }

  describe(x) {
    const bar = this.barAt(x);
    const among = bar?.first < bar?.last ? [`the largest of #${bar.first} to #${bar.last}`] : [];
    return bar ? [...describeInstance(this.region, bar.place), ...among] : [];
  }

  pick(x) {
    if (this.barAt(x)) this.select(this.region, this.barAt(x).place, { zoom: true });
  }

  mark(selected) {
    this.selected = selected;
    const { from, to } = this.viewport, number = selected.region.numbers[selected.place];
    const shift = selected.region === this.region && (number < from || number > to) ? number - (from + to) / 2 : 0;
    this.viewport.show(from + shift, to + shift);
  }

  listWorst() {
    const { region, source } = this, middle = median(this.heights);
    const rows = this.worst.map((place) => {
      const button = element("button", "", `#${region.numbers[place]}`);
      button.onclick = () => this.select(region, place, { zoom: true, scroll: true });
      const size = source === null ? [] : [sizeLabel(instanceBytes(region, source, this.whole, place))];
      const times = data.timed ? [`${(region.starts[place] / SECOND).toFixed(3)} s`, timeLabel(region.lengths[place])] : [];
      return [button, ...size, middle ? `${(this.heights[place] / middle).toFixed(2)}x` : "n/a", ...times];
    });
    const size = source === null ? [] : [{ read: "Read", write: "Written", total: "Total" }[this.whole]];
    const headings = ["Worst", ...size, "Of median", ...(data.timed ? ["At", "Took"] : [])];
    document.getElementById("worst").replaceChildren(rows.length ? tableOf(headings, rows) : "");
  }

  // From zero, so that a tight distribution looks tight.
  drawHistogram() {
    const most = largest(this.heights) || 1, unit = this.unitOf(most), width = most / (HISTOGRAM_BINS - 1);
    const counts = new Array(HISTOGRAM_BINS).fill(0);
    for (const height of this.heights) if (height >= 0) counts[Math.round(height / width)]++;
    const bins = [...counts.keys()].filter((bin) => counts[bin]);
    const trace = {
      type: "bar", x: bins.map((bin) => (bin * width) / unit.size), y: bins.map((bin) => counts[bin]), width: (0.9 * width) / unit.size,
      // The outline keeps a lone outlier visible beside thousands.
      marker: { color: colour("total"), line: { color: colour("total"), width: 1 } },
    };
    plot(document.getElementById("histogram"), [trace], {
      height: 170,
      xaxis: { range: [-width / unit.size, (1.05 * most) / unit.size], ticksuffix: ` ${unit.name}`, nticks: 6, zeroline: false },
      yaxis: { gridcolor: colour("line"), zeroline: false, nticks: 4, title: { text: "instances" }, ...(largest(counts) < 4 ? { dtick: 1 } : {}) },
    });
  }
}
