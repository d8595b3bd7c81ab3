// Paints the timeline's rows on a canvas, and finds what is under the pointer.

const AXIS_HEIGHT = 24;
const TIMELINE_COLOURS = [
  "ink",
  "muted",
  "card",
  "grid",
  "accent",
  "plain",
  "ordinary",
  "running",
  "slow",
  "heavy",
  "failed",
];
/** The least width of a marked task, so that it shows at any zoom. */
const MARKED_WIDTH = 3;
/** In a row with this many boxes, widening each to a pixel would make it look busier than it was. */
const CROWDED = 300;

class Timeline {
  constructor(chart, data) {
    this.canvas = chart.appendChild(element("canvas"));
    this.rows = timelineRows(data);
    this.height = AXIS_HEIGHT;
    for (const row of this.rows) {
      row.top = this.height;
      this.height += row.height + row.after;
    }
    const card = chart.closest(".timeline");
    this.range = card.querySelector("output");
    this.zoom = new Zoom(data.duration, () => this.paint());
    this.zoom.listen(
      chart,
      card.querySelectorAll("[data-action]"),
      (x) => this.timeAt(x),
      (x, y) => this.open(this.boxAt(x, y)),
    );
    withContent(chart, { tabindex: 0, role: "application" }, []);
    addTooltip(chart, (x, y) => this.boxAt(x, y)?.tip());
    document.addEventListener("themechange", () => this.paint());
    chart.addEventListener("zoomto", ({ detail: [from, to] }) => {
      if (to === undefined) this.zoom.act("reset");
      else this.zoom.show(from - (to - from) * 0.06, to + (to - from) * 0.06);
    });
  }

  resize(width) {
    this.width = width;
    this.left = width < 560 ? 48 : 96;
    this.paint();
  }

  x(time) {
    return this.left + ((time - this.zoom.from) / this.zoom.span) * (this.width - this.left);
  }

  timeAt(x) {
    return this.zoom.from + (Math.max(x - this.left, 0) / (this.width - this.left)) * this.zoom.span;
  }

  /** The one on top. A box too small to point at counts from a little way off. */
  boxAt(x, y) {
    const row = this.rows.find((row) => y >= row.top - 1 && y <= row.top + row.height + 1);
    const isUnder = (box) => {
      const [left, right, down] = [this.x(box.from), this.x(box.to), y - row.top - box.top];
      const reach = box.marked ? MARKED_WIDTH : right - left < 1 ? 1 : 0;
      return x >= left - reach && x <= right + reach && down >= -0.5 && down <= box.height + 0.5;
    };
    return x < this.left ? undefined : row?.boxes.findLast(isUnder);
  }

  open(box) {
    if (!box?.link) return;
    location.hash = box.link;
    followAddress();
  }

  paint() {
    if (!this.width) return;
    const { from, to, span } = this.zoom;
    const scale = devicePixelRatio;
    Object.assign(this.canvas, { width: Math.round(this.width * scale), height: Math.round(this.height * scale) });
    this.pen = this.canvas.getContext("2d");
    this.pen.scale(scale, scale);
    this.pen.font = `11.5px ${getComputedStyle(this.canvas).fontFamily}`;
    this.pen.textBaseline = "middle";
    this.colours = palette(TIMELINE_COLOURS);
    this.colours.killed = this.colours.plain;
    this.colours.gap = this.hatching();
    this.range.textContent = `${duration(from, span / 50)} to ${duration(to, span / 50)}`;
    this.paintAxis();
    this.paintNames();
    // A gap runs down through every row.
    this.pen.globalAlpha = 0.3;
    for (const gap of this.rows[0].boxes.filter((box) => box.colour === "gap")) {
      this.paintBox({ ...gap, height: this.height - AXIS_HEIGHT, text: "" }, AXIS_HEIGHT, 0);
    }
    for (const row of this.rows) {
      for (const box of row.boxes) {
        this.pen.globalAlpha = box.opacity ?? 1;
        this.paintBox(box, row.top, row.boxes.length < CROWDED ? 1 : 0);
      }
    }
  }

