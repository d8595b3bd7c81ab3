//! Runs of one command under different settings.

use serde::{Deserialize, Serialize};

use crate::SettingChange;

/// One run, and why it was made.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Trial {
    pub purpose: Purpose,
    /// The finding that it answers.
    pub rule: Option<String>,
    pub reason: String,
    /// What it adds to the best settings before it.
    pub change: Vec<SettingChange>,
    /// All that it adds to the user's own command.
    pub settings: Vec<SettingChange>,
    pub predicted_ms: Option<u64>,
    /// `None` if it left no log.
    pub measured: Option<Measured>,
    pub outcome: Outcome,
}

impl Trial {
    pub fn finished(&self) -> bool {
        !matches!(self.outcome, Outcome::Failed | Outcome::Stopped)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Purpose {
    #[default]
    Baseline,
    Change,
    /// The same settings as an earlier trial.
    Repeat,
    /// A rung of a ladder of sizes.
    Sweep,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    /// There was nothing to judge it against.
    #[default]
    Measured,
    Kept,
    /// Better, but within noise so far.
    Unclear,
    RolledBack,
    Failed,
    /// It ran far past the best so far.
    Stopped,
    /// It wrote another number of rows.
    RowsChanged,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Measured {
    pub duration_ms: u64,
    pub startup_ms: u64,
    /// In money where prices are set, and otherwise in core-hours with memory counted in.
    pub cost: f64,
    pub cores: u64,
    pub input_bytes: u64,
    pub output_rows: u64,
}

/// The best settings proven for a job.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Best {
    pub settings: Vec<SettingChange>,
    /// The rules whose findings they fixed.
    pub rules: Vec<String>,
    pub baseline_ms: u64,
    pub best_ms: u64,
}

/// A finding that no trial can fix.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Leftover {
    pub rule: &'static str,
    pub summary: String,
    pub saving_ms: Option<u64>,
    /// What the user would have to do.
    pub needs: String,
}

/// A whole tuning, as it ended.
#[derive(Clone, Debug, Default)]
pub struct Tuning {
    pub job: String,
    pub trials: Vec<Trial>,
    /// `None` if no run finished.
    pub best: Option<Best>,
    /// Why it stopped, as a sentence.
    pub ending: String,
    pub left: Vec<Leftover>,
    /// Of a sweep, by size.
    pub rungs: Vec<Rung>,
    pub warnings: Vec<String>,
}

/// The mean of the runs at one size.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Rung {
    pub cores: u64,
    pub runs: usize,
    pub duration_ms: u64,
    pub cost: f64,
    pub is_knee: bool,
}
