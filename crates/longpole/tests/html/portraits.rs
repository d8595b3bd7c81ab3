//! What aggregation keeps.

use longpole_analysis::{Options, portray};
use longpole_model::portrait::{Holder, Mark, Portrait};
use longpole_model::{Diagnosis, Executor, Run, Task, Totals};

use crate::suite::{diagnose, parse, repository, run};
use crate::support::Log;

fn portrait_of(run: Run) -> (Diagnosis, Portrait) {
    let diagnosis = diagnose(&run);
    let portrait = portray(run, &diagnosis, &Options::default());
    (diagnosis, portrait)
}

#[test]
fn the_path_covers_the_run_and_agrees_with_where_the_time_went() {
    for name in std::fs::read_dir(repository("fixtures/suite")).unwrap().map(|entry| entry.unwrap().file_name()) {
        let Some(name) = name.to_str().filter(|name| name.contains("-slow-")) else { continue };
        let (Diagnosis { time, overview, .. }, Portrait { path, .. }) = portrait_of(run(name));
        assert!(path.windows(2).all(|pair| pair[0].to == pair[1].from), "{name}");
        assert_eq!((path[0].from, path[path.len() - 1].to), (0, overview.duration_ms), "{name}");
        let sum =
            |is: fn(&Holder) -> bool| path.iter().filter(|it| is(&it.holder)).map(|it| it.to - it.from).sum::<u64>();
        let sums =
            [sum(|it| *it == Holder::StartUp), sum(|it| *it == Holder::Idle), sum(|it| matches!(it, Holder::Stage(_)))];
        assert_eq!(sums, [time.startup_ms, time.idle_ms, time.stages_ms], "{name}");
    }
}

#[test]
fn skew_and_stragglers_get_different_marks() {
    for (name, mark) in [("join-skew-no-aqe-slow", Mark::Heavy), ("straggler-stalled-task-slow", Mark::Slow)] {
        let (_, portrait) = portrait_of(run(name));
        let stage = &portrait.stages[portrait.places[0].stage.unwrap()];
        assert_eq!(stage.tasks.as_ref().unwrap().dots[0].mark, mark, "{name}");
    }
}

/// 100,000 tasks of about a second on 200 executors. Partition 777 is heavy and partition 54,321 is slow.
fn wide_run() -> Run {
    let mut run = parse(Log::new().job(0, 100, &[1000]).end(400_000).text());
    let (executor, model) = (run.executors[0].clone(), run.stages[0].tasks[0]);
    run.executors = (0..200).map(|id: u32| Executor { id: id.to_string().into(), ..executor.clone() }).collect();
    let mut free = vec![model.launched; 800];
    let task = |id: u32| {
        let (duration_ms, input_rows) = match id {
            777 => (40_000, 50_000),
            54_321 => (30_000, 1000),
            _ => (800 + id * 7919 % 401, u64::from(900 + id * 31 % 199)),
        };
        let slot = id as usize % free.len();
        let launched = free[slot];
        free[slot] += i64::from(duration_ms);
        let executor = slot as u32 / 4;
        Task { id, partition: id, executor, launched, duration_ms, run_ms: duration_ms, input_rows, ..model }
    };
    let stage = &mut run.stages[0];
    stage.tasks = (0..100_000).map(task).collect();
    stage.tasks.sort_by_key(|task| task.launched);
    (stage.planned_tasks, stage.totals) = (100_000, Totals::of(&stage.tasks));
    stage.ended = stage.tasks.iter().map(Task::finished).max().unwrap();
    run.jobs[0].ended = stage.ended;
    run
}

#[test]
fn outliers_survive_among_a_hundred_thousand_tasks() {
    let (diagnosis, portrait) = portrait_of(wide_run());
    let expected = [(777, Mark::Heavy, 1), (54_321, Mark::Slow, 1)];
    let tasks = portrait.stages[0].tasks.as_ref().unwrap();
    let dots = tasks.dots.iter().filter(|dot| dot.mark != Mark::Ordinary);
    assert_eq!(Vec::from_iter(dots.map(|dot| (dot.partition, dot.mark, dot.tasks))), expected);
    assert_eq!(tasks.dots.iter().map(|dot| dot.tasks).sum::<u64>(), 100_000);
    assert_eq!(tasks.histogram.iter().map(|&(_, _, tasks)| tasks).sum::<u64>(), 100_000);

    let bars = || portrait.executors.iter().flat_map(|executor| &executor.lanes).flatten();
    let marked = bars().filter(|bar| bar.mark != Mark::Ordinary);
    assert_eq!(Vec::from_iter(marked.map(|bar| (bar.partition, bar.mark, bar.tasks.into()))), expected);
    let drawn = portrait.executors.iter().filter(|executor| !executor.lanes.is_empty());
    assert_eq!(bars().map(|bar| u64::from(bar.tasks)).sum::<u64>(), drawn.map(|it| it.totals.tasks).sum::<u64>());
    assert!(bars().any(|bar| bar.tasks > 1));

    let sharing = longpole_report::html::Sharing::Internal;
    assert!(longpole_report::html::diagnose(&[diagnosis], &[Some(portrait)], &[], sharing).len() < 3_000_000);
}

#[test]
fn thousands_of_stages_keep_the_long_one_and_the_path_its_sum() {
    let short = (0..3000).fold(Log::new(), |log, id| log.job(id, 100 + u64::from(id) * 20, &[10]));
    let (diagnosis, portrait) = portrait_of(parse(short.job(3000, 60_200, &[900]).end(61_200).text()));
    assert_eq!((portrait.stages.len(), portrait.stages[0].name.id), (1000, 3000));
    assert!(portrait.path.len() < 2500 && !portrait.other_stages.is_empty());
    let stages_ms = portrait.path.iter().map(|segment| match segment.holder {
        Holder::Stage(_) => segment.to - segment.from,
        Holder::Mixed { stages_ms } => stages_ms,
        _ => 0,
    });
    assert_eq!(stages_ms.sum::<u64>(), diagnosis.time.stages_ms);
}
