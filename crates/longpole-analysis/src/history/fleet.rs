//! Ranks and filters the ledger's jobs.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use longpole_model::fleet::{Cause, Filter, Fleet, FleetJob, JOBS_PER_PAGE, Order, Saving, State, Survey};
use longpole_model::history::{Ending, FindingSummary, JobSummary, RunSummary};
use longpole_model::stats::share;

/// `None` for a job that has only trials left.
pub fn fleet_job(job: JobSummary, recent_runs: u32) -> Option<FleetJob> {
    let latest = job.latest?;
    let saving = saving(&latest.run.summary, recent_runs, |_| true);
    Some(FleetJob { name: job.name, tags: job.tags, run_count: job.run_count, recent_runs, saving, latest })
}

/// Two fixes of one run may save the same time, so only the larger counts.
fn saving(run: &RunSummary, runs: u32, counts: impl Fn(&FindingSummary) -> bool) -> Saving {
    let most = |amount: fn(&FindingSummary) -> Option<u64>| {
        run.findings.iter().filter(|it| counts(it)).filter_map(amount).max().unwrap_or(0).saturating_mul(runs.into())
    };
    let saving_core_ms = most(|finding| finding.saving_core_ms);
    let saving_money = run.money.map(|money| money * share(saving_core_ms as f64, run.held_core_ms as f64));
    Saving { saving_ms: most(|finding| finding.saving_ms), saving_core_ms, saving_money }
}

pub fn survey<'a>(fleet: &'a Fleet, filter: &Filter) -> Survey<'a> {
    let words = filter.q.trim().to_lowercase();
    let mut jobs: Vec<_> = fleet.jobs.iter().filter(|job| passes(job, filter, &words)).collect();
    let started = |job: &FleetJob| job.latest.run.summary.started_ms;
    jobs.sort_by_key(|job| {
        let saving = match filter.sort {
            Order::Time => job.saving.saving_ms,
            Order::Cost => job.saving.saving_core_ms,
            Order::Latest => 0,
        };
        let money = job.saving.saving_money.filter(|_| filter.sort == Order::Cost).map(f64::to_bits);
        let worst =
            job.latest.run.summary.findings.iter().map(|it| it.severity).max().filter(|_| filter.sort != Order::Latest);
        Reverse((money, saving, worst, job.latest.regression && filter.sort != Order::Latest, started(job)))
    });
    let mut regressions: Vec<_> = jobs.iter().copied().filter(|job| job.latest.regression).collect();
    regressions.sort_by_key(|job| Reverse(started(job)));
    Survey {
        job_count: jobs.len(),
        run_count: jobs.iter().map(|job| u64::from(job.run_count)).sum(),
        saving: jobs.iter().map(|job| job.saving).sum(),
        regressed_count: regressions.len(),
        regressions: regressions.into_iter().take(JOBS_PER_PAGE).collect(),
        causes: causes(&jobs),
        jobs: jobs.into_iter().skip(filter.page.saturating_mul(JOBS_PER_PAGE)).take(JOBS_PER_PAGE).collect(),
    }
}

fn passes(job: &FleetJob, filter: &Filter, words: &str) -> bool {
    let run = &job.latest.run.summary;
    let names = [Some(&job.name), run.name.as_ref(), run.application_id.as_ref()];
    let has_state = match filter.state {
        State::Any => true,
        State::Regressed => job.latest.regression,
        State::Failed => run.ending == Ending::Failed,
        State::Healthy => run.findings.is_empty() && !job.latest.regression && run.ending != Ending::Failed,
    };
    has_state
        && (filter.rule.is_empty() || run.finds(&filter.rule))
        && (filter.queue.is_empty() || run.queue.as_ref() == Some(&filter.queue))
        && (filter.tag.is_empty() || job.tags.contains(&filter.tag))
        && (words.is_empty() || names.into_iter().flatten().any(|name| name.to_lowercase().contains(words)))
}

fn causes<'a>(jobs: &[&'a FleetJob]) -> Vec<Cause<'a>> {
    let mut savings: BTreeMap<&str, Vec<Saving>> = BTreeMap::new();
    for job in jobs {
        let run = &job.latest.run.summary;
        let is_first =
            |&(at, it): &(usize, &FindingSummary)| run.findings[..at].iter().all(|other| other.rule != it.rule);
        for (_, finding) in run.findings.iter().enumerate().filter(is_first) {
            savings.entry(&finding.rule).or_default().push(saving(run, job.recent_runs, |it| it.rule == finding.rule));
        }
    }
    let cause = |(rule, savings): (_, Vec<_>)| Cause { rule, jobs: savings.len(), saving: savings.into_iter().sum() };
    let mut causes: Vec<_> = savings.into_iter().map(cause).collect();
    causes.sort_by_key(|cause| Reverse((cause.jobs, cause.saving.saving_ms)));
    causes
}
