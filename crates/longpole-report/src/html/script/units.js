// Numbers for axes and tooltips, and the round values at which an axis has its ticks.

const trimmed = (value, digits = 3) =>
  Number(value.toPrecision(digits)).toLocaleString("en-US", { maximumFractionDigits: 6 });
const counted = (number, noun) => `${number.toLocaleString("en-US")} ${noun}${number === 1 ? "" : "s"}`;

/** With enough digits to tell apart times that are `step` apart. */
function duration(ms, step = ms < 60_000 ? 100 : 1000) {
  if (ms < 1000) return ms === 0 ? "0" : `${Math.round(ms)} ms`;
  const digits = step < 10 ? 3 : step < 100 ? 2 : step < 1000 ? 1 : 0;
  const seconds = Number((ms / 1000).toFixed(digits));
  const parts = [
    [Math.floor(seconds / 3600), "h"],
    [Math.floor(seconds / 60) % 60, "min"],
    [Number((seconds % 60).toFixed(digits)), "s"],
  ];
  return parts
    .filter(([amount]) => amount > 0)
    .map((part) => part.join(" "))
    .join(" ");
}

function scaled(value, base, names) {
  const power = value < 1 ? 0 : Math.min(Math.floor(Math.log(value) / Math.log(base) + 1e-9), names.length - 1);
  return value === 0 ? "0" : trimmed(value / base ** power) + names[power];
}

function decimalStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= least * 0.999);
}

function timeStep(least) {
  const seconds = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800].find((step) => step * 1000 >= least);
  if (least <= 500) return decimalStep(Math.max(least, 1));
  return seconds ? seconds * 1000 : decimalStep(Math.max(least / 3.6e6, 1)) * 3.6e6;
}

const UNITS = {
  duration: { write: duration, step: timeStep },
  bytes: {
    write: (value) => scaled(value, 1024, [" B", " KiB", " MiB", " GiB", " TiB", " PiB"]),
    step: (least) => 2 ** Math.max(Math.ceil(Math.log2(least)), 0),
  },
  count: { write: (value) => scaled(value, 1000, ["", "k", "M", "B", "T"]), step: decimalStep },
  whole: { write: (value) => UNITS.count.write(value), step: (least) => decimalStep(Math.max(least, 1)) },
  percent: { write: (value) => `${trimmed(value * 100)}%`, step: decimalStep },
};

/** At most about `most` round values between `from` and `to`, each with its label. */
function ticks(unit, from, to, most) {
  const step = UNITS[unit].step((to - from) / most);
  const first = Math.ceil(from / step);
  const values = Array.from({ length: Math.floor(to / step + 1e-9) - first + 1 }, (_, at) => (first + at) * step);
  return values.map((value) => [value, UNITS[unit].write(value, step)]);
}
