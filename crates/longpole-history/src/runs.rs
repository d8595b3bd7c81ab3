//! Reads runs back.

use std::io;

use longpole_model::Run;
use longpole_model::history::{RecordedRun, RunSummary};
use rusqlite::{Params, Row};

use crate::file::json_column;
use crate::{Error, Ledger, Recorded, Result, RunId, body, clean};

const SELECT: &str = "SELECT runs.id, name, experiment, started_ms, summary FROM runs JOIN jobs ON jobs.id = job";
const LATEST_FIRST: &str = "ORDER BY started_ms DESC, runs.id DESC";
/// Enough for a confidence interval, and few enough to be the job as it is now.
const COMPARED_RUNS: usize = 5;

impl Ledger {
    /// With each large stage's tasks rebuilt from quantiles and outliers.
    pub fn load_run(&self, id: RunId) -> Result<Run> {
        match self.load(id)? {
            Recorded::Spark(run) => Ok(*run),
            Recorded::Flink(_) => Err(Error::NotSpark(id)),
        }
    }

    pub fn load(&self, id: RunId) -> Result<Recorded> {
        let body: Option<Vec<u8>> = self.value("SELECT body FROM bodies WHERE run = ?", [id.0])?;
        let body = body.ok_or_else(|| Error::NoSuchRun(id.to_string()))?;
        body::decode(&body).map_err(|error| Error::DamagedRun(id, error.to_string()))
    }

    /// The latest first, by when they started. Empty for a job that the ledger does not know.
    pub fn latest_runs(&self, job: &str, limit: u32) -> Result<Vec<RunId>> {
        Ok(self.last_runs("name = ?", [clean::text(job)], limit as usize)?.iter().rev().map(|run| run.id).collect())
    }

    /// By its number, or else the latest with that application id, or else the latest of that job.
    pub fn find_run(&self, wanted: &str) -> Result<RecordedRun> {
        self.read(|| {
            let mut found = self.last_runs("runs.id = ?", [wanted.parse::<i64>().ok()], 1)?;
            if found.is_empty() {
                found = self.last_runs("application = ?", [wanted], 1)?;
            }
            if found.is_empty() {
                found = self.last_runs("job = ?", [self.find_job(wanted)?], 1)?;
            }
            found.pop().ok_or_else(|| Error::NoSuchRun(clean::text(wanted)))
        })
    }

    /// The good runs before a job's latest, oldest first, and that run.
    pub fn latest_and_its_past(&self, job: &str) -> Result<(Vec<RecordedRun>, RecordedRun)> {
        self.read(|| {
            let latest = self.latest_run(self.job_id(job)?)?.ok_or_else(|| Error::NoPast(clean::text(job)))?;
            Ok((self.past_of(&latest)?, latest))
        })
    }

    /// The good runs of its job that a run is compared with, oldest first.
    pub fn past_of(&self, run: &RecordedRun) -> Result<Vec<RecordedRun>> {
        let past = self.good_runs_before(self.job_id(&run.job)?, run, COMPARED_RUNS)?;
        if past.is_empty() { Err(Error::NoPast(run.job.clone())) } else { Ok(past) }
    }

    /// Every run of one job or of all, by job and then oldest first. They are never all in memory.
    pub fn each_run(&self, job: Option<&str>, mut visit: impl FnMut(&RecordedRun) -> io::Result<()>) -> Result<()> {
        let job = job.map(|job| self.job_id(job)).transpose()?;
        let only = job.map(|job| format!("WHERE job = {job}")).unwrap_or_default();
        let mut query = self.db.prepare(&format!("{SELECT} {only} ORDER BY job, started_ms, runs.id"))?;
        query.query_and_then([], recorded)?.try_for_each(|run| Ok(visit(&run?)?))
    }

    /// An experiment only if the job has no other run.
    pub(crate) fn latest_run(&self, job: i64) -> Result<Option<RecordedRun>> {
        match self.last_runs("job = ? AND NOT experiment", [job], 1)?.pop() {
            None => Ok(self.last_runs("job = ?", [job], 1)?.pop()),
            found => Ok(found),
        }
    }

    pub(crate) fn good_runs_before(&self, job: i64, run: &RecordedRun, limit: usize) -> Result<Vec<RecordedRun>> {
        let condition = "job = ? AND succeeded AND NOT experiment AND (started_ms, runs.id) < (?, ?)";
        self.last_runs(condition, (job, run.summary.started_ms, run.id.0), limit)
    }

    /// The latest runs that meet `condition`, oldest first.
    pub(crate) fn last_runs(&self, condition: &str, values: impl Params, limit: usize) -> Result<Vec<RecordedRun>> {
        let mut runs =
            self.rows(&format!("{SELECT} WHERE {condition} {LATEST_FIRST} LIMIT {limit}"), values, recorded)?;
        runs.reverse();
        Ok(runs)
    }
}

fn recorded(row: &Row<'_>) -> Result<RecordedRun> {
    let summary = json_column::<RunSummary>(row, "summary").ok();
    Ok(RecordedRun {
        id: RunId(row.get("id")?),
        job: row.get("name")?,
        experiment: row.get("experiment")?,
        damaged: summary.is_none(),
        summary: RunSummary { started_ms: row.get("started_ms")?, ..summary.unwrap_or_default() },
    })
}
