// One quantity against another, as a line, an area or stems.

function sizeAxis(points) {
  const [least, most] = [points[0].x, points.at(-1).x].map(Math.log2);
  const share = (value) => (most > least ? 0.04 + (0.92 * (Math.log2(value) - least)) / (most - least) : 0.5);
  return { ticks: points.map(({ x }) => [x, String(x)]), share };
}

plotKind("series", (frame, { style, x, y, x_end, y_end, x_name, points, level }, mostTicks) => {
  const highest = largest([y_end, level?.[0] ?? 0, ...points.map((point) => point.range?.[1] ?? point.y)]);
  const xAxis = x === "size" ? sizeAxis(points) : exactAxis(x, largest([x_end, points.at(-1).x]), mostTicks);
  const plot = frame({ ...xAxis, name: x_name }, roundAxis(y, highest, 4));
  const trace = (along, height) => along.map((point) => `${plot.x(point.x)},${plot.y(height(point))}`).join(" ");
  const band = (low, high) =>
    plot.add("polygon", { class: "band", points: `${trace(points, high)} ${trace([...points].reverse(), low)}` });

  if (style === "area")
    band(
      () => 0,
      (point) => point.y,
    );
  if (points[0].range)
    band(
      (point) => point.range[0],
      (point) => point.range[1],
    );
  if (style !== "stems") plot.add("polyline", { class: "line", points: trace(points, (point) => point.y) });
  if (level) plot.level(...level);
  let lastLabel = -Infinity;
  for (const point of points) {
    const [cx, cy] = [plot.x(point.x), plot.y(point.y)];
    if (style === "stems") plot.add("line", { class: "stem", x1: cx, x2: cx, y1: cy, y2: plot.bottom });
    if (style !== "area") plot.add("circle", { class: "mark dot accent", cx, cy, r: points.length > 40 ? 2.5 : 3.5 });
    if (point.label) {
      plot.add("circle", { class: "ring", cx, cy, r: 6 });
      // A label goes higher if it would meet the last one.
      plot.text(cx, cy - (cx - lastLabel < 56 ? 24 : 11), point.label, "label");
      lastLabel = cx;
    }
    plot.tip(cx, null, point.tip);
  }
});
