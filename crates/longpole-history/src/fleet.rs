//! All jobs at once, and one job among its neighbours.

use std::cmp::Reverse;

use longpole_analysis::history::{fleet_job, latest_change, slowed};
use longpole_model::fleet::{Fleet, FleetJob, Neighbourhood, RECENT_DAYS};
use longpole_model::history::{JudgedRun, RecordedRun};

use crate::{Ledger, Result, RunId};

const MOST_UNREADABLE: u32 = 1000;
/// How far back a change is looked for, and how much of each neighbour's past is read.
const RUNS_EACH: usize = 40;
const MOST_NEIGHBOURS: usize = 100;

impl Ledger {
    /// Differs from one call to the next if another connection has written in between.
    pub fn edition(&self) -> Result<i64> {
        Ok(self.value("PRAGMA data_version", [])?.unwrap_or_default())
    }

    pub fn fleet(&self) -> Result<Fleet> {
        self.read(|| {
            let recent = "SELECT count(*) FROM runs JOIN jobs ON jobs.id = job
                          WHERE name = ? AND started_ms > latest_ms - ? AND NOT experiment";
            let mut jobs = Vec::new();
            for job in self.summaries("true", [])? {
                let runs: Option<u32> = self.value(recent, (&job.name, RECENT_DAYS * 86_400_000))?;
                jobs.extend(fleet_job(job, runs.unwrap_or(0).max(1)));
            }
            let latest = "SELECT name, error FROM logs WHERE error IS NOT NULL ORDER BY read_ms DESC LIMIT ?";
            Ok(Fleet { jobs, unreadable: self.rows(latest, [MOST_UNREADABLE], |row| Ok(row.try_into()?))? })
        })
    }

    /// One run, held against the good runs before it.
    pub fn judged_run(&self, id: RunId) -> Result<Option<JudgedRun>> {
        self.read(|| {
            let Some(run) = self.last_runs("runs.id = ?", [id.0], 1)?.pop() else { return Ok(None) };
            Ok(self.judged(self.job_id(&run.job)?, vec![run])?.pop())
        })
    }

    /// `None` for a job that has no queue, or has not changed.
    pub fn neighbourhood(&self, job: &str, fleet: &Fleet) -> Result<Option<Neighbourhood>> {
        self.read(|| {
            let runs = |job: &str| -> Result<Vec<RecordedRun>> { self.last_runs("name = ?", [job], RUNS_EACH) };
            let own = runs(job)?;
            let Some(mut change) = latest_change(&own) else { return Ok(None) };
            let is_near = |other: &&FleetJob| {
                let latest = &other.latest.run.summary;
                let ran_since = latest.started_ms.saturating_add_unsigned(latest.duration_ms) > change.changed_ms;
                other.name != job && other.run_count > 2 && ran_since && latest.queue.as_ref() == Some(&change.queue)
            };
            let mut near: Vec<_> = fleet.jobs.iter().filter(is_near).collect();
            near.sort_by_key(|other| Reverse((other.latest.regression, other.latest.run.summary.held_core_ms)));
            for other in near.into_iter().take(MOST_NEIGHBOURS) {
                let neighbour = slowed(&change, &own, runs(&other.name)?);
                change.slowed.extend(neighbour);
            }
            change.slowed.sort_by_key(|it| Reverse(it.since_ms.saturating_sub(it.usual_ms)));
            Ok(Some(change))
        })
    }
}
