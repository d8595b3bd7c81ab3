//! A running driver's UI, directly or behind YARN's proxy.

use std::time::Duration;

use serde::Deserialize;

use crate::address::escape;
use crate::http::{Client, Method, Request};
use crate::{Attempt, Error, Remote};

const MAX_PAGE_BYTES: u64 = 64 << 20;
/// How often a killed job is looked at, a quarter of a second apart, before the kill counts as refused.
const LOOKS_AFTER_KILL: u32 = 20;

pub struct SparkUi {
    client: Client,
    root: String,
    api: String,
}

impl SparkUi {
    /// `None` unless it is the driver itself that listed `attempt`, at `url`.
    pub fn of(remote: &Remote, url: &str, attempt: &Attempt) -> Result<Option<Self>, Error> {
        let Some(root) = attempt.driver.clone() else { return Ok(None) };
        let api = format!("{root}/api/v1/applications/{}", escape(&attempt.id));
        Ok(Some(Self { client: remote.client(url)?, root, api }))
    }

    /// The reply at a path below the application's own, or `None` for a 404.
    pub fn api(&self, path: &str) -> Result<Option<String>, Error> {
        let request = Request::get(format!("{}{path}", self.api)).header("accept", "application/json");
        match self.client.send(&request, |mut reply| reply.document()) {
            Err(error) if error.status == Some(404) => Ok(None),
            reply => reply.map(Some),
        }
    }

    pub fn page(&self, path: &str) -> Result<String, Error> {
        let bytes =
            self.client.send(&Request::get(format!("{}{path}", self.root)), |mut it| it.bytes(MAX_PAGE_BYTES))?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// As the "kill" link of the jobs page does. Spark answers alike whether it did or not, so the job itself is asked.
    pub fn kill_job(&self, job: u32) -> Result<(), Error> {
        let page = self.page("/jobs/")?;
        if !page.contains("/jobs/job/kill") && self.is_running(job)? {
            return Err(Error::new("the UI offers no way to kill a job; spark.ui.killEnabled may be false"));
        }
        let token = form_token(&page).map(|token| format!("&csrfToken={token}")).unwrap_or_default();
        let url = format!("{}/jobs/job/kill/?id={job}{token}", self.root);
        // YARN's proxy passes on no POST, and Spark allows a GET there for that reason.
        let mut refusal = None;
        for method in [Method::POST, Method::GET] {
            let sent = self.client.send(&Request::new(method, &url), |_| Ok(()));
            for _ in 0..if sent.is_ok() { LOOKS_AFTER_KILL } else { 1 } {
                match self.is_running(job) {
                    Ok(true) => {}
                    Ok(false) => return Ok(()),
                    // A driver whose job is killed usually exits.
                    Err(error) if sent.is_ok() && error.status.is_none() && !error.is_outage() => return Ok(()),
                    Err(error) => return Err(error),
                }
                std::thread::sleep(Duration::from_millis(250));
            }
            refusal = refusal.or(sent.err());
        }
        Err(refusal.unwrap_or_else(|| Error::new("the job runs on; spark.modify.acls may not let this user kill it")))
    }

    fn is_running(&self, job: u32) -> Result<bool, Error> {
        #[derive(Deserialize)]
        struct Job {
            status: String,
        }
        let job = self.api(&format!("/jobs/{job}"))?.and_then(|text| serde_json::from_str::<Job>(&text).ok());
        Ok(job.is_some_and(|job| job.status == "RUNNING"))
    }
}

/// It is a hidden field of a form, or part of a link where a GET is allowed.
fn form_token(page: &str) -> Option<&str> {
    let after = page.split_once("csrfToken\" value=\"").or(page.split_once("csrfToken="))?.1;
    after.split(|c: char| !c.is_ascii_alphanumeric()).next()
}
