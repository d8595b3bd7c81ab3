//! Reads a log's parts into runs, and words what is wrong with them.

use std::io;

use longpole_model::Run;
use longpole_model::redact::printable;
use longpole_source::{Content, Progress, Text};

use crate::event::{Event, Line};
use crate::fold::Fold;
use crate::layout::{Log, group, missing_parts};
use crate::pipeline::{self, Cores, Sink, Stopped};
use crate::{Error, sniff};

/// Further bad lines are counted rather than named.
const NAMED_BAD_LINES: u64 = 5;

pub enum Opened {
    /// One run, or several if logs were joined end to end.
    Runs(Vec<Run>),
    Archive(Vec<Log>),
    /// A file that the caller of [`read_unless`] knows by its first bytes.
    Other(Text),
}

pub fn read(log: Log, cores: &Cores, progress: &Progress) -> Result<Opened, Error> {
    read_unless(|_| false, log, cores, progress)
}

pub fn read_unless(is_other: fn(&[u8]) -> bool, log: Log, cores: &Cores, progress: &Progress) -> Result<Opened, Error> {
    let several = log.parts.len() > 1;
    let mut reader = Reader::default();
    log.gaps.into_iter().for_each(|gap| reader.fold.note_gap(gap));
    let mut first_error = None;
    for part in log.parts {
        reader.part = several.then(|| printable(part.split_name().1).into_owned());
        reader.line = 0;
        let delivery = part.delivery();
        let content = match part.open(progress) {
            Ok(Content::Text(text)) if !several && is_other(text.head()) => return Ok(Opened::Other(text)),
            content => content,
        };
        let checked = content.map_err(Error::from).and_then(|content| match &content {
            Content::Text(text) => sniff::check(text.head()).map(|()| content),
            Content::Archive(_) => Ok(content),
        });
        delivery.check()?;
        match checked {
            Ok(Content::Text(text)) => {
                let stopped = pipeline::run(text, &mut reader, cores);
                delivery.check()?;
                reader.end_part(stopped)?;
            }
            Ok(Content::Archive(blobs)) if !several => return Ok(Opened::Archive(group(blobs))),
            // A part that was just opened is empty.
            Err(Error::Empty) if several => first_error = first_error.or(Some(Error::Empty)),
            unreadable => {
                let error = unreadable.err().unwrap_or(Error::NotALog);
                reader.fold.note_gap(format!("{} could not be read: {error}", reader.subject()));
                first_error = first_error.or(Some(error));
            }
        }
    }
    if !reader.saw_event {
        return Err(first_error.unwrap_or(Error::NotALog));
    }
    reader.finish_run();
    Ok(Opened::Runs(reader.runs))
}

#[derive(Default)]
struct Reader {
    fold: Fold,
    runs: Vec<Run>,
    /// The file being read, if there are several.
    part: Option<String>,
    line: u64,
    /// The line that a warning names: `line`, less any blank ones after a cut.
    last_line: u64,
    saw_event: bool,
    /// Databricks' context id and the part that should come next.
    rollover: Option<(i64, u64)>,
    /// Where the data stopped early. That is a gap only if more follows or the run has ended.
    cut: Option<String>,
    /// The last line so far is not whole. It is a bad line if another follows in the same part.
    cut_line: bool,
    too_deep: bool,
}

impl Reader {
    fn subject(&self) -> &str {
        self.part.as_deref().unwrap_or("the log")
    }

    fn place(&self) -> String {
        let line = self.last_line;
        self.part.as_ref().map_or_else(|| format!("line {line}"), |part| format!("line {line} of {part}"))
    }

    fn end_part(&mut self, stopped: Stopped) -> Result<(), Error> {
        if std::mem::take(&mut self.cut_line) {
            self.cut = Some(format!("{} is cut short", self.place()));
        }
        match stopped {
            _ if self.too_deep => return Err(Error::PlanTooDeep(self.line)),
            Stopped::Done => {}
            Stopped::LineTooLong => return Err(Error::LineTooLong(self.line + 1)),
            Stopped::Failed(error) if error.raw_os_error().is_some() => return Err(Error::Source(error.into())),
            Stopped::Failed(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                self.cut = Some(format!("the compressed data is cut after {}", self.place()));
            }
            Stopped::Failed(error) => {
                self.cut = None;
                self.fold.note_gap(format!(
                    "the compressed data is corrupt ({error}); nothing was read past {}",
                    self.place()
                ));
            }
        }
        Ok(())
    }

    fn finish_run(&mut self) {
        let mut fold = std::mem::take(&mut self.fold);
        match self.cut.take() {
            Some(cut) if fold.has_ended() => fold.note_gap(cut),
            Some(cut) => fold.warn(cut),
            None => {}
        }
        if let Some(unnamed @ 1..) = fold.bad_lines().checked_sub(NAMED_BAD_LINES) {
            fold.warn(format!("{unnamed} more of the lines could not be read"));
        }
        self.runs.push(fold.finish());
        self.rollover = None;
    }

    fn bad_line(&mut self, problem: &str) {
        if self.fold.count_bad_line() <= NAMED_BAD_LINES {
            self.fold.warn(format!("{} {problem}", self.place()));
        }
    }

    fn event(&mut self, event: Event<'_>) {
        let another_application = match &event {
            Event::LogStart(_) => self.fold.has_started() && (self.line > 1 || self.part.is_none()),
            Event::ApplicationStart(start) => self.fold.is_another_application(start),
            Event::DatabricksHeader(header) => self.rollover.is_some_and(|(context, _)| context != header.context),
            _ => false,
        };
        if another_application {
            self.finish_run();
        }
        if let Some(cut) = self.cut.take() {
            self.fold.note_gap(cut);
        }
        if let Event::DatabricksHeader(header) = &event {
            if let Some(gap) = missing_parts(self.rollover.map_or(0, |(_, next)| next), header.rollover.0) {
                self.fold.note_gap(format!("{gap} (Databricks numbers them from 0)"));
            }
            self.rollover = Some((header.context, header.rollover.0 + 1));
        }
        self.saw_event |= !matches!(event, Event::Unknown);
        self.fold.apply(event);
    }
}

impl Sink for Reader {
    fn take(&mut self, line: Line<'_>) -> bool {
        if line != Line::Blank && std::mem::take(&mut self.cut_line) {
            self.bad_line("is not valid JSON: it is cut short");
        }
        self.line += 1;
        if !self.cut_line {
            self.last_line = self.line;
        }
        match line {
            Line::Event(event) => self.event(event),
            Line::Blank => {}
            Line::Cut => self.cut_line = true,
            Line::NotJson => self.bad_line("is not valid JSON"),
            Line::NotAnEvent => self.bad_line("is not an event as Spark writes it"),
            Line::PlanTooDeep => self.too_deep = true,
        }
        !self.too_deep
    }
}
