mod breaker;
mod flink;
mod screen;
mod source;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::{Args, ValueEnum};
use longpole_analysis::live::{Alarms, Limits};
use longpole_model::live::{Alert, Subject};
use longpole_model::units::parse_duration;
use longpole_report::Unreadable;

use self::breaker::Breaker;
use self::screen::Screen;
use self::source::{Poll, Source};
use super::Outcome;
use crate::access::Access;
use crate::alerts::Webhooks;
use crate::job::process::Interrupt;
use crate::load::{Either, running_at, unreadable};
use crate::side_files;

/// The pause after a poll is at least so many times the poll, so that a struggling driver is asked less often.
const REST_PER_POLL: u32 = 4;
const LONGEST_REST: Duration = Duration::from_secs(60);

#[derive(Args)]
#[command(after_help = "Examples:
  longpole watch http://driver:4040
  longpole watch http://resourcemanager:8088/proxy/application_1700000000000_0042/
  longpole watch /var/log/spark/app-20270102-0042.inprogress
  longpole watch URL --max-stage-time 2h --kill --webhook https://hooks.slack.com/services/…")]
pub struct Arguments {
    /// Any page of a running application's UI or of a Flink cluster, or a growing event log
    #[arg(value_name = "URL")]
    source: PathBuf,
    /// The time between polls; for Flink, at least 10s
    #[arg(long, value_name = "TIME", default_value = "2s", value_parser = parse_duration)]
    interval: u64,
    /// The least delay that is worth an alert, from a slow task, spill or GC
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = parse_duration)]
    min_delay: u64,
    /// Alert when the standard deviation of a stage's task times passes this
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    max_stddev: Option<u64>,
    /// Alert when a stage's projected time passes this
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    max_stage_time: Option<u64>,
    /// Also kill that stage's job, once half the limit is spent and even quick tasks would pass it; exit with 1
    #[arg(long, requires = "max_stage_time")]
    kill: bool,
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Thresholds and ignored rules [default: the nearest longpole.toml]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    webhooks: Webhooks,
    #[command(flatten)]
    access: Access,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    /// A live view on a terminal, and plain lines in a pipe
    Text,
    /// JSON Lines
    #[value(alias = "jsonl")]
    Json,
}

pub fn run(arguments: &Arguments) -> Result<Outcome, Unreadable> {
    let options = side_files::options(arguments.config.as_deref())?;
    let limits = Limits {
        least_ms: arguments.min_delay,
        deviation_ms: arguments.max_stddev,
        stage_ms: arguments.max_stage_time,
    };
    let channels = arguments.webhooks.open(&arguments.access.connection)?;
    let ui = match running_at(&arguments.source, &arguments.access)? {
        Some(Either::Flink(jobs)) => return flink::watch(arguments, jobs, &options.ignore, &channels),
        Some(Either::Spark(ui)) => Some(ui),
        None => None,
    };
    let mut source = Source::open(&arguments.source, ui, &arguments.access)?;
    let mut breaker = arguments.kill.then(|| Breaker::new(&source)).transpose()?;
    let interrupt = Interrupt::catch().map_err(|error| unreadable("watch", &error))?;
    let (mut screen, mut alarms, mut subject) = (Screen::new(arguments.format), Alarms::default(), Subject::default());
    let announce = |screen: &mut Screen, alerts: Vec<Alert>| {
        for alert in &alerts {
            channels.send(alert);
            screen.alert(alert);
        }
    };
    let reason = loop {
        let started = Instant::now();
        match source.poll(limits, &options)? {
            Poll::Running(snapshot) => {
                subject = snapshot.subject.clone();
                announce(&mut screen, alarms.hear(&subject, &snapshot.concerns));
                screen.progress(&snapshot, &alarms);
                announce(&mut screen, breaker.as_mut().map(|it| it.trip(&source, &snapshot)).unwrap_or_default());
            }
            Poll::Unanswered => {}
            Poll::Ended(last, reason) => {
                subject = last.unwrap_or(subject);
                break reason;
            }
        }
        let rest = (started.elapsed() * REST_PER_POLL).min(LONGEST_REST);
        interrupt.sleep(rest.max(Duration::from_millis(arguments.interval).saturating_sub(started.elapsed())));
        if interrupt.happened() {
            return Ok(Outcome::Interrupted);
        }
        // With no reader left, only a webhook or the breaker can still use the watch.
        if screen.is_closed() && channels.is_empty() && breaker.is_none() {
            return Ok(Outcome::Done);
        }
    };
    announce(&mut screen, alarms.close(&subject));
    screen.end(&subject, &reason);
    Ok(if breaker.is_some_and(|breaker| breaker.has_killed()) { Outcome::GateTripped } else { Outcome::Done })
}
