//! Removes jobs and runs. A job's name must be exact here, so that one run's name cannot take its whole job.

use std::collections::BTreeSet;

use longpole_model::Timestamp;
use longpole_model::history::Forgotten;
use rusqlite::Params;

use crate::{Error, Ledger, Result, RunId, clean};

impl Ledger {
    /// With its runs, trials, tags and best settings.
    pub fn forget_job(&self, job: &str) -> Result<Forgotten> {
        self.write(|| {
            let job = self.named_job(job)?;
            let runs = self.execute("DELETE FROM runs WHERE job = ?", [job])?;
            Ok(Forgotten { runs, jobs: self.execute("DELETE FROM jobs WHERE id = ?", [job])? })
        })
    }

    /// Those of one job or of all that started before `time`. Trials and best settings stay.
    pub fn forget_runs_before(&self, time: Timestamp, job: Option<&str>) -> Result<Forgotten> {
        self.write(|| {
            let job = job.map(|job| self.named_job(job)).transpose()?;
            self.forget_runs("started_ms < ? AND job = coalesce(?, job)", (time, job))
        })
    }

    pub fn forget_run(&self, id: RunId) -> Result<Forgotten> {
        let forgotten = self.write(|| self.forget_runs("id = ?", [id.0]))?;
        if forgotten.runs == 0 { Err(Error::NoSuchRun(id.to_string())) } else { Ok(forgotten) }
    }

    fn forget_runs(&self, condition: &str, values: impl Params) -> Result<Forgotten> {
        let job_count = || self.value::<u32>("SELECT count(*) FROM jobs", []).map(Option::unwrap_or_default);
        let jobs_before = job_count()?;
        let sql = format!("DELETE FROM runs WHERE {condition} RETURNING job");
        let jobs: Vec<i64> = self.rows(&sql, values, |row| Ok(row.get(0)?))?;
        BTreeSet::from_iter(&jobs).into_iter().try_for_each(|&job| self.refresh(job))?;
        Ok(Forgotten { runs: jobs.len() as u64, jobs: (jobs_before - job_count()?).into() })
    }

    fn named_job(&self, name: &str) -> Result<i64> {
        let name = clean::text(name);
        self.exact_job(&name)?.ok_or(Error::NoSuchJob(name))
    }
}
