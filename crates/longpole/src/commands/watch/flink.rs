//! Watches a Flink cluster's jobs. Each sample is diagnosed against the one before, and each finding is a cause.

use std::time::{Duration, Instant};

use longpole_analysis::live::Alarms;
use longpole_flink::{Error, Job, Listed, Sample};
use longpole_model::dataflow::Basis;
use longpole_model::live::{Alert, Concern, Subject};
use longpole_model::redact::printable;
use longpole_model::units::duration;
use longpole_model::{Diagnosis, Finding, Severity};
use longpole_report::Unreadable;

use super::Arguments;
use super::screen::Screen;
use super::source::SILENT_POLLS;
use crate::alerts::Channels;
use crate::commands::Outcome;
use crate::job::process::Interrupt;
use crate::load::flink::{Jobs, REFRESH};
use crate::load::unreadable;

/// These are about the whole job, and may name another operator from one sample to the next.
const OF_THE_JOB: [&str; 4] = ["flink-restarts", "flink-memory", "flink-slow-checkpoints", "flink-overprovisioned"];

struct Watched {
    listed: Listed,
    subject: Subject,
    earlier: Option<Sample>,
    alarms: Alarms,
    silent_polls: u32,
    /// Why the watch of it is over.
    ending: Option<String>,
}

pub(super) fn watch(
    arguments: &Arguments,
    (cluster, jobs): Jobs,
    ignore: &[String],
    channels: &Channels,
) -> Result<Outcome, Unreadable> {
    let refuse = |problem: &str| unreadable(&arguments.source.to_string_lossy(), &problem);
    if arguments.max_stage_time.is_some() || arguments.max_stddev.is_some() {
        return Err(refuse("a Flink job has no stages, so --max-stage-time, --max-stddev and --kill do not apply"));
    }
    if jobs.is_empty() {
        return Err(refuse("no job matches --app, --name, --since and --until as given"));
    }
    let interrupt = Interrupt::catch().map_err(|error| unreadable("watch", &error))?;
    let (mut screen, mut watched) = (Screen::new(arguments.format), Vec::from_iter(jobs.into_iter().map(Watched::new)));
    loop {
        let started = Instant::now();
        let listed: Vec<_> = watched.iter().map(|job| job.listed.clone()).collect();
        let earlier: Vec<_> = watched.iter().filter_map(|job| job.earlier.clone()).collect();
        let mut running = Vec::new();
        for (job, sample) in watched.iter_mut().zip(cluster.sample(&listed, &earlier)) {
            let (diagnosis, alerts) = job.hear(sample, &cluster.url_of(&job.listed.id), ignore);
            running.extend(diagnosis.filter(|_| job.ending.is_none()));
            for alert in &alerts {
                channels.send(alert);
                screen.alert(alert);
            }
        }
        screen.flink_progress(&running);
        let ended: Vec<_> = watched.extract_if(.., |job| job.ending.is_some()).collect();
        for job in ended {
            let say = if watched.is_empty() { Screen::end } else { Screen::ended };
            say(&mut screen, &job.subject, &job.ending.unwrap_or_default());
        }
        if watched.is_empty() || (screen.is_closed() && channels.is_empty()) {
            return Ok(Outcome::Done);
        }
        interrupt.sleep(REFRESH.max(Duration::from_millis(arguments.interval)).saturating_sub(started.elapsed()));
        if interrupt.happened() {
            return Ok(Outcome::Interrupted);
        }
    }
}

impl Watched {
    fn new(listed: Listed) -> Self {
        let subject = Subject {
            time_ms: crate::now_ms(),
            application_id: Some(listed.id.clone()),
            name: Some(listed.name.clone()),
        };
        Self { listed, subject, earlier: None, alarms: Alarms::default(), silent_polls: 0, ending: None }
    }

    fn hear(
        &mut self,
        sample: Result<Sample, Error>,
        source: &str,
        ignore: &[String],
    ) -> (Option<Diagnosis>, Vec<Alert>) {
        self.silent_polls = if sample.is_ok() { 0 } else { self.silent_polls + 1 };
        let (diagnosis, mut alerts) = match sample {
            Ok(sample) => {
                let (diagnosis, alerts) = self.judge(sample, source, ignore);
                (Some(diagnosis), alerts)
            }
            Err(error) => {
                let reason = format!("its JobManager no longer answers for it: {}", printable(&error.to_string()));
                self.ending = (self.silent_polls >= SILENT_POLLS).then_some(reason);
                (None, Vec::new())
            }
        };
        if self.ending.is_some() {
            alerts.extend(self.alarms.close(&self.subject));
        }
        (diagnosis, alerts)
    }

    fn judge(&mut self, sample: Sample, source: &str, ignore: &[String]) -> (Diagnosis, Vec<Alert>) {
        let diagnosis = longpole_flink::diagnose(&Job::new(self.earlier.clone(), sample.clone()), source, ignore);
        self.subject = Subject::at_end_of(&diagnosis.overview);
        self.ending = sample.has_ended().then(|| {
            let why = diagnosis.overview.failure.as_ref().map(|why| format!(": {why}")).unwrap_or_default();
            format!("it ended as {} after {}{why}", sample.state, duration(sample.duration_ms))
        });
        // The mean since the start may tell of a trouble that is over, so it waits for a second sample.
        let is_past = diagnosis.dataflow.as_ref().is_some_and(|flow| flow.basis == Basis::Totals)
            && (self.earlier.is_none() || sample.has_ended());
        let is_news =
            |finding: &&Finding| finding.severity > Severity::Info && (!is_past || finding.rule == "flink-restarts");
        let concerns: Vec<_> = diagnosis.findings.iter().filter(is_news).map(concern).collect();
        if self.earlier.as_ref().is_none_or(|earlier| !sample.repeats(earlier)) {
            self.earlier = Some(sample);
        }
        let alerts = self.alarms.hear(&self.subject, &concerns);
        (diagnosis, alerts)
    }
}

fn concern(finding: &Finding) -> Concern {
    let operator = finding.operators.first().filter(|_| !OF_THE_JOB.contains(&finding.rule));
    Concern {
        cause: format!("{} {}", finding.rule, operator.map_or("", String::as_str)),
        rule: finding.rule,
        severity: finding.severity,
        summary: finding.summary.clone(),
        advice: finding.fixes.first().map(|fix| fix.text.clone()),
        ..Concern::default()
    }
}
