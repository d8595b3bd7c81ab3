//! Tuning trials and each job's best settings. A series is any string that stands for one command's tuning.

use longpole_analysis::history::is_experiment;
use longpole_model::tuning::{Best, Trial};
use rusqlite::Row;

use crate::file::json_column;
use crate::{Ledger, Result, RunId, clean};

impl Ledger {
    /// A run that only tried settings out is from then on left out of its job's trend.
    pub fn add_trial(&self, job: &str, series: &str, trial: &Trial, run: Option<RunId>) -> Result<()> {
        let (job, json) = (clean::name(job)?, clean::json(trial, trial.settings.iter().chain(&trial.change))?);
        let run = run.map(|run| run.0);
        self.write(|| {
            // The trial is worth keeping even if its run has been forgotten meanwhile.
            let insert =
                "INSERT INTO trials (job, series, trial, run) VALUES (?, ?, ?, (SELECT id FROM runs WHERE id = ?))";
            self.execute(insert, (self.ensure_job(&job)?, clean::series(series), json, run))?;
            let mark = "UPDATE runs SET experiment = ? WHERE id = ? RETURNING job";
            self.value(mark, (is_experiment(trial), run))?.map_or(Ok(()), |job| self.refresh(job))
        })
    }

    /// In order, since the series was last closed.
    pub fn trials(&self, series: &str) -> Result<Vec<(Trial, Option<RunId>)>> {
        self.rows("SELECT * FROM trials WHERE series = ? AND NOT closed ORDER BY id", [clean::series(series)], trial)
    }

    /// The job of its latest trial, closed or not.
    pub fn job_of_series(&self, series: &str) -> Result<Option<String>> {
        let sql = "SELECT name FROM trials JOIN jobs ON jobs.id = job WHERE series = ? ORDER BY trials.id DESC";
        self.value(sql, [clean::series(series)])
    }

    /// The series starts empty again. Its trials stay in the job's history.
    pub fn close_series(&self, series: &str) -> Result<()> {
        self.write(|| self.execute("UPDATE trials SET closed = 1 WHERE series = ?", [clean::series(series)]).map(drop))
    }

    pub fn set_best(&self, job: &str, best: &Best) -> Result<()> {
        let (job, json) = (clean::name(job)?, clean::json(best, &best.settings)?);
        self.write(|| self.execute("REPLACE INTO bests VALUES (?, ?)", (self.ensure_job(&job)?, json)).map(drop))
    }

    pub fn best(&self, job: &str) -> Result<Option<Best>> {
        let sql = "SELECT best FROM bests JOIN jobs ON jobs.id = job WHERE name = ?";
        Ok(self.rows(sql, [clean::text(job)], |row| json_column(row, "best"))?.pop())
    }

    /// The latest of every series, oldest first.
    pub(crate) fn trials_of_job(&self, job: i64, limit: u32) -> Result<Vec<(Trial, Option<RunId>)>> {
        let sql = "SELECT * FROM (SELECT * FROM trials WHERE job = ? ORDER BY id DESC LIMIT ?) ORDER BY id";
        self.rows(sql, (job, limit), trial)
    }
}

fn trial(row: &Row<'_>) -> Result<(Trial, Option<RunId>)> {
    Ok((json_column(row, "trial")?, row.get::<_, Option<i64>>("run")?.map(RunId)))
}
