// Lays a run out as rows of boxes. A box has a span of time, a top and a height in its row, a colour and a tooltip.

const MOST_STAGE_LANES = 10;
/** The executors share about this many pixels. */
const EXECUTORS_HEIGHT = 420;
const GAP_NOTES = {
  "start-up": "Before the first task could run",
  driver: "Waiting for the driver",
  idle: "Waiting for a command or a trigger",
  unknown: "The driver, or stages whose events are missing",
};

const during = (from, to) => `${duration(to - from)}, from ${duration(from)}`;

function timelineRows(data) {
  const stages = data.stages.map(([from, to, name, label, colour, tasks, link]) => ({
    from,
    to,
    name,
    label,
    colour,
    tasks,
    link,
  }));
  const byName = new Map(stages.map((stage) => [stage.name, stage]));
  const slots = data.executors.reduce((sum, executor) => sum + executor.lanes.length, 0);
  const laneHeight = clamp(EXECUTORS_HEIGHT / slots, 0.25, 18);
  return [
    pathRow(data.path, byName),
    stageRow(stages, data.otherStages),
    loadRow(data.load),
    ...data.executors.map((executor) => executorRow(executor, laneHeight, byName)),
  ];
}

function pathRow(path, byName) {
  const height = 22;
  const boxes = path.map(([from, to, name, stagesPercent]) => {
    const stage = byName.get(name);
    if (name in GAP_NOTES)
      return { from, to, top: 0, height, colour: "gap", text: name, tip: () => [GAP_NOTES[name], during(from, to)] };
    if (name === "") {
      const filled = (height * stagesPercent) / 100;
      const tip = () => ["Short stages and gaps", `${stagesPercent}% in stages`, during(from, to)];
      return { from, to, top: height - filled, height: filled, colour: "accent", merged: true, tip };
    }
    const tip = () => [`Stage ${name}`, stage?.label, `On the critical path for ${during(from, to)}`];
    return { from, to, top: 0, height, colour: "accent", text: `Stage ${name}`, link: stage?.link, tip };
  });
  return { name: "Critical path", short: "Path", height, after: 10, boxes };
}

function stageRow(stages, others) {
  const ends = [];
  const placed = [...stages]
    .sort((a, b) => a.from - b.from)
    .map((stage) => {
      let lane = ends.findIndex((end) => end <= stage.from);
      if (lane < 0) lane = ends.length < MOST_STAGE_LANES ? ends.length : ends.indexOf(Math.min(...ends));
      ends[lane] = Math.max(stage.to, ends[lane] ?? 0);
      return { stage, lane };
    });
  const pitch = ends.length > 5 ? 11 : 20;
  const boxes = placed.map(({ stage, lane }) => ({
    ...stage,
    top: lane * pitch,
    height: pitch - 2,
    colour: stage.colour === "path" ? "accent" : stage.colour,
    text: `${stage.name} · ${stage.label}`,
    tip: () => [
      `Stage ${stage.name}`,
      stage.label,
      `${counted(stage.tasks, "task")} in ${during(stage.from, stage.to)}`,
    ],
  }));
  const top = ends.length * pitch;
  const rest = others.map(([from, to]) => ({
    from,
    to,
    top,
    height: 6,
    colour: "plain",
    tip: () => ["Shorter stages", during(from, to)],
  }));
  return { name: "Stages", height: top + (rest.length ? 6 : -2), after: 10, boxes: [...rest, ...boxes] };
}

/** The counts come in tenths. */
function loadRow({ slice, slots, running }) {
  const [height, most] = [44, largest(slots) || 1];
  const box = (colour) => (tenths, at) => ({
    from: at * slice,
    to: (at + 1) * slice,
    top: height - (height * tenths) / most,
    height: (height * tenths) / most,
    colour,
    merged: true,
    tip: () => [`${running[at] / 10} of ${slots[at] / 10} slots in use`, `at ${duration(at * slice)}`],
  });
  const boxes = [...slots.map(box("grid")), ...running.map(box("ordinary"))];
  return { name: "Slots in use", short: "Slots", note: `of ${Math.round(most / 10)}`, height, after: 12, boxes };
}

function executorRow({ id, host, from, to, death, lanes }, laneHeight, byName) {
  const height = Math.max(lanes.length * laneHeight, 7);
  const pitch = height / lanes.length;
  const where = `Executor ${id} on ${host}`;
  const tasks = lanes.flatMap((lane, at) => lane.map((bar) => taskBox(bar, at * pitch, pitch, where, byName)));
  const life = {
    from,
    to,
    top: 0,
    height,
    colour: "grid",
    merged: true,
    tip: () => [where, `Held for ${during(from, to)}`],
  };
  const end =
    death === null
      ? []
      : [
          {
            from: to,
            to,
            top: -1,
            height: height + 2,
            colour: "ink",
            marked: true,
            tip: () => [where, `Lost at ${duration(to)}`, death],
          },
        ];
  // The marked tasks go on top.
  const boxes = [life, ...tasks.filter((box) => !box.marked), ...tasks.filter((box) => box.marked), ...end];
  const weight = largest(boxes.filter((box) => box.marked).map((box) => box.to - box.from + 1));
  return {
    name: id === "driver" ? "Driver" : `Executor ${id}`,
    short: id,
    quiet: true,
    weight,
    height,
    after: height < 12 ? 1 : 4,
    boxes,
  };
}

/** `detail` is the partition of a single task, or the time of the longest of several. */
function taskBox([from, ms, stage, mark, detail, tasks = 1, busyPercent = 100], top, pitch, where, byName) {
  const kind = MARKS[mark];
  const height = pitch > 4 ? pitch - 1 : Math.max(pitch, mark ? 3 : 0);
  const tip = () => [
    tasks > 1
      ? `${counted(tasks, "task")}, the longest ${duration(detail)} in stage ${stage}`
      : `Partition ${detail} of stage ${stage}`,
    during(from, from + ms),
    MARK_NAMES[kind],
    where,
  ];
  const [marked, merged, link] = [mark > 0, tasks > 1, byName.get(stage)?.link];
  return {
    from,
    to: from + ms,
    top,
    height,
    colour: kind,
    opacity: Math.max(busyPercent, 25) / 100,
    marked,
    merged,
    link,
    tip,
  };
}
