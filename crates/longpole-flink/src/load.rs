//! Rates and shares of time, from counters. Flink's own gauges and meters are wrong for the first minute.

use longpole_model::dataflow::Basis;
use longpole_model::stats::{median, share};

use crate::Job;
use crate::job::{Counters, MIN_AGE_MS, MIN_SPAN_MS, Sample, Subtask};

/// A backpressured subtask waits for one 32 KiB buffer at a time, and its current wait counts as busy time. With
/// fewer bytes than this in a span, that one wait is too large a part of it.
const FINE_GRAINED_BYTES: f64 = 50.0 * 32_768.0;

pub(crate) struct Load {
    pub basis: Basis,
    pub span_ms: f64,
    /// By vertex. Empty for one that has finished while the job runs on, or that has no counters.
    pub vertices: Vec<VertexLoad>,
}

#[derive(Default)]
pub(crate) struct VertexLoad {
    pub subtasks: Vec<SubtaskLoad>,
    /// Records written for each one read, over the whole attempt, since windows emit in bursts.
    pub selectivity: f64,
}

/// Rates are for each second, and times are shares.
#[derive(Clone, Copy, Default)]
pub(crate) struct SubtaskLoad {
    pub busy: Option<f64>,
    /// Since the attempt started.
    pub mean_busy: Option<f64>,
    pub backpressured: f64,
    pub read: Option<f64>,
    pub written: f64,
    pub lag: Option<f64>,
    pub lag_growth: Option<f64>,
}

impl VertexLoad {
    pub fn busiest(&self) -> Option<f64> {
        self.subtasks.iter().filter_map(|subtask| subtask.busy).reduce(f64::max)
    }

    /// How many subtasks' worth of time is spent busy.
    pub fn work(&self) -> Option<f64> {
        self.total(|subtask| subtask.busy)
    }

    pub fn backpressured(&self) -> f64 {
        self.subtasks.iter().map(|subtask| subtask.backpressured).fold(0.0, f64::max)
    }

    pub fn read(&self) -> Option<f64> {
        self.total(|subtask| subtask.read)
    }

    pub fn written(&self) -> f64 {
        self.subtasks.iter().map(|subtask| subtask.written).sum()
    }

    pub fn lag(&self) -> Option<f64> {
        self.total(|subtask| subtask.lag)
    }

    pub fn lag_growth(&self) -> Option<f64> {
        self.total(|subtask| subtask.lag_growth)
    }

    pub fn busy_ms_per_record(&self) -> Option<f64> {
        Some(1000.0 * self.work()? / self.read().filter(|&read| read > 0.0)?)
    }

    /// Over the subtasks that report it: one without a partition reports no lag.
    fn total(&self, amount: impl Fn(&SubtaskLoad) -> Option<f64>) -> Option<f64> {
        self.subtasks.iter().filter_map(amount).reduce(|sum, amount| sum + amount)
    }
}

/// Why a job has no load to judge.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Unmeasured {
    Young { age_ms: u64 },
    NotRunning,
    NoMetrics,
}

impl Load {
    pub fn of(job: &Job) -> Result<Self, Unmeasured> {
        let latest = &job.latest;
        let counts = |subtask: &&Subtask| subtask.running || latest.has_ended() || latest.batch;
        let age_ms = match median(latest.subtasks().filter(counts).map(|subtask| subtask.duration_ms as f64)) {
            _ if latest.batch || latest.duration_ms < MIN_AGE_MS => latest.duration_ms,
            Some(age_ms) => age_ms as u64,
            None => return Err(Unmeasured::NotRunning),
        };
        if age_ms < MIN_AGE_MS {
            return Err(Unmeasured::Young { age_ms });
        }
        let earlier = job.earlier.as_ref().filter(|_| !latest.batch);
        let earlier = earlier.and_then(|earlier| Some((earlier, span_ms(earlier, latest)?)));
        let vertex = |at: usize| {
            let subtasks = &latest.vertices[at].subtasks;
            let before = |index: usize| earlier.map(|(it, span_ms)| (&it.vertices[at].subtasks[index], span_ms));
            // A batch's subtasks start and end at different times, so each is held against the longest.
            let longest_ms = subtasks.iter().map(|it| it.duration_ms as f64).fold(0.0, f64::max);
            let whole_ms = latest.batch.then_some(longest_ms);
            let load = |(index, now): (usize, &Subtask)| match counts(&now) {
                true => subtask(now, before(index), whole_ms),
                false => Some(SubtaskLoad { busy: Some(0.0), read: Some(0.0), ..SubtaskLoad::default() }),
            };
            let loads = subtasks.iter().enumerate().map(load).collect::<Option<Vec<_>>>();
            let total = |amount: fn(Counters) -> f64| subtasks.iter().filter_map(|it| it.counters).map(amount).sum();
            VertexLoad {
                subtasks: loads.filter(|_| subtasks.iter().any(|it| counts(&it))).unwrap_or_default(),
                selectivity: share(total(|it| it.written), total(|it| it.read.unwrap_or(0.0))),
            }
        };
        let vertices: Vec<_> = (0..latest.vertices.len()).map(vertex).collect();
        if vertices.iter().all(|vertex| vertex.subtasks.is_empty()) {
            return Err(Unmeasured::NoMetrics);
        }
        Ok(match earlier {
            Some((_, span_ms)) => Self { basis: Basis::Samples, span_ms, vertices },
            None => Self { basis: Basis::Totals, span_ms: age_ms as f64, vertices },
        })
    }
}