  hatching() {
    const tile = element("canvas", { width: 6, height: 6 }).getContext("2d");
    tile.strokeStyle = this.colours.plain;
    tile.stroke(new Path2D("M-1 7L7 -1M-1 1L1 -1M5 7L7 5"));
    return this.pen.createPattern(tile.canvas, "repeat");
  }

  paintAxis() {
    const { pen, zoom } = this;
    const room = duration(zoom.to, zoom.span / 10).length * 7 + 36;
    for (const [time, label] of ticks("duration", zoom.from, zoom.to, Math.max((this.width - this.left) / room, 2))) {
      const x = Math.round(this.x(time));
      pen.fillStyle = this.colours.grid;
      pen.fillRect(x, 2, 1, this.height - 2);
      pen.fillStyle = this.colours.muted;
      if (x + pen.measureText(label).width + 5 < this.width) pen.fillText(label, x + 5, 9);
    }
  }

  /** Thin rows are named only where there is room, which goes first to those with the longest marked tasks. */
  paintNames() {
    const taken = [];
    for (const row of [...this.rows].sort((a, b) => (b.weight ?? 0) - (a.weight ?? 0))) {
      const y = row.top + Math.min(row.height / 2, 10);
      if (taken.some((other) => Math.abs(other - y) < 13)) continue;
      taken.push(y);
      this.pen.fillStyle = this.colours[row.quiet ? "muted" : "ink"];
      this.pen.fillText(this.left < 96 ? (row.short ?? row.name) : row.name, 0, y + 0.5, this.left - 6);
      this.pen.fillStyle = this.colours.muted;
      if (row.note) this.pen.fillText(row.note, 0, y + 15, this.left - 6);
    }
  }

  paintBox(box, rowTop, leastWidth) {
    if (box.to < this.zoom.from || box.from > this.zoom.to) return;
    // Merged boxes meet on whole pixels, or their seams would show.
    const snap = box.merged ? Math.round : (x) => x;
    const [start, end] = [box.from, box.to].map((time) => snap(clamp(this.x(time), this.left, this.width)));
    const width = box.marked
      ? Math.max(end - start, MARKED_WIDTH)
      : end - start - (end - start > 4 && !box.merged ? 1 : 0);
    const [left, top] = [Math.min(start, this.width - width), rowTop + box.top];
    // A long task that runs alone in a thin lane is often the whole story.
    const height = !box.merged && width > 12 ? Math.max(box.height, 3) : box.height;
    this.pen.fillStyle = this.colours[box.colour];
    this.pen.fillRect(left, top, box.merged ? width : Math.max(width, leastWidth), height);
    if (box.text && box.height > 14 && width > 22) this.paintText(box, left, top, width);
  }

  paintText(box, left, top, width) {
    const { pen } = this;
    const fits = (text) => pen.measureText(text).width <= width - 10;
    let text = [box.text, box.name].find((text) => text && fits(text));
    if (text !== box.text && box.name && width > 70) {
      const letters = [...box.text];
      while (letters.length > 0 && !fits(`${letters.join("")}…`)) letters.pop();
      text = `${letters.join("")}…`;
    }
    if (!text) return;
    if (box.colour === "gap") {
      pen.fillStyle = this.colours.card;
      pen.fillRect(left + 2, top + 4, pen.measureText(text).width + 7, box.height - 8);
    }
    pen.fillStyle = this.colours[["gap", "ordinary"].includes(box.colour) ? "ink" : "card"];
    pen.fillText(text, left + 5, top + box.height / 2 + 0.5);
  }
}

CHARTS.timeline = (chart, data) => {
  const timeline = new Timeline(chart, data);
  return (width) => timeline.resize(width);
};

onClick("[data-zoom]", (link) => {
  const chart = document.getElementById(link.hash.slice(1)).querySelector("[data-chart]");
  chart.dispatchEvent(new CustomEvent("zoomto", { detail: link.dataset.zoom.split(",").map(Number) }));
});
