//! Adds runs, and reads them back.

use longpole_analysis::history::{job_name, summarize};
use longpole_model::stored::StoredRun;
use longpole_model::{Diagnosis, Run};
use rusqlite::OptionalExtension;
use serde::Serialize;

use crate::{Error, Ledger, Result, RunId};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Added {
    pub id: RunId,
    /// The job's name in the ledger.
    pub job: String,
    pub addition: Addition,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Addition {
    New,
    /// It replaced a copy that held less of the run.
    Updated,
    /// The ledger had it already.
    Known,
}

impl Ledger {
    /// Without `job`, the run's own name decides.
    pub fn add_run(&self, run: &Run, diagnosis: &Diagnosis, job: Option<&str>, tags: &[String]) -> Result<Added> {
        let job = job.map(str::to_owned).or_else(|| job_name(run.name.as_deref()?)).unwrap_or("unnamed".into());
        let identity = serde_json::to_string(&(&run.id, &run.attempt, run.started))?;
        let summary = serde_json::to_string(&summarize(run, diagnosis))?;
        let body = zstd::encode_all(&*serde_json::to_vec(&StoredRun::new(run.clone()))?, 3)?;
        self.write(|| {
            let job_id = self.job_id(&job)?;
            for tag in tags {
                self.db.execute("INSERT OR IGNORE INTO tags VALUES (?, ?)", (job_id, tag))?;
            }
            let id = self.db.query_row(
                "INSERT INTO runs (job, identity, started_ms, summary) VALUES (?1, ?2, ?3, ?4)
                 ON CONFLICT DO UPDATE SET job = ?1, summary = ?4 RETURNING id",
                (job_id, identity, run.started, summary),
                |row| row.get(0),
            )?;
            self.db.execute("REPLACE INTO bodies VALUES (?, ?)", (id, body))?;
            Ok(Added { id: RunId(id), job, addition: Addition::New })
        })
    }

    /// With each large stage's tasks rebuilt from quantiles and outliers.
    pub fn load_run(&self, id: RunId) -> Result<Run> {
        let body = self.db.query_row("SELECT body FROM bodies WHERE run = ?", [id.0], |row| row.get::<_, Vec<u8>>(0));
        let json = zstd::decode_all(&*body.optional()?.ok_or(Error::NoSuchRun(id))?)?;
        serde_json::from_slice::<StoredRun>(&json)?.restore().map_err(|_| Error::DamagedRun(id, "too new".into()))
    }

    /// The latest first, by when they started. Empty for a job that the ledger does not know.
    pub fn latest_runs(&self, job: &str, limit: u32) -> Result<Vec<RunId>> {
        let mut query = self.db.prepare(
            "SELECT runs.id FROM runs JOIN jobs ON jobs.id = job WHERE name = ?
             ORDER BY started_ms DESC, runs.id DESC LIMIT ?",
        )?;
        Ok(query.query_map((job, limit), |row| row.get(0).map(RunId))?.collect::<rusqlite::Result<_>>()?)
    }

    pub(crate) fn job_id(&self, name: &str) -> Result<i64> {
        self.db.execute("INSERT OR IGNORE INTO jobs (name) VALUES (?)", [name])?;
        Ok(self.db.query_row("SELECT id FROM jobs WHERE name = ?", [name], |row| row.get(0))?)
    }
}
