//! Jobs: the list of all, and one job's history.

use longpole_analysis::history::{PAST_RUNS, TunedJob, job_name, judge, similar, trend};
use longpole_model::history::{JobHistory, JobList, JobSummary, JudgedRun, RecordedRun, Shape};
use rusqlite::Params;

use crate::file::json_column;
use crate::{Error, Ledger, Result, clean};

const TAGS: &str = "(SELECT json_group_array(tag) FROM tags WHERE tags.job = jobs.id) AS tags";
/// True of every job when the first parameter is NULL.
const HAS_TAG: &str = "(?1 IS NULL OR EXISTS (SELECT * FROM tags WHERE tags.job = jobs.id AND tag = ?1))";

impl Ledger {
    pub fn jobs(&self, tag: Option<&str>, limit: u32) -> Result<JobList> {
        let tag = tag.map(clean::text);
        self.read(|| {
            let count = |condition: &str| {
                let sql = format!("SELECT count(*) FROM jobs WHERE {condition} AND {HAS_TAG}");
                self.value(&sql, [&tag]).map(Option::unwrap_or_default)
            };
            let first = format!("{HAS_TAG} ORDER BY regressed DESC, latest_ms DESC LIMIT ?2");
            let jobs = self.summaries(&first, (&tag, limit))?;
            Ok(JobList { job_count: count("true")?, regressed_count: count("regressed")?, jobs })
        })
    }

    /// With its latest `limit` runs and trials.
    pub fn history(&self, job: &str, limit: u32) -> Result<JobHistory> {
        self.read(|| {
            let id = self.job_id(job)?;
            let job = self.summaries("jobs.id = ?", [id])?.remove(0);
            let runs = self.judged(id, self.last_runs("job = ?", [id], limit as usize)?)?;
            let shape =
                self.rows("SELECT shape FROM jobs WHERE id = ?", [id], |row| json_column(row, "shape"))?.remove(0);
            let (trials, similar) = (self.trials_of_job(id, limit)?, similar(&job, &shape, self.tuned_jobs()?));
            Ok(JobHistory { job, trend: trend(&runs), runs, trials, similar })
        })
    }

    /// The name in the ledger of the job that `name` means.
    pub fn job_named(&self, name: &str) -> Result<String> {
        self.name_of(self.job_id(name)?)
    }

    pub(crate) fn name_of(&self, job: i64) -> Result<String> {
        Ok(self.value("SELECT name FROM jobs WHERE id = ?", [job])?.unwrap_or_default())
    }

    pub(crate) fn summaries(&self, condition: &str, values: impl Params) -> Result<Vec<JobSummary>> {
        let sql = format!("SELECT *, {TAGS} FROM jobs LEFT JOIN bests ON bests.job = jobs.id WHERE {condition}");
        self.rows(&sql, values, |row| {
            let latest = self.last_runs("runs.id = ?", [row.get::<_, Option<i64>>("latest")?], 1)?.pop();
            let standing = json_column(row, "standing")?;
            Ok(JobSummary {
                name: row.get("name")?,
                tags: json_column(row, "tags")?,
                run_count: row.get("run_count")?,
                latest: latest.map(|run| JudgedRun::new(run, standing)),
                best: json_column(row, "best")?,
            })
        })
    }

    fn tuned_jobs(&self) -> Result<Vec<TunedJob>> {
        // CROSS JOIN keeps SQLite from going through all jobs to find the few that are tuned.
        self.rows(&format!("SELECT name, shape, best, {TAGS} FROM bests CROSS JOIN jobs ON jobs.id = job"), [], |row| {
            let (tags, shape, best) =
                (json_column(row, "tags")?, json_column(row, "shape")?, json_column(row, "best")?);
            Ok(TunedJob { name: row.get("name")?, tags, shape, best })
        })
    }

    /// `runs` follow one another, oldest first.
    pub(crate) fn judged(&self, job: i64, runs: Vec<RecordedRun>) -> Result<Vec<JudgedRun>> {
        let past = runs.first().map(|first| self.good_runs_before(job, first, PAST_RUNS)).transpose()?;
        Ok(judge(past.unwrap_or_default(), runs))
    }

    /// By its name, or by the name of one of its runs, with a date or run id in it.
    pub(crate) fn find_job(&self, name: &str) -> Result<Option<i64>> {
        let name = clean::text(name);
        match self.exact_job(&name)? {
            None => job_name(&name).map_or(Ok(None), |name| self.exact_job(&name)),
            found => Ok(found),
        }
    }

    pub(crate) fn exact_job(&self, name: &str) -> Result<Option<i64>> {
        self.value("SELECT id FROM jobs WHERE name = ?", [name])
    }

    pub(crate) fn job_id(&self, name: &str) -> Result<i64> {
        self.find_job(name)?.ok_or_else(|| Error::NoSuchJob(clean::text(name)))
    }

    /// `name` is clean already.
    pub(crate) fn ensure_job(&self, name: &str) -> Result<i64> {
        if let Some(id) = self.exact_job(name)? {
            return Ok(id);
        }
        self.execute("INSERT INTO jobs (name) VALUES (?)", [name])?;
        Ok(self.db.last_insert_rowid())
    }

    /// Brings what the job's row says of its runs up to date, or removes a job that has nothing left.
    pub(crate) fn refresh(&self, job: i64) -> Result<()> {
        let latest = self.judged(job, Vec::from_iter(self.latest_run(job)?))?.pop();
        let (run, standing) = (latest.as_ref().map(|it| &it.run), latest.as_ref().and_then(|it| it.standing.as_ref()));
        let regressed = latest.as_ref().is_some_and(|latest| latest.regression);
        self.execute(
            "UPDATE jobs SET (latest, latest_ms, regressed, standing) = (?, ?, ?, ?) WHERE id = ?",
            (
                run.map(|run| run.id.0),
                run.map(|run| run.summary.started_ms),
                regressed,
                serde_json::to_string(&standing)?,
                job,
            ),
        )?;
        if let Some(shape) = self.shape(job, run)? {
            self.execute("UPDATE jobs SET shape = ? WHERE id = ?", (serde_json::to_string(&shape)?, job))?;
        }
        self.execute(
            "DELETE FROM jobs WHERE id = ?1 AND run_count = 0
             AND NOT EXISTS (SELECT * FROM trials WHERE job = ?1) AND NOT EXISTS (SELECT * FROM bests WHERE job = ?1)",
            [job],
        )?;
        Ok(())
    }

    /// A run that stopped early shows only part of what the job does.
    fn shape(&self, job: i64, latest: Option<&RecordedRun>) -> Result<Option<Shape>> {
        let Some(latest) = latest else { return Ok(None) };
        let whole = if latest.is_good() { None } else { self.good_runs_before(job, latest, 1)?.pop() };
        Ok(Some(whole.as_ref().unwrap_or(latest).summary.shape.clone()))
    }
}
