//! Finds the server, application and attempt in the address of any of a History Server's pages.

use url::Url;

use crate::address::{unescape, without_parameters};

const TABS: [&str; 9] =
    ["jobs", "stages", "storage", "environment", "executors", "SQL", "StreamingQuery", "streaming", "connect"];
const TAB_PAGES: [&str; 8] = ["job", "stage", "pool", "rdd", "threadDump", "execution", "statistics", "batch"];

#[derive(Debug, PartialEq)]
pub(super) struct Page {
    /// With the path of any proxy, and no slash at its end.
    pub(super) server: String,
    pub(super) application: Option<String>,
    pub(super) attempt: Option<String>,
}

impl Page {
    pub(super) fn of(url: &Url) -> Self {
        let path = segments(url);
        // A proxy's own path may hold either mark, so the last one counts. Every kind of application id has a digit.
        let split = |at: usize| match &path[at..] {
            ["api", "v1"] | ["api", "v1", "version", ..] => Some((&path[..at], &[][..])),
            ["api", "v1", "applications", rest @ ..] => Some((&path[..at], rest)),
            ["history", id, ..] if id.contains(|c: char| c.is_ascii_digit()) => Some((&path[..at], &path[at + 1..])),
            _ => None,
        };
        let (prefix, rest) = (0..path.len()).rev().find_map(split).unwrap_or((without_tab(&path), &[]));
        Self {
            server: server(url, prefix),
            application: rest.first().map(|id| unescape(id)),
            attempt: rest.get(1).filter(|id| id.bytes().all(|byte| byte.is_ascii_digit())).map(|id| (*id).to_owned()),
        }
    }

    /// The other reading of an address such as `/history/spark3/`: all of it is a proxy's path.
    pub(super) fn front(url: &Url) -> Self {
        Self { server: server(url, &segments(url)), application: None, attempt: None }
    }
}

/// A driver's own UI has its pages at its root.
fn without_tab<'a>(path: &'a [&'a str]) -> &'a [&'a str] {
    match path {
        [root @ .., tab, page] if TABS.contains(tab) && TAB_PAGES.contains(page) => root,
        [root @ .., tab] if TABS.contains(tab) => root,
        _ => path,
    }
}

fn segments(url: &Url) -> Vec<&str> {
    url.path().split('/').map(without_parameters).filter(|segment| !segment.is_empty()).collect()
}

fn server(url: &Url, path: &[&str]) -> String {
    path.iter().fold(url.origin().ascii_serialization(), |server, segment| server + "/" + segment)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_page_names_its_server_application_and_attempt() {
        for (path, prefix, application, attempt) in [
            ("", "", None, None),
            ("/?showIncomplete=true", "", None, None),
            ("/stages/stage/?id=3&attempt=0", "", None, None),
            ("/proxy/application_1_2/jobs/", "/proxy/application_1_2", None, None),
            ("/jobs/nightly/", "/jobs/nightly", None, None),
            ("/spark/history/", "/spark/history", None, None),
            ("/history/spark", "/history/spark", None, None),
            ("/history/app-1", "", Some("app-1"), None),
            ("/history/app-1/stages/stage/?id=3&attempt=0#tasks", "", Some("app-1"), None),
            ("/history/application_1_2/2/SQL/execution/?id=4", "", Some("application_1_2"), Some("2")),
            ("/history/history/local-1/jobs/", "/history", Some("local-1"), None),
            (
                "/gateway/default/sparkhistory/history/app-1/1/",
                "/gateway/default/sparkhistory",
                Some("app-1"),
                Some("1"),
            ),
            ("/gw;jsessionid=a/history/app-1;jsessionid=b", "/gw", Some("app-1"), None),
            ("/api/v1/services/shs:80/proxy/", "/api/v1/services/shs:80/proxy", None, None),
            ("/api/v1/services/shs:80/proxy/history/app-1/jobs/", "/api/v1/services/shs:80/proxy", Some("app-1"), None),
            ("/history/spark3/api/v1/applications/app-1", "/history/spark3", Some("app-1"), None),
            ("/shs/api/v1/", "/shs", None, None),
            ("/api/v1/version", "", None, None),
            ("/shs/api/v1/applications?status=completed", "/shs", None, None),
            ("/api/v1/applications/app-1/stages/3/0", "", Some("app-1"), None),
            ("/api/v1/applications/app-1/2/logs", "", Some("app-1"), Some("2")),
        ] {
            let expected = Page {
                server: format!("https://shs:18480{prefix}"),
                application: application.map(str::to_owned),
                attempt: attempt.map(str::to_owned),
            };
            assert_eq!(Page::of(&format!("https://ada:pw@shs:18480{path}").parse().unwrap()), expected, "{path}");
        }
    }
}
