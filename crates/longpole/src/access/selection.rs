//! Which of a source's applications are wanted.

use clap::Args;
use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::tz::Offset;
use longpole_model::Run;
use longpole_remote::{Attempt, Error, HistoryServer};

const DAY_MS: i64 = 86_400_000;

#[derive(Args, Clone, Default, PartialEq)]
#[command(next_help_heading = "Choosing applications")]
pub struct Selection {
    /// Only the application with this id; may be given several times
    #[arg(long = "app", value_name = "ID")]
    pub ids: Vec<String>,
    /// Only this attempt
    #[arg(long, value_name = "N")]
    attempt: Option<String>,
    /// Only applications with this text in their name, in any case
    #[arg(long, value_name = "TEXT")]
    name: Option<String>,
    /// Only those that started then or later: 2026-03-01, 2026-03-01T08:00 (both UTC), or an age such as 7d or 12h
    #[arg(long = "since", value_name = "WHEN", value_parser = |text: &str| period(text).map(|(first, _)| first))]
    pub since_ms: Option<i64>,
    /// Only those that started then or earlier; a date includes its whole day
    #[arg(long = "until", value_name = "WHEN", value_parser = |text: &str| period(text).map(|(_, last)| last))]
    until_ms: Option<i64>,
}

impl Selection {
    pub fn is_everything(&self) -> bool {
        *self == Self::default()
    }

    /// The same choice, once for each `--app`.
    pub fn by_application(&self) -> Vec<Self> {
        let first_mentions = self.ids.iter().enumerate().filter(|&(at, id)| !self.ids[..at].contains(id));
        let each = first_mentions.map(|(_, id)| Self { ids: vec![id.clone()], ..self.clone() });
        if self.ids.is_empty() { vec![self.clone()] } else { each.collect() }
    }

    pub fn has_run(&self, run: &Run) -> bool {
        let [id, name] = [&run.id, &run.name].map(|text| text.as_deref().unwrap_or_default());
        self.has(id, run.attempt.as_deref(), name, run.started)
    }

    pub fn has_job(&self, job: &longpole_flink::Sample) -> bool {
        self.has(&job.id, None, &job.name, job.started_ms)
    }

    pub fn attempts_on(&self, server: &HistoryServer) -> Result<Vec<Attempt>, Error> {
        let mut attempts = server.attempts(&self.ids, self.since_ms)?;
        attempts.retain(|listed| self.has(&listed.id, listed.attempt.as_deref(), &listed.name, listed.started_ms));
        Ok(attempts)
    }

    pub fn has(&self, id: &str, attempt: Option<&str>, name: &str, started_ms: i64) -> bool {
        (self.ids.is_empty() || self.ids.iter().any(|wanted| wanted == id))
            && self.attempt.as_ref().is_none_or(|wanted| wanted == attempt.unwrap_or("1"))
            && self.name.as_ref().is_none_or(|wanted| name.to_lowercase().contains(&wanted.to_lowercase()))
            && self.since_ms.is_none_or(|since| started_ms >= since)
            && self.until_ms.is_none_or(|until| started_ms <= until)
    }
}

/// The first and last millisecond that the text names.
fn period(text: &str) -> Result<(i64, i64), &'static str> {
    let text = text.trim();
    let in_utc = |time: DateTime| Offset::UTC.to_timestamp(time).ok().map(Timestamp::as_millisecond);
    let day = || in_utc(Date::strptime("%F", text).ok()?.into()).map(|start| (start, start + DAY_MS - 1));
    let with_offset = || text.parse().ok().map(Timestamp::as_millisecond);
    let without_offset = || in_utc(text.parse().ok().filter(|_| text.contains(':'))?);
    let ago = || {
        let age_ms = longpole_model::units::parse_time(text, 1).filter(|_| text.ends_with(char::is_alphabetic))?;
        Timestamp::now().as_millisecond().checked_sub_unsigned(age_ms)
    };
    let instant = || with_offset().or_else(without_offset).or_else(ago).map(|at| (at, at));
    day()
        .or_else(instant)
        .ok_or("give a date such as 2026-03-01, a time such as 2026-03-01T08:00, or an age such as 7d")
}
