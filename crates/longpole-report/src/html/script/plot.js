// The frame that the small charts share: axes, a grid, and a tooltip for the nearest point.

const PLOT_MARGIN = { top: 12, right: 14, bottom: 22, name: 16 };
const CHARACTER_WIDTH = 6.2;

/** An axis from zero to a round value at or past `end`. */
function roundAxis(unit, end, most) {
  const step = UNITS[unit].step((end || 1) / most);
  const to = Math.ceil((end || 1) / step - 1e-9) * step;
  return { ticks: ticks(unit, 0, to, to / step), share: (value) => value / to };
}

/** An axis from zero to just `end`. */
function exactAxis(unit, end, most) {
  return { ticks: ticks(unit, 0, end || 1, most), share: (value) => value / (end || 1) };
}

/** Registers a kind of chart. `paint` gets a function that makes the frame from two axes, and the data. */
function plotKind(kind, paint) {
  CHARTS[kind] = (chart, data) => (width) => {
    chart.querySelector("svg")?.remove();
    paint((x, y) => new Plot(chart, x, y), data, Math.max(Math.floor(width / 95), 2));
  };
}

class Plot {
  constructor(chart, xAxis, yAxis) {
    const [width, height] = [chart.clientWidth, chart.clientHeight];
    this.left = largest(yAxis.ticks.map(([, label]) => label.length)) * CHARACTER_WIDTH + 12;
    this.right = width - PLOT_MARGIN.right;
    this.bottom = height - PLOT_MARGIN.bottom - (xAxis.name ? PLOT_MARGIN.name : 0);
    this.x = (value) => this.left + xAxis.share(value) * (this.right - this.left);
    this.y = (value) => this.bottom - yAxis.share(value) * (this.bottom - PLOT_MARGIN.top);
    this.svg = chart.appendChild(shape("svg", { viewBox: `0 0 ${width} ${height}` }));
    this.tips = [];
    for (const [value, label] of yAxis.ticks) {
      this.rule(value, value === 0 ? "axis" : "grid");
      this.add("text", { x: this.left - 8, y: this.y(value) + 4, "text-anchor": "end" }, label);
    }
    for (const [value, label] of xAxis.ticks) this.text(this.x(value), this.bottom + 16, label);
    if (xAxis.name) this.text((this.left + this.right) / 2, height - 4, xAxis.name);
    addTooltip(this.svg, (x, y) => this.nearest(x, y));
  }

  add(tag, attributes, ...children) {
    return this.svg.appendChild(shape(tag, attributes, ...children));
  }

  /** Centred on `x`, as far as the chart's edge allows. */
  text(x, y, label, kind = "") {
    const half = (label.length * CHARACTER_WIDTH) / 2;
    this.add(
      "text",
      {
        x: clamp(x, kind ? this.left + half : 0, this.right + PLOT_MARGIN.right - half),
        y,
        "text-anchor": "middle",
        class: kind,
      },
      label,
    );
  }

  rule(value, kind) {
    this.add("line", { x1: this.left, x2: this.right, y1: this.y(value), y2: this.y(value), class: kind });
  }

  level(value, label) {
    this.rule(value, "level");
    this.add("text", { x: this.right, y: this.y(value) - 5, "text-anchor": "end" }, label);
  }

  /** A tip with no `y` is found from anywhere above or below it. */
  tip(x, y, lines) {
    this.tips.push({ x, y, lines });
  }

  nearest(x, y) {
    const distance = (tip) => Math.hypot(tip.x - x, (tip.y ?? y) - y);
    const best = this.tips.reduce((best, tip) => (distance(tip) <= distance(best) ? tip : best), this.tips[0]);
    return best && distance(best) < 30 ? best.lines : null;
  }
}
