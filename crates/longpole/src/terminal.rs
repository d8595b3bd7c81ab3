//! Standard output for reports; standard error for progress and complaints.

use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use longpole_model::diagnosis::Overview;
use longpole_report::{Look, Unreadable};
use longpole_source::Progress;

use crate::load::unreadable;

const DEFAULT_WIDTH: usize = 120;

pub fn look(verbose: bool) -> Look {
    let columns = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok());
    let measured = || terminal_size::terminal_size_of(io::stdout()).map(|(width, _)| usize::from(width.0));
    Look { width: columns.or_else(measured).unwrap_or(DEFAULT_WIDTH).clamp(40, 160), verbose }
}

/// A reader that has gone away, as `head` does, is no error.
pub fn print(report: &str, file: Option<&Path>) -> Result<(), Unreadable> {
    let written = match file {
        Some(file) => std::fs::write(file, anstream::adapter::strip_str(report).to_string()),
        None if report.contains('\x1b') => anstream::stdout().write_all(report.as_bytes()),
        None => io::stdout().write_all(report.as_bytes()),
    };
    match written {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            let name = file.map_or("standard output".into(), Path::to_string_lossy);
            Err(unreadable(&name, &format!("cannot write the report: {error}")))
        }
        _ => Ok(()),
    }
}

pub fn complain(problem: &Unreadable) {
    // There is nowhere left to report a failure to write here.
    let _ = writeln!(io::stderr(), "error: {}: {}", problem.source, problem.error);
}

/// A word on the way, marked as ours because a job's own output may be all around it.
pub fn note(text: &str) {
    let _ = writeln!(io::stderr(), "longpole: {}", longpole_model::redact::printable(text));
}

pub fn warn(overview: &Overview) {
    for warning in &overview.warnings {
        let _ = writeln!(io::stderr(), "warning: {}: {warning}", overview.source);
    }
}

/// Shows a bar on a terminal once `work` has taken a second.
pub fn with_progress<T>(work: impl FnOnce(&Progress) -> T) -> T {
    let progress = &Progress::default();
    if !io::stderr().is_terminal() {
        return work(progress);
    }
    std::thread::scope(|scope| {
        let (_working, done) = mpsc::channel::<()>();
        scope.spawn(move || {
            let still_working =
                |wait_ms| done.recv_timeout(Duration::from_millis(wait_ms)) == Err(RecvTimeoutError::Timeout);
            if !still_working(1000) {
                return;
            }
            let sized = progress.expected() > 0;
            let template =
                if sized { "Reading {wide_bar} {bytes}/{total_bytes} {eta}" } else { "Reading {spinner} {bytes}" };
            let bar =
                ProgressBar::new(0).with_style(ProgressStyle::with_template(template).expect("the template is valid"));
            loop {
                bar.set_length(progress.expected());
                bar.set_position(progress.read());
                if !still_working(100) {
                    break bar.finish_and_clear();
                }
            }
        });
        work(progress)
    })
}
