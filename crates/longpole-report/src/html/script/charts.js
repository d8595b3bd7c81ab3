// Draws each chart when it first has a width, and again when its width changes.

/** By kind: a function that takes the chart's element and data, and returns a function that draws at a width. */
const CHARTS = {};
const startedCharts = new Map();

function started(chart) {
  if (!startedCharts.has(chart)) {
    const data = JSON.parse(chart.querySelector("script").textContent);
    startedCharts.set(chart, { draw: CHARTS[chart.dataset.chart](chart, data), width: 0 });
  }
  return startedCharts.get(chart);
}

function drawChart(chart) {
  const width = chart.clientWidth;
  if (width === 0 || started(chart).width === width) return;
  started(chart).width = width;
  started(chart).draw(width);
}

function watchCharts() {
  // Drawing can change a chart's height, which an observer must not see happen in its own turn.
  const observer = new ResizeObserver((changes) =>
    requestAnimationFrame(() => changes.forEach(({ target }) => drawChart(target))),
  );
  document.querySelectorAll("[data-chart]").forEach((chart) => observer.observe(chart));
}
