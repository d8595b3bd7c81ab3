// A stage's tasks: how their times are spread, and time against data.

/** In the order of the model's marks. */
const MARKS = ["ordinary", "running", "killed", "slow", "heavy", "failed"];
const MARK_NAMES = { running: "still running", killed: "killed", slow: "straggler", heavy: "skewed", failed: "failed" };
/** One task among thousands still has a bar this high. */
const LEAST_BAR = 4;

plotKind("histogram", (frame, { width, bins }, mostTicks) => {
  const totals = [];
  for (const [bin, , tasks] of bins) totals[bin] = (totals[bin] ?? 0) + tasks;
  const plot = frame(
    { ...exactAxis("duration", totals.length * width, mostTicks), name: "task time" },
    roundAxis("whole", largest(totals), 4),
  );
  const tops = [];
  for (const [bin, mark, tasks] of bins) {
    const [from, to] = [bin * width, (bin + 1) * width];
    const height = Math.max(plot.bottom - plot.y(tasks), LEAST_BAR);
    tops[bin] = (tops[bin] ?? plot.bottom) - height;
    plot.add("rect", {
      class: `mark ${MARKS[mark]}`,
      x: plot.x(from) + 0.5,
      y: tops[bin],
      width: plot.x(to) - plot.x(from) - 1,
      height,
      rx: 1.5,
    });
    plot.tip(plot.x((from + to) / 2), null, [
      counted(totals[bin], "task"),
      `${duration(from, width)} to ${duration(to, width)}`,
    ]);
  }
});

function markOutline(mark, x, y, radius) {
  const r = radius + 2;
  if (mark === "heavy") return `M${x} ${y - r}l${r} ${r}l${-r} ${r}l${-r} ${-r}z`;
  if (mark === "slow") return `M${x} ${y - r}l${r} ${1.7 * r}h${-2 * r}z`;
  if (mark === "failed") return `M${x - radius} ${y - radius}h${2 * radius}v${2 * radius}h${-2 * radius}z`;
  return `M${x - radius} ${y}a${radius} ${radius} 0 1 0 ${2 * radius} 0a${radius} ${radius} 0 1 0 ${-2 * radius} 0`;
}

plotKind("scatter", (frame, { name, unit, median, dots }, mostTicks) => {
  const most = largest(dots.map(([, amount]) => amount ?? 0));
  const known = roundAxis(unit === "count" ? "whole" : unit, most, mostTicks);
  // An attempt that failed or is still running has reported no amount, and gets a column of its own.
  const hasUnknown = dots.some(([, amount]) => amount === null);
  const withUnknown = {
    ticks: [[null, "unknown"], ...known.ticks],
    share: (amount) => (amount === null ? 0.06 : 0.2 + 0.8 * known.share(amount)),
  };
  const plot = frame(
    { ...(hasUnknown ? withUnknown : known), name },
    roundAxis("duration", largest(dots.map(([ms]) => ms)), 4),
  );
  if (median !== null && dots.length > 1) plot.level(median, "median");
  // The marked tasks go on top.
  for (const [ms, amount, mark, tasks, partition, executor] of [...dots].sort((a, b) => a[2] - b[2])) {
    const [x, y, kind] = [plot.x(amount), plot.y(ms), MARKS[mark]];
    plot.add("path", { class: `mark dot ${kind}`, d: markOutline(kind, x, y, (mark ? 4.5 : 3.5) + Math.log10(tasks)) });
    plot.tip(x, y, [
      `Partition ${partition} on executor ${executor}`,
      `${duration(ms)}, ${name}: ${amount === null ? "unknown" : UNITS[unit].write(amount)}`,
      MARK_NAMES[kind],
      tasks > 1 && `and ${counted(tasks - 1, "task")} like it`,
    ]);
  }
  // The slowest comes first. Skew is about its partition, and a straggler about its executor.
  const [ms, amount, mark, , partition, executor] = dots[0];
  const label = { heavy: `partition ${partition}`, slow: `executor ${executor}` }[MARKS[mark]];
  const isRight = plot.x(amount) > (plot.left + plot.right) / 2;
  const place = {
    x: plot.x(amount) + (isRight ? -11 : 11),
    y: plot.y(ms) + 4,
    "text-anchor": isRight ? "end" : "start",
  };
  if (label) plot.add("text", { class: "label", ...place }, label);
});
