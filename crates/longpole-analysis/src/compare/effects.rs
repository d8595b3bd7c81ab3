//! Splits the change in one stage's time among its causes.
//!
//! Wall time is a product: data × task time for each row ÷ busy slots × a stretch for slots left empty. The logarithm of
//! its ratio is therefore a sum, and the logarithmic mean of the two times turns each term into milliseconds (the LMDI
//! method). Nothing is left over, no cause gains by going first, and swapping the sides flips only the signs.

use longpole_model::comparison::Cause;

use super::work::Amount::{self, *};
use super::work::Work;

/// The same data must be in this many times more or fewer tasks for their count to be blamed.
const LEAST_RECUT: f64 = 4.0;

pub type Effects = Vec<(Cause, f64)>;

/// What is known about a stage's change from outside it.
#[derive(Clone, Copy)]
pub struct Circumstances {
    /// The log ratio of how often it ran.
    pub repeats: f64,
    /// The log ratio of its own data in each execution.
    pub data: f64,
    /// The log ratio of the input behind it, or `None` to take its own data's.
    pub input: Option<f64>,
    /// The cause of a change in rows that the input does not account for.
    pub other_rows: Cause,
    /// The cause of a change in task time that nothing else accounts for.
    pub rest: Cause,
}

/// Zero where either side has none.
pub fn log_ratio(before: f64, after: f64) -> f64 {
    if before > 0.0 && after > 0.0 { (after / before).ln() } else { 0.0 }
}

/// The log ratio of the rows read, or of the bytes where rows are not counted.
pub fn data_ratio(before: &Work, after: &Work) -> f64 {
    let unit = if before[Rows] > 0.0 && after[Rows] > 0.0 { Rows } else { Bytes };
    log_ratio(before[unit], after[unit])
}

/// In milliseconds, which add up to the change in wall time.
pub fn split(before: &Work, after: &Work, known: Circumstances) -> Effects {
    if [before, after].iter().any(|work| work[PackedMs] <= 0.0 || work.task_ms() <= 0.0) {
        let queued_ms = after[QueuedMs] - before[QueuedMs];
        return vec![
            (Cause::ExecutorWait, queued_ms),
            (Cause::Scheduling, after.wall_ms() - before.wall_ms() - queued_ms),
        ];
    }
    // More data explains no more than the task time that was in fact added: a small stage is mostly fixed cost.
    let task_time = log_ratio(before.task_ms(), after.task_ms());
    let repeats = at_most(known.repeats, task_time);
    let is_recut = (log_ratio(before[Tasks], after[Tasks]) - known.repeats - known.input.unwrap_or(known.data)).abs()
        >= LEAST_RECUT.ln();
    let per_row_ms = |work: &Work| work.task_ms() - if is_recut { work[TaskStartMs] + work[OverheadMs] } else { 0.0 };
    let rows =
        at_most(at_most(known.data, task_time - repeats), log_ratio(per_row_ms(before), per_row_ms(after)) - repeats);
    let growth = known.input.map_or(rows, |input| at_most(rows, input));

    let busy_slots = |work: &Work| work.task_ms() / work[PackedMs];
    let slots = slots_effect(before, after);
    let parallelism = -log_ratio(busy_slots(before), busy_slots(after)) - slots;
    // More data brings more tasks, which fill slots that were empty.
    let absorbed = at_most(parallelism, -growth);

    let mut effects = vec![
        (Cause::Stages, repeats),
        (Cause::DataGrowth, growth + absorbed),
        (known.other_rows, rows - growth),
        (Cause::Slots, slots),
        (Cause::Parallelism, parallelism - absorbed),
    ];
    effects.extend(task_time_effects(before, after, (repeats + rows).exp(), is_recut, known.rest));
    effects.extend(empty_slot_effects(before, after));
    let ms = log_mean(before.wall_ms(), after.wall_ms());
    effects.into_iter().map(|(cause, term)| (cause, term * ms)).collect()
}

/// Slots count only as far as there are tasks to fill them.
fn slots_effect(before: &Work, after: &Work) -> f64 {
    let tasks = (before[Tasks] / before[Attempts]).max(after[Tasks] / after[Attempts]);
    let usable = |work: &Work| (work[SlotMs] / work.wall_ms()).min(tasks);
    -log_ratio(usable(before), usable(after))
}

/// The change in task time once the later side's is divided by `volume`.
fn task_time_effects(before: &Work, after: &Work, volume: f64, is_recut: bool, rest: Cause) -> [(Cause, f64); 10] {
    let mean_ms = log_mean(before.task_ms(), after.task_ms() / volume);
    let term = |amount: Amount| (after[amount] / volume - before[amount]) / mean_ms;
    let starts = if is_recut { at_most(term(TaskStartMs), term(ComputeMs) + term(WaitingMs)) } else { 0.0 };
    let own_work = term(ComputeMs) + term(WaitingMs) - starts;
    let spill = at_most(term(SpillMs), own_work);
    let has_cpu_timer = before[UntimedMs] == 0.0 && after[UntimedMs] == 0.0;
    // A new plan, or other files, change what tasks wait for as well as what they compute.
    let waiting = if has_cpu_timer && !matches!(rest, Cause::Plan | Cause::Files) {
        at_most(term(WaitingMs), own_work - spill)
    } else {
        0.0
    };
    [
        (Cause::Gc, term(GcMs)),
        (Cause::FetchWait, term(FetchWaitMs)),
        (if is_recut { Cause::TaskCount } else { Cause::Scheduling }, term(OverheadMs)),
        (Cause::TaskCount, starts),
        (Cause::CacheMisses, term(CacheMissMs)),
        (Cause::Stragglers, term(SlowTaskMs)),
        (Cause::Retries, term(LostMs)),
        (Cause::Spill, spill),
        (Cause::Waiting, waiting),
        (rest, own_work - spill - waiting),
    ]
}

fn empty_slot_effects(before: &Work, after: &Work) -> [(Cause, f64); 4] {
    let mean_stretch = log_mean(before.wall_ms() / before[PackedMs], after.wall_ms() / after[PackedMs]);
    let term = |amount: Amount| (after[amount] / after[PackedMs] - before[amount] / before[PackedMs]) / mean_stretch;
    [
        (Cause::Skew, term(SkewMs)),
        (Cause::Stragglers, term(StragglerMs)),
        (Cause::ExecutorWait, term(QueuedMs)),
        (Cause::Scheduling, term(UnfilledMs)),
    ]
}

/// As much of `value` as lies between zero and `limit`, which may be negative.
fn at_most(value: f64, limit: f64) -> f64 {
    value.max(limit.min(0.0)).min(limit.max(0.0))
}

fn log_mean(a: f64, b: f64) -> f64 {
    let ratio = log_ratio(a, b);
    if ratio.abs() < 1e-9 { a } else { (b - a) / ratio }
}
