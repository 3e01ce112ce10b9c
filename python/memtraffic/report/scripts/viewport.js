// Zooming, panning and hovering, by mouse, finger and keyboard. Plotly only draws.
const MARGIN = { l: 74, r: 12, t: 8, b: 30 };
const LEAST_DRAG = 6; // pixels

function element(name, className, ...children) {
  const made = document.createElement(name);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function tableOf(headings, rows) {
  const line = (name, cells) => element("tr", "", ...cells.map((content, i) => {
    const cell = element(name, i ? "number" : "text", content);
    cell.dataset.label = headings[i];
    return cell;
  }));
  const body = element("tbody", "", ...rows.map((row) => line("td", row)));
  return element("div", "scroll", element("table", "", element("thead", "", line("th", headings)), body));
}

const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();
// Plotly reads a subset of HTML in every label.
const asText = (text) => text.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);
const shortened = (text, most) => ([...text].length > most ? [...text].slice(0, most - 1).join("") + "…" : text);
const valueAxis = (peak, unit, suffix = "") => ({
  gridcolor: colour("line"), zeroline: false, nticks: 5, range: [0, (1.12 * peak) / unit.size || 1],
  ticksuffix: ` ${unit.name}${suffix} `,
});

function plot(target, traces, layout) {
  const font = { family: getComputedStyle(document.body).fontFamily, size: 12, color: colour("muted") };
  const clear = "rgba(0,0,0,0)";
  const common = { margin: MARGIN, font, showlegend: false, paper_bgcolor: clear, plot_bgcolor: clear };
  Plotly.react(target, traces, { ...common, width: target.clientWidth, ...layout }, { staticPlot: true });
}

function keepDrawn(target, draw) {
  let width = target.clientWidth;
  new ResizeObserver(() => {
    if (width !== target.clientWidth) requestAnimationFrame(draw);
    width = target.clientWidth;
  }).observe(target);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
}

// The part of a chart's x axis that is in view. `view` has draw(from, to), describe(x, y) and pick(x, y), where x
// is on the axis and y is in pixels from the top of the plot.
class Viewport {
  constructor(root, view) {
    Object.assign(this, { root, view, panning: false, drag: null });
    this.chart = root.querySelector(".chart");
    this.plot = root.querySelector(".plot");
    this.band = this.chart.appendChild(element("div", "band"));
    this.tip = this.chart.appendChild(element("div", "tip"));
    this.band.hidden = this.tip.hidden = true;
    this.listen();
    keepDrawn(this.chart, () => this.show(this.from, this.to));
  }

  get width() {
    return this.chart.clientWidth - MARGIN.l - MARGIN.r;
  }

  reset(first, last, narrowest) {
    Object.assign(this, { first, last, narrowest });
    this.show(first, last);
  }

  // It never leaves the run.
  show(from, to) {
    const length = Math.min(Math.max(to - from, this.narrowest), this.last - this.first);
    this.from = clamp((from + to - length) / 2, this.first, this.last - length);
    this.to = this.from + length;
    this.tip.hidden = true;
    this.view.draw(this.from, this.to);
  }

  legend(directions, remark = "") {
    const keys = directions.map((direction) => element("span", `direction ${direction}`, WORDS[direction]));
    this.root.querySelector(".legend").replaceChildren(...keys, remark);
  }

  act(action) {
    const step = (this.to - this.from) / 4, far = (this.last - this.first) / step;
    const moves = { earlier: [-1, -1], later: [1, 1], in: [1, -1], out: [-2, 2], first: [-far, -far], last: [far, far] }[action];
    if (moves) this.show(this.from + moves[0] * step, this.to + moves[1] * step);
    else if (action === "all") this.show(this.first, this.last);
    else this.root.querySelector("[data-action=pan]").ariaPressed = String((this.panning = !this.panning));
  }

  locate({ clientX, clientY }) {
    const box = this.chart.getBoundingClientRect();
    const pixel = clientX - box.left - MARGIN.l, inside = clamp(pixel, 0, this.width);
    const x = this.from + ((this.to - this.from) * inside) / this.width;
    return { pixel: inside, x, y: clientY - box.top - MARGIN.t, outside: pixel !== inside };
  }

  hover(at) {
    const lines = at.outside ? [] : this.view.describe(at.x, at.y);
    this.tip.hidden = !lines.length;
    this.tip.replaceChildren(...lines.map((line) => element("div", "", line)));
    const room = this.chart.clientWidth - this.tip.offsetWidth;
    this.tip.style.left = `${clamp(MARGIN.l + at.pixel - this.tip.offsetWidth / 2, 0, room)}px`;
    this.tip.style.top = `${MARGIN.t + at.y + 18}px`;
  }

  move(at) {
    const { start, from, to, pans } = this.drag;
    this.drag.moved ||= Math.abs(at.pixel - start.pixel) >= LEAST_DRAG;
    if (!this.drag.moved) return;
    const shift = ((start.pixel - at.pixel) * (to - from)) / this.width;
    if (pans) return this.show(from + shift, to + shift);
    this.tip.hidden = true;
    this.band.hidden = false;
    this.band.style.left = `${MARGIN.l + Math.min(at.pixel, start.pixel)}px`;
    this.band.style.width = `${Math.abs(at.pixel - start.pixel)}px`;
  }

  release(at) {
    const drag = this.drag;
    this.drag = null;
    this.band.hidden = true;
    if (!drag || !at) return;
    if (!drag.moved) {
      if (!at.outside) this.view.pick(at.x, at.y);
      this.hover(at);
    } else if (!drag.pans) {
      this.show(Math.min(at.x, drag.start.x), Math.max(at.x, drag.start.x));
    }
  }

  listen() {
    const on = (kind, handle) => this.chart.addEventListener(kind, handle);
    on("pointerdown", (event) => {
      if (event.button) return;
      this.chart.setPointerCapture(event.pointerId);
      this.drag = { start: this.locate(event), from: this.from, to: this.to, pans: this.panning || event.shiftKey };
    });
    on("pointermove", (event) => (this.drag ? this.move(this.locate(event)) : this.hover(this.locate(event))));
    on("pointerup", (event) => this.release(this.locate(event)));
    on("pointercancel", () => this.release(null));
    on("pointerleave", (event) => (this.tip.hidden ||= event.pointerType === "mouse"));
    on("blur", () => (this.tip.hidden = true));
    on("dblclick", () => this.act("all"));
    const keys = {
      ArrowLeft: "earlier", ArrowRight: "later", Home: "first", End: "last",
      "+": "in", "=": "in", "-": "out", 0: "all", Escape: "all",
    };
    on("keydown", (event) => {
      if (!keys[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      this.act(keys[event.key]);
    });
    for (const button of this.root.querySelectorAll("[data-action]")) button.onclick = () => this.act(button.dataset.action);
  }
}