/// The time between two samples, by the subtasks' own clocks where any has one.
fn span_ms(earlier: &Sample, latest: &Sample) -> Option<f64> {
    let pairs =
        || latest.subtasks().zip(earlier.subtasks()).filter(|(now, then)| now.running && now.attempt == then.attempt);
    let counted = || pairs().filter_map(|(now, then)| now.counters.zip(then.counters));
    let by_counters = median(counted().filter_map(|(now, then)| Some(now.elapsed_ms()? - then.elapsed_ms()?)));
    let by_clock = || counted().any(|(now, then)| now != then).then(|| (latest.now_ms() - earlier.now_ms()) as f64);
    by_counters.or_else(by_clock).filter(|&span_ms| span_ms >= MIN_SPAN_MS)
}

fn subtask(now: &Subtask, earlier: Option<(&Subtask, f64)>, whole_ms: Option<f64>) -> Option<SubtaskLoad> {
    let counters = now.counters?;
    let age_ms = counters.elapsed_ms().unwrap_or(now.duration_ms as f64);
    // A restart resets the counters.
    let since = earlier.filter(|(then, _)| then.attempt == now.attempt).and_then(|(then, span_ms)| {
        let before = then.counters.filter(|before| before.written <= counters.written)?;
        let span_ms = counters.elapsed_ms().zip(before.elapsed_ms()).map_or(span_ms, |(now, then)| now - then);
        (span_ms >= MIN_SPAN_MS).then_some((before, then.lag, span_ms))
    });
    let zero = Counters { read: Some(0.0), busy_ms: Some(0.0), ..Counters::default() };
    let (before, lag_before, span_ms) = since.unwrap_or((zero, None, whole_ms.unwrap_or(age_ms)));
    if span_ms < whole_ms.map_or(MIN_SPAN_MS, |_| 1.0) {
        return None;
    }
    let rate = |now: f64, then: f64| 1000.0 * (now - then) / span_ms;
    let part = |now: f64, then: f64| ((now - then) / span_ms).clamp(0.0, 1.0);
    let read = counters.read.zip(before.read).map(|(now, then)| rate(now, then).max(0.0));
    let backpressured = part(counters.backpressured_ms, before.backpressured_ms);
    let measured = counters.busy_ms.zip(before.busy_ms).map(|(now, then)| part(now, then));
    let is_coarse = backpressured > 0.1 && counters.written_bytes - before.written_bytes < FINE_GRAINED_BYTES;
    let usual_ms = counters.busy_ms.zip(counters.read).map(|(busy_ms, records)| share(busy_ms, records));
    let busy = match (measured, read, usual_ms) {
        // With nothing to read, what looks busy is idle time that Flink has yet to book.
        (Some(busy), Some(0.0), _) if busy < 0.9 => Some(0.0),
        (Some(_), Some(read), Some(usual_ms)) if is_coarse => Some((usual_ms * read / 1000.0).min(1.0 - backpressured)),
        _ => measured,
    };
    Some(SubtaskLoad {
        busy,
        mean_busy: counters.busy_ms.map(|busy_ms| share((busy_ms - MIN_SPAN_MS).max(0.0), age_ms)),
        backpressured,
        read,
        written: rate(counters.written, before.written),
        lag: now.lag,
        lag_growth: now.lag.zip(lag_before).map(|(now, then)| rate(now, then)),
    })
}
