//! Finds the logs at a URL.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::sync::Arc;

use longpole_remote::{Attempt, Error, HistoryServer, Object, Remote};
use longpole_source::{Arrived, Blob, Progress};
use longpole_spark::Log;

use crate::access::Selection;

/// Most logs are small, so the time goes in waiting for each to start.
const STORE_REQUESTS: usize = 32;
/// A History Server zips each log as it sends it, and has other users.
const SERVER_REQUESTS: usize = 4;
/// The clocks of the driver and the store may differ.
const CLOCK_SKEW_MS: i64 = 3_600_000;

pub(super) struct Found {
    pub(super) logs: Vec<(Log, Option<Attempt>)>,
    /// How many to wait for at a time.
    pub(super) requests: usize,
}

/// Leaves out the logs that are known not to be selected without reading them.
pub(super) fn find(remote: &Remote, url: &str, selection: &Selection, progress: &Progress) -> Result<Found, Error> {
    if !HistoryServer::may_be_at(url) {
        return in_store(remote, url, selection);
    }
    let server = Arc::new(HistoryServer::new(remote, url)?);
    let (mut attempts, mut unknown) = (Vec::new(), Vec::new());
    for one in selection.by_application() {
        match one.attempts_on(&server) {
            Err(error) if error.status() == Some(404) && selection.ids.len() > 1 => {
                unknown.push((failing(longpole_remote::shown(url), error), None));
            }
            found => attempts.extend(found?),
        }
    }
    attempts.sort_by_key(|attempt| Reverse(attempt.started_ms));
    let log = |attempt: Attempt| {
        let (server, wanted, progress) = (server.clone(), attempt.clone(), progress.clone());
        let download = move || Ok(Arrived::Whole(server.download(&wanted, |bytes| progress.advance(bytes))?));
        (Log::of(Blob::download(attempt.url.clone(), 0, false, download)), Some(attempt))
    };
    Ok(Found { logs: attempts.into_iter().map(log).chain(unknown).collect(), requests: SERVER_REQUESTS })
}

fn in_store(remote: &Remote, url: &str, selection: &Selection) -> Result<Found, Error> {
    let mut listing = remote.survey(url)?;
    listing.objects.retain(|object| !longpole_source::is_clutter(&object.path));
    listing.unlisted.retain(|(url, _)| !url.rsplit('/').next().is_some_and(longpole_source::is_clutter));
    let is_too_old = |object: &&Object| {
        let times = object.modified.zip(selection.since_ms);
        times.is_some_and(|(modified, since_ms)| modified.as_millisecond() + CLOCK_SKEW_MS < since_ms)
    };
    let too_old: HashSet<_> = listing.objects.iter().filter(is_too_old).map(|object| object.url.clone()).collect();
    let mut logs = longpole_spark::group(listing.objects.into_iter().map(blob).collect());
    logs.retain(|log| !log.part_names().all(|name| too_old.contains(name)));
    logs.extend(listing.unlisted.into_iter().map(|(url, error)| failing(url, error)));
    // Spark names a log for its application. Databricks does not, so if an id is in no name, all are read.
    let is_named_for = |log: &Log, id: &str| {
        log.name.split(id).skip(1).any(|after| !after.starts_with(|next: char| next.is_ascii_alphanumeric()))
    };
    let ids = || selection.ids.iter();
    if ids().len() > 0 && ids().all(|id| logs.iter().any(|log| is_named_for(log, id))) {
        logs.retain(|log| ids().any(|id| is_named_for(log, id)));
    }
    Ok(Found { logs: logs.into_iter().map(|log| (log, None)).collect(), requests: STORE_REQUESTS })
}

/// Stands for what could not be listed, so that it is reported beside the logs that could.
fn failing(url: String, error: Error) -> Log {
    Log::of(Blob::download(url, 0, true, || Err(error.into())))
}

fn blob(object: Object) -> Blob {
    let mut stream = object.stream();
    Blob::download(object.url, object.size, !object.path.is_empty(), move || {
        stream.fill()?;
        Ok(Arrived::Start(Box::new(stream)))
    })
}
