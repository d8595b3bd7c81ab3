//! Runs as JSON Lines or CSV, one at a time.

use std::io::{self, Write};

use longpole_model::history::{Ending, RecordedRun};

use super::phrases;

type Column = (&'static str, fn(&RecordedRun) -> String);

const COLUMNS: [Column; 26] = [
    ("id", |run| run.id.to_string()),
    ("job", |run| text(Some(&run.job))),
    ("application_id", |run| text(run.summary.application_id.as_ref())),
    ("attempt", |run| number(run.summary.attempt.as_ref().and_then(|attempt| attempt.parse::<u32>().ok()))),
    ("name", |run| text(run.summary.name.as_ref())),
    ("source", |run| text(Some(&run.summary.source))),
    ("queue", |run| text(run.summary.queue.as_ref())),
    ("started", |run| phrases::date(run.summary.started_ms, "%Y-%m-%dT%H:%M:%SZ")),
    ("started_ms", |run| run.summary.started_ms.to_string()),
    ("duration_ms", |run| run.summary.duration_ms.to_string()),
    ("idle_ms", |run| run.summary.idle_ms.to_string()),
    ("ending", |run| ending(run).to_owned()),
    ("experiment", |run| run.experiment.to_string()),
    ("input_bytes", |run| run.summary.input_bytes.to_string()),
    ("input_rows", |run| run.summary.input_rows.to_string()),
    ("output_bytes", |run| run.summary.output_bytes.to_string()),
    ("output_rows", |run| run.summary.output_rows.to_string()),
    ("shuffle_write_bytes", |run| run.summary.shuffle_write_bytes.to_string()),
    ("disk_spill_bytes", |run| run.summary.disk_spill_bytes.to_string()),
    ("gc_ms", |run| run.summary.gc_ms.to_string()),
    ("tasks", |run| run.summary.tasks.to_string()),
    ("peak_cores", |run| run.summary.peak_cores.to_string()),
    ("held_core_ms", |run| run.summary.held_core_ms.to_string()),
    ("money", |run| number(run.summary.money)),
    ("first_rule", |run| text(run.summary.findings.first().map(|finding| &finding.rule))),
    ("first_saving_ms", |run| number(run.summary.findings.first().and_then(|finding| finding.saving_ms))),
];

pub enum Export<W: Write> {
    JsonLines(W),
    Csv(Box<csv::Writer<W>>),
}

impl<W: Write> Export<W> {
    /// Writes the headings.
    pub fn csv(output: W) -> io::Result<Self> {
        // Quotes keep a semicolon from starting a cell where that is the spreadsheet's separator.
        let mut writer = csv::WriterBuilder::new().quote_style(csv::QuoteStyle::NonNumeric).from_writer(output);
        writer.write_record(COLUMNS.map(|(heading, _)| heading)).map_err(io_error)?;
        Ok(Self::Csv(Box::new(writer)))
    }

    pub fn write(&mut self, run: &RecordedRun) -> io::Result<()> {
        match self {
            Self::JsonLines(output) => {
                serde_json::to_writer(&mut *output, run)?;
                output.write_all(b"\n")
            }
            Self::Csv(writer) => writer.write_record(COLUMNS.map(|(_, cell)| cell(run))).map_err(io_error),
        }
    }

    pub fn finish(self) -> io::Result<()> {
        match self {
            Self::JsonLines(mut output) => output.flush(),
            Self::Csv(mut writer) => writer.flush(),
        }
    }
}

/// Keeps the kind, by which a closed pipe is known.
fn io_error(error: csv::Error) -> io::Error {
    match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
        _ => error.into(),
    }
}

/// An apostrophe keeps a spreadsheet from running a formula, or making a number of a name.
fn text(text: Option<&String>) -> String {
    let text = text.map_or("", String::as_str);
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    if is_formula || text.trim().parse::<f64>().is_ok() { format!("'{text}") } else { text.to_owned() }
}

fn number(number: Option<impl ToString>) -> String {
    number.map(|number| number.to_string()).unwrap_or_default()
}

fn ending(run: &RecordedRun) -> &'static str {
    match run.summary.ending {
        Ending::Succeeded => "succeeded",
        Ending::Failed => "failed",
        Ending::Unfinished => "unfinished",
    }
}
