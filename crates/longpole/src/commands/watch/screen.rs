//! Where a watch writes: a view that is drawn over on a terminal, and lines anywhere else.

use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use longpole_analysis::live::Alarms;
use longpole_model::Diagnosis;
use longpole_model::live::{Alert, Snapshot, Subject};
use longpole_report::{flink, live as report};

use super::Format;
use crate::terminal;

/// In a pipe, the same stages get a new line only so often.
const LINE_INTERVAL: Duration = Duration::from_secs(15);

pub struct Screen {
    format: Format,
    view: Option<ProgressBar>,
    /// When lines of progress were last written, and of which stages.
    last_lines: Option<(Instant, Vec<u32>)>,
    is_closed: bool,
}

impl Screen {
    pub fn new(format: Format) -> Self {
        let style = ProgressStyle::with_template("{msg}").expect("the template is valid");
        let view = ProgressBar::with_draw_target(None, ProgressDrawTarget::stdout()).with_style(style);
        let is_live = format == Format::Text && io::stdout().is_terminal() && !view.is_hidden();
        Self { format, view: is_live.then_some(view), last_lines: None, is_closed: false }
    }

    pub fn is_closed(&self) -> bool {
        self.is_closed
    }

    pub fn progress(&mut self, snapshot: &Snapshot, alarms: &Alarms) {
        let stages: Vec<u32> = snapshot.stages.iter().map(|stage| stage.id).collect();
        if let Some(view) = &self.view {
            draw(view, report::view(snapshot, alarms.raised(), terminal::look(false)));
        } else if self.format == Format::Json {
            self.write(&format!("{}\n", report::progress_json(snapshot)));
        } else if self.last_lines.as_ref().is_none_or(|(at, last)| *last != stages || at.elapsed() >= LINE_INTERVAL) {
            self.write(&report::progress_lines(snapshot));
            self.last_lines = Some((Instant::now(), stages));
        }
    }

    pub fn flink_progress(&mut self, jobs: &[Diagnosis]) {
        match (&self.view, self.format) {
            (Some(view), _) => draw(view, flink::view(jobs, terminal::look(false))),
            (None, Format::Json) => jobs.iter().for_each(|job| self.write(&format!("{}\n", flink::progress_json(job)))),
            (None, Format::Text) => jobs.iter().for_each(|job| self.write(&flink::progress_line(job))),
        }
    }

    /// For one of several jobs, while the view goes on.
    pub fn ended(&mut self, subject: &Subject, reason: &str) {
        self.write(&match self.format {
            Format::Text => report::ended_line(subject, reason),
            Format::Json => format!("{}\n", report::ended_json(subject, reason)),
        });
    }

    pub fn alert(&mut self, alert: &Alert) {
        self.write(&match self.format {
            Format::Text => report::alert_line(alert),
            Format::Json => format!("{}\n", report::alert_json(alert)),
        });
    }

    pub fn end(&mut self, subject: &Subject, reason: &str) {
        self.view.take().inspect(|view| view.finish_and_clear());
        self.ended(subject, reason);
    }

    fn write(&mut self, lines: &str) {
        let write = || anstream::stdout().write_all(lines.as_bytes());
        self.is_closed |= self.view.as_ref().map_or_else(write, |view| view.suspend(write)).is_err();
    }
}

fn draw(view: &ProgressBar, drawn: String) {
    let is_plain = anstream::AutoStream::choice(&io::stdout()) == anstream::ColorChoice::Never;
    view.set_message(if is_plain { anstream::adapter::strip_str(&drawn).to_string() } else { drawn });
}
