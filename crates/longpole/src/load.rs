//! Reads every log in the given sources, in parallel, and keeps only what the caller makes of each run.

use std::io;
use std::path::{Path, PathBuf};

use longpole_model::Run;
use longpole_model::redact::printable;
use longpole_report::Unreadable;
use longpole_source::{Blob, Progress};
use longpole_spark::{Cores, Error, Log, Opened};
use rayon::prelude::*;

use crate::access::Access;

pub type Loaded<T> = Vec<Result<T, Unreadable>>;

pub struct Loader<'a, F> {
    access: &'a Access,
    cores: Cores,
    progress: Progress,
    /// Gets each run and the name of its log.
    digest: F,
}

impl<'a, T: Send, F: Fn(Run, &str) -> T + Sync> Loader<'a, F> {
    pub fn new(access: &'a Access, progress: &Progress, digest: F) -> Self {
        let cores = Cores::new(std::thread::available_parallelism().map_or(1, usize::from));
        Self { access, cores, progress: progress.clone(), digest }
    }

    /// One list for each source, in their order. Files named side by side count as one source, since they may be parts of one log.
    pub fn load(&self, sources: &[PathBuf]) -> Vec<Loaded<T>> {
        let is_file = |path: &PathBuf| path.is_file();
        let mut listed = Vec::new();
        for paths in sources.chunk_by(|a, b| is_file(a) && is_file(b)) {
            let name = paths[0].display().to_string();
            match paths.iter().map(|path| list(path, self.access)).collect::<Result<Vec<_>, _>>() {
                Ok(blobs) if is_file(&paths[0]) => {
                    let logs = longpole_spark::group(blobs.into_iter().flatten().collect());
                    listed.extend(logs.into_iter().map(|log| (log.name.clone(), Ok(vec![log]))));
                }
                Ok(blobs) => listed.push((name, Ok(longpole_spark::group(blobs.into_iter().flatten().collect())))),
                Err(error) => listed.push((name, Err(error))),
            }
        }
        listed.iter().flat_map(|(_, logs)| logs.iter().flatten()).for_each(|log| self.progress.expect(log.size()));
        let read = |(name, logs): (String, Result<Vec<Log>, String>)| match logs {
            Ok(logs) => self.read_all(&name, logs),
            Err(error) => vec![Err(unreadable(&name, &error))],
        };
        in_parallel(listed, read)
    }

    fn read_all(&self, name: &str, logs: Vec<Log>) -> Loaded<T> {
        let loaded: Loaded<T> = in_parallel(logs, |log| self.read(log)).into_iter().flatten().collect();
        if loaded.is_empty() { vec![Err(unreadable(name, &Error::NoLogs))] } else { loaded }
    }

    fn read(&self, log: Log) -> Loaded<T> {
        let (name, expected) = (log.name.clone(), log.is_expected());
        match longpole_spark::read(log, &self.cores, &self.progress) {
            Ok(Opened::Runs(runs)) => runs.into_iter().map(|run| Ok((self.digest)(run, &name))).collect(),
            Ok(Opened::Archive(logs)) => {
                logs.iter().for_each(|log| self.progress.expect(log.size()));
                in_parallel(logs, |log| self.read(log)).into_iter().flatten().collect()
            }
            Err(error) if !expected && error.is_other_kind_of_file() => Vec::new(),
            Err(error) => vec![Err(unreadable(&name, &error))],
        }
    }
}

/// One item stays on this thread, which spares a small log the start of a pool.
fn in_parallel<I: Send, O: Send>(items: Vec<I>, work: impl Fn(I) -> O + Sync + Send) -> Vec<O> {
    if items.len() < 2 {
        items.into_iter().map(work).collect()
    } else {
        items.into_par_iter().with_max_len(1).map(work).collect()
    }
}

fn list(path: &Path, access: &Access) -> Result<Vec<Blob>, String> {
    if let Some(url) = path.to_str().filter(|path| longpole_remote::is_url(path)) {
        let blob = |object: longpole_remote::Object| {
            let start = longpole_source::Arrived::Start(Box::new(object.stream()));
            Blob::download(object.url, object.size, !object.path.is_empty(), || Ok(start))
        };
        let objects = access.connection.remote()?.list(url).map_err(|error| error.to_string())?;
        return Ok(objects.into_iter().map(blob).collect());
    }
    if path == Path::new("-") {
        return Ok(vec![Blob::stream("standard input", io::stdin())]);
    }
    longpole_source::list(path).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => {
            "no such file or folder. Give an event log, or the folder that spark.eventLog.dir names".to_owned()
        }
        _ => error.to_string(),
    })
}

pub fn unreadable(name: &str, error: &dyn std::fmt::Display) -> Unreadable {
    // A name can be a URL with a password or a signature in it.
    let name = longpole_remote::shown(name);
    let source =
        if name.contains("://") { longpole_model::redact::Redactor::default().text(&name) } else { printable(&name) };
    Unreadable { source: source.into_owned(), error: printable(&error.to_string()).into_owned() }
}
