use clap::Args;
use longpole_remote::{Attempt, HistoryServer};
use longpole_report::Unreadable;
use longpole_report::list::{self as report, Listed};

use super::{Outcome, TextOrJson};
use crate::access::Access;
use crate::load::unreadable;
use crate::terminal;

#[derive(Args)]
#[command(after_help = "Examples:
  longpole list http://history:18080 --name nightly --since 7d
  longpole diagnose http://history:18080 --name nightly --since 7d     the same ones, diagnosed")]
pub struct Arguments {
    /// The address of a Spark History Server, or of any of its pages
    #[arg(value_name = "URL")]
    server: String,
    #[arg(long, value_enum, default_value = "text")]
    format: TextOrJson,
    #[command(flatten)]
    access: Access,
}

pub fn run(arguments: &Arguments) -> Result<Outcome, Unreadable> {
    let attempts = attempts(arguments).map_err(|error| unreadable(&arguments.server, &error));
    let (attempts, errors) = attempts.map_or_else(|error| (Vec::new(), vec![error]), |attempts| (attempts, Vec::new()));
    errors.iter().for_each(terminal::complain);
    let listed: Vec<_> = attempts.into_iter().map(listed).collect();
    match arguments.format {
        TextOrJson::Json => terminal::print(&report::json(&listed, &errors), None)?,
        TextOrJson::Text if errors.is_empty() => terminal::print(&report::text(&listed, terminal::look(false)), None)?,
        TextOrJson::Text => {}
    }
    Ok(Outcome::of(&errors, None, None))
}

fn attempts(Arguments { server, access, .. }: &Arguments) -> Result<Vec<Attempt>, Box<dyn std::error::Error>> {
    if !HistoryServer::may_be_at(server) {
        return Err(
            "only a History Server, at http:// or https://, keeps a list; give other sources to `longpole diagnose`"
                .into(),
        );
    }
    let server = HistoryServer::new(&access.connection.remote()?, server)?;
    Ok(access.selection.attempts_on(&server)?)
}

fn listed(attempt: Attempt) -> Listed {
    let redactor = longpole_model::redact::Redactor::default();
    let clean = |text: String| redactor.text(&text).into_owned();
    let started = jiff::Timestamp::from_millisecond(attempt.started_ms).ok();
    Listed {
        id: clean(attempt.id),
        attempt: attempt.attempt.map(clean),
        name: clean(attempt.name),
        version: attempt.version.map(clean),
        started_ms: attempt.started_ms,
        started: started.map(|time| time.strftime("%F %R").to_string()).unwrap_or_default(),
        duration_ms: attempt.duration_ms,
        source: attempt.url,
    }
}
