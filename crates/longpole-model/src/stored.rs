//! The stored form of a run: versioned, redacted like the run itself, and small whatever its task count.
//!
//! Ledgers keep it for years. A field may be added to the model freely: the ledger reads one that a stored run lacks as
//! zero, empty or `None`. Renaming a field or changing its type needs a migration of the ledger.

use serde::{Deserialize, Serialize};

use crate::{Run, Stage, Task};

pub const FORMAT: u32 = 1;

/// Tasks kept whole at each end that matters: the slowest, and those that read the most.
const OUTLIERS: usize = 16;
const QUANTILES: usize = 64;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoredRun {
    pub format: u32,
    /// With each stage's `tasks` moved into `tasks` below.
    run: Run,
    tasks: Vec<TaskSummary>,
}

/// A stage's successful tasks as outliers and quantiles.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TaskSummary {
    pub outliers: Vec<Task>,
    /// A task from the middle of each band of durations, and how many tasks the band holds.
    pub quantiles: Vec<(Task, u32)>,
}

impl TaskSummary {
    pub fn of(mut tasks: Vec<Task>) -> Self {
        if tasks.len() <= 2 * OUTLIERS + QUANTILES {
            return Self { outliers: tasks, quantiles: Vec::new() };
        }
        tasks.sort_by_key(Task::bytes_read);
        let mut outliers = tasks.split_off(tasks.len() - OUTLIERS);
        tasks.sort_by_key(|task| task.duration_ms);
        outliers.extend(tasks.split_off(tasks.len() - OUTLIERS));
        let bands = tasks.chunks(tasks.len().div_ceil(QUANTILES));
        Self { outliers, quantiles: bands.map(|band| (band[band.len() / 2], band.len() as u32)).collect() }
    }

    /// Gives `stage` as many tasks as it had, so that rules and replay need no second form.
    pub fn expand_into(self, stage: &mut Stage) {
        stage.summarized = !self.quantiles.is_empty();
        stage.tasks = self.outliers;
        for (task, count) in self.quantiles {
            stage.tasks.extend(std::iter::repeat_n(task, count as usize));
        }
        stage.tasks.sort_by_key(|task| (task.launched, task.id));
    }
}

/// The run was stored by a later release.
#[derive(Debug, PartialEq, Eq)]
pub struct NewerFormat(pub u32);

impl StoredRun {
    pub fn new(mut run: Run) -> Self {
        let tasks = run.stages.iter_mut().map(|stage| TaskSummary::of(std::mem::take(&mut stage.tasks))).collect();
        Self { format: FORMAT, run, tasks }
    }

    pub fn restore(mut self) -> Result<Run, NewerFormat> {
        if self.format > FORMAT {
            return Err(NewerFormat(self.format));
        }
        for (stage, summary) in self.run.stages.iter_mut().zip(self.tasks) {
            summary.expand_into(stage);
        }
        Ok(self.run)
    }
}
