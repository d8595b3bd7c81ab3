// The stretch of time that a chart shows, and the pointer, keys and buttons that change it.

const NARROWEST_MS = 10;
const DRAG_PIXELS = 5;
const ZOOM_KEYS = {
  "+": "in",
  "=": "in",
  "-": "out",
  ArrowLeft: "earlier",
  ArrowRight: "later",
  0: "reset",
  Escape: "reset",
};

class Zoom {
  /** `onChange` draws again. */
  constructor(whole, onChange) {
    Object.assign(this, { whole, onChange, from: 0, to: whole });
  }

  get span() {
    return this.to - this.from;
  }

  show(from, to) {
    const span = clamp(to - from, Math.min(NARROWEST_MS, this.whole), this.whole);
    this.from = clamp((from + to - span) / 2, 0, this.whole - span);
    this.to = this.from + span;
    this.onChange();
  }

  scale(factor, around = (this.from + this.to) / 2) {
    this.show(around - (around - this.from) * factor, around + (this.to - around) * factor);
  }

  move(share) {
    this.show(this.from + share * this.span, this.to + share * this.span);
  }

  act(action) {
    if (action === "in" || action === "out") this.scale(action === "in" ? 0.5 : 2);
    else if (action === "reset") this.show(0, this.whole);
    else this.move(action === "earlier" ? -0.25 : 0.25);
  }

  /** `timeAt` turns a distance from the chart's left edge into a time. `onPick` gets the place of a click. */
  listen(chart, buttons, timeAt, onPick) {
    const offset = (event) => event.clientX - chart.getBoundingClientRect().left;
    buttons.forEach((button) => button.addEventListener("click", () => this.act(button.dataset.action)));
    chart.addEventListener("keydown", (event) => {
      if (!ZOOM_KEYS[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      this.act(ZOOM_KEYS[event.key]);
    });
    // A plain turn of the wheel is left to scroll the page. A pinch arrives as a wheel with the control key.
    chart.addEventListener(
      "wheel",
      (event) => {
        if (event.ctrlKey || event.metaKey)
          this.scale(Math.exp(clamp(event.deltaY / 100, -0.5, 0.5)), timeAt(offset(event)));
        else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) this.move(event.deltaX / chart.clientWidth);
        else return;
        event.preventDefault();
      },
      { passive: false },
    );

    const selection = element("div", { class: "selection" });
    let start = null;
    const dragged = (event) => [start, clamp(offset(event), 0, chart.clientWidth)].sort((a, b) => a - b);
    const stop = () => {
      start = null;
      selection.remove();
    };
    chart.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      start = offset(event);
      chart.setPointerCapture(event.pointerId);
    });
    chart.addEventListener("pointermove", (event) => {
      if (start === null) return;
      const [left, right] = dragged(event);
      Object.assign(selection.style, { left: `${left}px`, width: `${right - left}px` });
      chart.append(selection);
    });
    chart.addEventListener("pointerup", (event) => {
      if (start === null) return;
      const [left, right] = dragged(event);
      stop();
      if (right - left > DRAG_PIXELS) this.show(timeAt(left), timeAt(right));
      // A tap has no hover before it, so it only shows the tooltip.
      else if (event.pointerType === "mouse") onPick(left, event.clientY - chart.getBoundingClientRect().top);
    });
    chart.addEventListener("pointercancel", stop);
  }
}
