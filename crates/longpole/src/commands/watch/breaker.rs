//! Kills a job whose stage is sure to pass its time limit, and records why.

use std::collections::HashSet;
use std::fs::{File, OpenOptions};
use std::io::{self, Write};

use longpole_analysis::live::STAGE_TIME;
use longpole_history::Ledger;
use longpole_model::Severity;
use longpole_model::live::{Alert, AlertKind, Concern, Snapshot};
use longpole_report::{Unreadable, live as report};

use super::source::Source;
use crate::load::unreadable;
use crate::terminal;

const RECORD: &str = "kills.jsonl";

pub struct Breaker {
    record: File,
    /// The jobs that were sure to pass the limit at the last poll. One poll alone kills nothing.
    doomed: HashSet<u32>,
    /// The jobs that were killed or that Spark will not kill, and those whose kill is to be tried again.
    settled: HashSet<u32>,
    unanswered: HashSet<u32>,
    has_killed: bool,
}

impl Breaker {
    /// The record is opened now, so that a kill never goes without one.
    pub fn new(source: &Source<'_>) -> Result<Self, Unreadable> {
        if source.ui().is_none() {
            return Err(unreadable(&source.name, &"--kill needs the URL of a running Spark application's UI"));
        }
        let path = Ledger::default_path().map_err(|error| unreadable("--kill", &error))?.with_file_name(RECORD);
        let open = || -> io::Result<File> {
            path.parent().map(std::fs::create_dir_all).transpose()?;
            OpenOptions::new().create(true).append(true).open(&path)
        };
        let record = open().map_err(|error| unreadable(&path.to_string_lossy(), &error))?;
        Ok(Self {
            record,
            doomed: HashSet::new(),
            settled: HashSet::new(),
            unanswered: HashSet::new(),
            has_killed: false,
        })
    }

    pub fn has_killed(&self) -> bool {
        self.has_killed
    }

    pub fn trip(&mut self, source: &Source<'_>, snapshot: &Snapshot) -> Vec<Alert> {
        let sure = snapshot.concerns.iter().filter(|it| it.rule == STAGE_TIME && it.severity == Severity::Critical);
        let job_of = |concern: &Concern| snapshot.stages.iter().find(|stage| Some(stage.id) == concern.stage)?.job;
        let sure: Vec<_> = sure.filter_map(|concern| Some((job_of(concern)?, concern))).collect();
        let doomed = std::mem::replace(&mut self.doomed, sure.iter().map(|&(job, _)| job).collect());
        let mut alerts = Vec::new();
        for (job, concern) in sure.into_iter().filter(|(job, _)| doomed.contains(job)) {
            let Some(ui) = source.ui().filter(|_| !self.settled.contains(&job)) else { continue };
            let killed = ui.kill_job(job);
            match killed.as_ref().is_err_and(longpole_remote::Error::is_outage) {
                true if !self.unanswered.insert(job) => continue,
                true => {}
                false => _ = self.settled.insert(job),
            }
            let (kind, outcome) = match killed {
                Ok(()) => (AlertKind::Killed, format!("Job {job} was killed.")),
                Err(error) => (AlertKind::Alert, format!("Job {job} could not be killed: {error}.")),
            };
            let concern = Concern { summary: format!("{outcome} {}", concern.summary), ..concern.clone() };
            let alert = Alert { kind, subject: snapshot.subject.clone(), concern };
            self.has_killed |= kind == AlertKind::Killed;
            if let Err(error) = self.record.write_all(format!("{}\n", report::alert_json(&alert)).as_bytes()) {
                terminal::note(&format!("{RECORD} could not be written: {error}"));
            }
            alerts.push(alert);
        }
        alerts
    }
}
