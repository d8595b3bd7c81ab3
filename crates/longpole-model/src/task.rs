//! One attempt at one partition.

use serde::{Deserialize, Serialize};

use crate::{Text, Timestamp};

/// A task attempt. A run holds one for every task, so its size decides the program's memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Task {
    pub launched: Timestamp,
    pub id: u32,
    /// The `Partition ID`, or the index in the stage before Spark 3.3.
    pub partition: u32,
    /// An index into [`crate::Run::executors`].
    pub executor: u32,
    /// From launch to finish as the driver saw it; for a running task, the time so far.
    pub duration_ms: u32,
    pub speculative: bool,
    /// False for a task that is running or died with its executor: the fields below are then zero, or as of a heartbeat.
    pub measured: bool,
    pub run_ms: u32,
    pub deserialize_ms: u32,
    /// Absent before Spark 2.1. Leaves out Python workers.
    pub cpu_ms: Option<f32>,
    /// JVM-wide, so tasks that run together count the same pause.
    pub gc_ms: u32,
    pub fetch_wait_ms: u32,
    pub shuffle_write_ms: f32,
    pub shuffle_blocks: u32,
    pub result_bytes: u32,
    pub input_bytes: u64,
    pub input_rows: u64,
    pub output_bytes: u64,
    pub output_rows: u64,
    pub shuffle_read_bytes: u64,
    pub shuffle_read_rows: u64,
    pub shuffle_write_bytes: u64,
    pub shuffle_write_rows: u64,
    pub disk_spill_bytes: u64,
    pub memory_spill_bytes: u64,
    pub peak_memory_bytes: u64,
}

impl Task {
    pub fn finished(&self) -> Timestamp {
        self.launched + i64::from(self.duration_ms)
    }

    pub fn bytes_read(&self) -> u64 {
        self.input_bytes + self.shuffle_read_bytes
    }

    pub fn rows_read(&self) -> u64 {
        self.input_rows + self.shuffle_read_rows
    }

    /// Splits the duration into parts that add up. Spark's timers overlap, so each gets at most what is left.
    pub fn time(&self) -> TaskTime {
        let duration = f64::from(self.duration_ms);
        if !self.measured {
            return TaskTime { unmeasured: duration, ..TaskTime::default() };
        }
        let mut left = f64::from(self.run_ms).min(duration);
        let overhead = duration - left;
        let mut take = |wanted: f64| {
            let taken = wanted.min(left);
            left -= taken;
            taken
        };
        let cpu = take(f64::from(self.cpu_ms.unwrap_or(0.0)));
        let fetch_wait = take(f64::from(self.fetch_wait_ms));
        let gc = take(f64::from(self.gc_ms));
        let shuffle_write = take(f64::from(self.shuffle_write_ms));
        let (waiting, unmeasured) = if self.cpu_ms.is_some() { (left, 0.0) } else { (0.0, left) };
        TaskTime { cpu, gc, fetch_wait, shuffle_write, overhead, waiting, unmeasured }
    }
}

/// Milliseconds of task time, by what they went on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TaskTime {
    pub cpu: f64,
    pub gc: f64,
    pub fetch_wait: f64,
    pub shuffle_write: f64,
    /// Scheduling, deserializing the task and returning its result.
    pub overhead: f64,
    /// Off the JVM's CPU for another reason: storage, a service, a Python worker.
    pub waiting: f64,
    /// Time for which the log has no timer.
    pub unmeasured: f64,
}

impl TaskTime {
    pub fn total(&self) -> f64 {
        self.cpu + self.gc + self.fetch_wait + self.shuffle_write + self.overhead + self.waiting + self.unmeasured
    }

    pub fn add(&mut self, other: &Self) {
        self.cpu += other.cpu;
        self.gc += other.gc;
        self.fetch_wait += other.fetch_wait;
        self.shuffle_write += other.shuffle_write;
        self.overhead += other.overhead;
        self.waiting += other.waiting;
        self.unmeasured += other.unmeasured;
    }
}

/// Sums over tasks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Totals {
    pub tasks: u64,
    pub time: TaskTime,
    pub run_ms: u64,
    pub shuffle_blocks: u64,
    pub result_bytes: u64,
    pub input_bytes: u64,
    pub input_rows: u64,
    pub output_bytes: u64,
    pub output_rows: u64,
    pub shuffle_read_bytes: u64,
    pub shuffle_read_rows: u64,
    pub shuffle_write_bytes: u64,
    pub shuffle_write_rows: u64,
    pub disk_spill_bytes: u64,
    pub memory_spill_bytes: u64,
}

impl Totals {
    pub fn of<'a>(tasks: impl IntoIterator<Item = &'a Task>) -> Self {
        let mut totals = Self::default();
        tasks.into_iter().for_each(|task| totals.add(task));
        totals
    }

    pub fn add(&mut self, task: &Task) {
        self.tasks += 1;
        self.time.add(&task.time());
        for (total, value) in [
            (&mut self.run_ms, u64::from(task.run_ms)),
            (&mut self.shuffle_blocks, u64::from(task.shuffle_blocks)),
            (&mut self.result_bytes, u64::from(task.result_bytes)),
            (&mut self.input_bytes, task.input_bytes),
            (&mut self.input_rows, task.input_rows),
            (&mut self.output_bytes, task.output_bytes),
            (&mut self.output_rows, task.output_rows),
            (&mut self.shuffle_read_bytes, task.shuffle_read_bytes),
            (&mut self.shuffle_read_rows, task.shuffle_read_rows),
            (&mut self.shuffle_write_bytes, task.shuffle_write_bytes),
            (&mut self.shuffle_write_rows, task.shuffle_write_rows),
            (&mut self.disk_spill_bytes, task.disk_spill_bytes),
            (&mut self.memory_spill_bytes, task.memory_spill_bytes),
        ] {
            *total = total.saturating_add(value);
        }
    }

    pub fn bytes_read(&self) -> u64 {
        self.input_bytes.saturating_add(self.shuffle_read_bytes)
    }

    pub fn rows_read(&self) -> u64 {
        self.input_rows.saturating_add(self.shuffle_read_rows)
    }
}

/// An attempt whose work was thrown away.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LostTask {
    pub task: Task,
    pub failure: Failure,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    pub kind: FailureKind,
    pub message: Text,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum FailureKind {
    Exception,
    FetchFailed,
    ExecutorLost,
    /// Stopped by the driver: another attempt won, or the stage was cancelled.
    Killed,
    Other,
}
