// The data that charts.py embeds, and the arithmetic on it. Times are nanoseconds from the start of the run.
const data = JSON.parse(document.getElementById("data").textContent);
const SECOND = 1e9;
const DIRECTIONS = ["read", "write", "total"];
const WORDS = { read: "read", write: "written", total: "total" };
const QUALITY_OF = {
  unknown: "unavailable", modelled: "modelled", estimated: "estimated", low: "lower bound", high: "upper bound",
};

// A column of numbers from its planes of bytes. NaN is unknown.
function unpack(column, origin = 0n) {
  if (!column) return null;
  const bytes = new Uint8Array(8 * column.length);
  column.planes.forEach((plane, k) => {
    const text = typeof plane === "string" && atob(plane);
    for (let i = 0; i < column.length; i++) bytes[8 * i + k] = text ? text.charCodeAt(i) : plane;
  });
  const values = new Float64Array(bytes.buffer), words = new Uint32Array(bytes.buffer);
  const low = Number(origin % 2n ** 32n), high = Number(origin / 2n ** 32n);
  for (let i = 0; !column.real && i < values.length; i++)
    values[i] = words[2 * i + 1] === 0xffffffff ? NaN : (words[2 * i + 1] - high) * 2 ** 32 + (words[2 * i] - low);
  return values;
}
const unpackTimes = (column) => unpack(column, BigInt(data.origin));

// Reads, writes and totals, each null if none of it is known.
function unpackDirections(columns) {
  const known = (column) => (column?.some((value) => value >= 0) ? column : null);
  const [read, write, total] = DIRECTIONS.map((direction) => known(unpack(columns[direction])));
  return { read, write, total: "total" in columns ? total : read.map((bytes, i) => bytes + write[i]) };
}

// What a chart stacks up: reads and writes, or the total where there is no split.
const layersOf = (columns) =>
  (columns.read && columns.write ? ["read", "write"] : ["total", "read", "write"].filter((d) => columns[d]).slice(0, 1));

// How many of the rising values are at most this one.
function countUpTo(values, value) {
  let low = 0, high = values.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (values[middle] <= value) low = middle + 1;
    else high = middle;
  }
  return low;
}
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
const largest = (values) => values.reduce((most, value) => (value > most ? value : most), 0);
const median = (values) => values.filter((value) => value >= 0).sort((a, b) => a - b).find((_, i, all) => 2 * i + 2 >= all.length);

function unitFor(value, names) {
  let power = 0;
  while (value >= 999.5 * 1000 ** power && power + 1 < names.length) power++;
  return { size: 1000 ** power, name: names[power] };
}
const byteUnit = (bytes) => unitFor(bytes, ["B", "kB", "MB", "GB", "TB", "PB"]);
const timeUnit = (time) => unitFor(time, ["ns", "us", "ms", "s"]);
const countUnit = (count) => unitFor(count, ["", "k", "M", "G", "T"]);

function label(value, unit) {
  const shown = value / unit.size;
  return `${shown.toFixed(unit.size === 1 || shown >= 99.95 ? 0 : shown >= 9.995 ? 1 : 2)} ${unit.name}`;
}
const timeLabel = (time) => label(time, timeUnit(time));
const seconds = (time) => String(Number((time / SECOND).toFixed(9)));
const qualityOf = (doubts) => QUALITY_OF[Object.keys(QUALITY_OF).find((doubt) => doubts.includes(doubt))] ?? "measured";
const sizeLabel = ({ bytes, quality }) =>
  (quality === "unavailable" ? "n/a" : (data.signs[quality] ?? "") + label(bytes, byteUnit(bytes)));

function figureOf(bytes, doubts) {
  return { bytes, quality: bytes >= 0 ? qualityOf(doubts) : "unavailable" };
}

// A source's bytes between two times, by the rules of `report --from --to`.
function bytesBetween(source, direction, from, to) {
  const { times } = source, totals = source.totals[direction];
  const start = totals && Math.max(from, times[0]), end = totals && Math.min(to, times.at(-1));
  if (!totals || start >= end) return figureOf(NaN);
  const doubts = [...source.doubts[direction]];
  const [first, last] = [start, end].map((time) => {
    const i = countUpTo(times, time) - 1;
    if (times[i] === time) return { total: totals[i], before: time, after: time };
    if (DIRECTIONS.some((d) => source.totals[d] && source.totals[d][i] !== source.totals[d][i + 1])) doubts.push("estimated");
    const share = (time - times[i]) / (times[i + 1] - times[i]);
    return { total: totals[i] + Math.floor((totals[i + 1] - totals[i]) * share), before: times[i], after: times[i + 1] };
  });
  if (start > from || (end < to && source.endsEarly)) doubts.push("low");
  for (const incident of source.incidents)
    if (incident.spans.some(([t0, t1]) => t0 < last.after && t1 > first.before)) doubts.push(...incident.doubts[direction]);
  return figureOf(last.total - first.total, doubts);
}

function instanceBytes(region, sourceNumber, direction, place) {
  const figures = region.sources[sourceNumber];
  const noted = figures.noted.find(({ places }) => places[countUpTo(places, place) - 1] === place);
  const brevity = region.lengths[place] < figures.resolvedFrom ? ["estimated"] : [];
  return figureOf(figures.bytes[direction]?.[place], [...(noted ?? figures).doubts[direction], ...brevity]);
}

const figureLine = (direction, figure, unit = "") =>
  `${WORDS[direction]} ${sizeLabel(figure)}${figure.quality === "unavailable" ? "" : `${unit} (${figure.quality})`}`;

// Lines of text about one instance.
function describeInstance(region, place) {
  const time = data.timed ? `, ${timeLabel(region.lengths[place])}` : "";
  const sources = data.sources.map((source, number) => {
    const lines = layersOf(region.sources[number].bytes).map((d) => figureLine(d, instanceBytes(region, number, d, place)));
    return `${source.name}: ${lines.join(", ") || "n/a"}`;
  });
  return [`${region.name} #${region.numbers[place]}${time}`, ...sources];
}

for (const source of data.sources) {
  source.times = unpackTimes(source.times);
  source.totals = unpackDirections(source.totals);
}
for (const event of data.events) {
  event.times = unpackTimes(event.times);
  event.values = unpack(event.values);
}
for (const region of data.regions) {
  region.starts = unpackTimes(region.starts);
  region.ends = unpackTimes(region.ends);
  region.lengths = region.ends.map((end, place) => end - region.starts[place]);
  region.numbers = unpack(region.indices)?.map((index) => index + 1) ?? region.starts.map((_, place) => place + 1);
  for (const figures of region.sources) {
    figures.bytes = unpackDirections(figures.bytes);
    for (const noted of figures.noted) noted.places = unpack(noted.places);
  }
}
