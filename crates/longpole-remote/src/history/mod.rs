//! A Spark History Server. Only its list and its downloads are used, since any other request makes it replay a log.

mod page;

use std::cmp::Reverse;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

use jiff::Timestamp;
use serde::Deserialize;

use self::page::Page;
use crate::address::{self, Address, escape};
use crate::http::{Client, Request};
use crate::store::WEBHDFS_ROOT;
use crate::{Error, Remote};

/// How much of each end of a download is looked at.
const END_BYTES: u64 = 512;

pub struct HistoryServer {
    client: Client,
    page: Page,
}

/// One try at an application, which has one log.
#[derive(Clone, Debug)]
pub struct Attempt {
    pub id: String,
    pub attempt: Option<String>,
    pub name: String,
    pub version: Option<String>,
    pub started_ms: i64,
    /// None until the log records an end.
    pub duration_ms: Option<u64>,
    /// Its page, safe to show.
    pub url: String,
}

#[derive(Deserialize)]
struct Application {
    id: String,
    name: Option<String>,
    attempts: Vec<ListedAttempt>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ListedAttempt {
    attempt_id: Option<String>,
    start_time_epoch: i64,
    end_time_epoch: i64,
    completed: bool,
    app_spark_version: Option<String>,
}

impl HistoryServer {
    /// Any web address but that of WebHDFS is taken for one.
    pub fn may_be_at(url: &str) -> bool {
        Address::parse(url).is_some_and(|at| matches!(&*at.scheme, "http" | "https") && !url.contains(WEBHDFS_ROOT))
    }

    /// `url` may be that of any of its pages.
    pub fn new(remote: &Remote, url: &str) -> Result<Self, Error> {
        Ok(Self { client: remote.client(url)?, page: Page::of(&address::web(url)?) })
    }

    /// What the URL names; else the applications with these ids; else all that started since then. The latest first.
    pub fn attempts(&self, ids: &[String], since_ms: Option<i64>) -> Result<Vec<Attempt>, Error> {
        let ids = if self.page.application.is_some() { self.page.application.as_slice() } else { ids };
        let applications = match ids {
            [] => self.all_applications(since_ms)?,
            ids => ids.iter().map(|id| self.application(id)).collect::<Result<_, _>>()?,
        };
        let mut attempts: Vec<_> = applications.iter().flat_map(|application| self.attempts_of(application)).collect();
        attempts.sort_by_key(|attempt| Reverse(attempt.started_ms));
        let Some(wanted) = &self.page.attempt else { return Ok(attempts) };
        let known: Vec<_> = attempts.iter().filter_map(|attempt| attempt.attempt.clone()).collect();
        // YARN links to attempt 1 of an application that numbers none.
        attempts.retain(|attempt| attempt.attempt.as_deref().unwrap_or("1") == wanted);
        if attempts.is_empty() {
            let known = if known.is_empty() { "only one".to_owned() } else { known.join(", ") };
            return Err(Error::new(format!("the application has no attempt {wanted}; it has {known}")));
        }
        Ok(attempts)
    }

    /// The attempt's log, as a zip in a nameless temporary file. The server sends no ranges, so a retry starts over.
    pub fn download(&self, attempt: &Attempt, on_bytes: impl Fn(u64)) -> Result<File, Error> {
        let url = format!("{}/{}/logs", self.api(), path_of(&attempt.id, attempt.attempt.as_deref()));
        let unsaved = |error: io::Error| Error::new(format!("the download cannot be saved (see TMPDIR): {error}"));
        self.client.send(&Request::get(&url), |mut reply| {
            let mut file = tempfile::tempfile().map_err(unsaved)?;
            reply.copy_to(&mut file, &on_bytes)?;
            let (size, [start, end]) = ends(&mut file).map_err(unsaved)?;
            reply.check_is_no_page(&start)?;
            if !start.is_empty() && !start.starts_with(b"P") {
                return Err(Error::new("the answer is not the zip that a History Server sends"));
            }
            // A proxy may hide a cut, but a whole zip ends in a directory.
            if !end.windows(4).any(|mark| mark == b"PK\x05\x06") {
                return Err(Error::passing(format!("the download was cut after {size} bytes")));
            }
            Ok(file)
        })
    }

    fn api(&self) -> String {
        format!("{}/api/v1/applications", self.page.server)
    }

    fn all_applications(&self, since_ms: Option<i64>) -> Result<Vec<Application>, Error> {
        let since = since_ms.and_then(|ms| Timestamp::from_millisecond(ms).ok());
        let query = since.map(|since| since.strftime("?minDate=%F").to_string()).unwrap_or_default();
        self.client.json(&(self.api() + &query)).map_err(|error| {
            with_hint(error, "No History Server is there; give the address of its front page, with any proxy's path")
        })
    }

    fn application(&self, id: &str) -> Result<Application, Error> {
        self.client.json(&format!("{}/{}", self.api(), escape(id))).map_err(|error| {
            let hint = format!(
                "The server may not have seen {id} yet, or have cleaned it up; `longpole list` shows what it has"
            );
            with_hint(error, &hint)
        })
    }

    fn attempts_of(&self, application: &Application) -> impl Iterator<Item = Attempt> {
        application.attempts.iter().map(|listed| Attempt {
            id: application.id.clone(),
            attempt: listed.attempt_id.clone(),
            name: application.name.clone().unwrap_or_default(),
            version: listed.app_spark_version.clone().filter(|version| !version.is_empty()),
            started_ms: listed.start_time_epoch,
            duration_ms: listed
                .completed
                .then(|| listed.end_time_epoch.saturating_sub(listed.start_time_epoch).max(0) as u64),
            url: format!("{}/history/{}", self.page.server, path_of(&application.id, listed.attempt_id.as_deref())),
        })
    }
}

fn path_of(id: &str, attempt: Option<&str>) -> String {
    attempt.map_or_else(|| escape(id), |attempt| format!("{}/{}", escape(id), escape(attempt)))
}

/// Says more about a 404.
fn with_hint(error: Error, hint: &str) -> Error {
    if error.status == Some(404) { Error { message: format!("{error}. {hint}"), ..error } } else { error }
}

/// The file's size, and its first and last bytes. It is left at its start.
fn ends(file: &mut File) -> io::Result<(u64, [Vec<u8>; 2])> {
    let (size, mut ends) = (file.stream_position()?, [Vec::new(), Vec::new()]);
    for (bytes, at) in ends.iter_mut().zip([0, size.saturating_sub(END_BYTES)]) {
        file.seek(SeekFrom::Start(at))?;
        Read::by_ref(file).take(END_BYTES).read_to_end(bytes)?;
    }
    file.rewind()?;
    Ok((size, ends))
}
