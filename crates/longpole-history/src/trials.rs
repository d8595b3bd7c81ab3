//! Tuning trials and each job's best settings. A series is any string that stands for one command's tuning.

use longpole_model::tuning::{Best, Trial};
use rusqlite::OptionalExtension;

use crate::{Ledger, Result, RunId};

impl Ledger {
    pub fn add_trial(&self, job: &str, series: &str, trial: &Trial, run: Option<RunId>) -> Result<()> {
        self.write(|| {
            let values = (self.job_id(job)?, series, run.map(|run| run.0), serde_json::to_string(trial)?);
            self.db.execute("INSERT INTO trials (job, series, run, trial) VALUES (?, ?, ?, ?)", values)?;
            Ok(())
        })
    }

    /// In order, since the series was last closed.
    pub fn trials(&self, series: &str) -> Result<Vec<(Trial, Option<RunId>)>> {
        let mut query = self.db.prepare("SELECT trial, run FROM trials WHERE series = ? AND NOT closed ORDER BY id")?;
        let rows = query.query_and_then([series], |row| {
            let (trial, run): (String, Option<i64>) = row.try_into()?;
            Ok((serde_json::from_str(&trial)?, run.map(RunId)))
        })?;
        rows.collect()
    }

    /// The job of its latest trial, closed or not.
    pub fn job_of_series(&self, series: &str) -> Result<Option<String>> {
        let sql = "SELECT name FROM trials JOIN jobs ON jobs.id = job WHERE series = ? ORDER BY trials.id DESC";
        Ok(self.db.query_row(sql, [series], |row| row.get(0)).optional()?)
    }

    /// The series starts empty again. Its trials stay in the job's history.
    pub fn close_series(&self, series: &str) -> Result<()> {
        self.write(|| Ok(self.db.execute("UPDATE trials SET closed = 1 WHERE series = ?", [series]).map(drop)?))
    }

    pub fn set_best(&self, job: &str, best: &Best) -> Result<()> {
        self.write(|| {
            let values = (serde_json::to_string(best)?, self.job_id(job)?);
            Ok(self.db.execute("UPDATE jobs SET best = ? WHERE id = ?", values).map(drop)?)
        })
    }

    pub fn best(&self, job: &str) -> Result<Option<Best>> {
        let sql = "SELECT best FROM jobs WHERE name = ? AND best IS NOT NULL";
        let best: Option<String> = self.db.query_row(sql, [job], |row| row.get(0)).optional()?;
        Ok(best.as_deref().map(serde_json::from_str).transpose()?)
    }
}
