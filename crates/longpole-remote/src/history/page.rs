//! Finds the server, application and attempt in the address of any of a History Server's pages.

use url::Url;

use crate::address::unescape;

#[derive(Debug, PartialEq)]
pub(super) struct Page {
    /// With the path of any proxy, and no slash at its end.
    pub(super) server: String,
    pub(super) application: Option<String>,
    pub(super) attempt: Option<String>,
}

impl Page {
    pub(super) fn of(url: &Url) -> Self {
        let path: Vec<_> = url.path().split('/').filter(|segment| !segment.is_empty()).collect();
        // A proxy's own path may hold "history" too, but every kind of application id has a digit.
        let names_application = |pair: &[&str]| pair[0] == "history" && pair[1].contains(|c: char| c.is_ascii_digit());
        let (prefix, rest) = if let Some(at) = path.windows(2).rposition(|pair| pair == ["api", "v1"]) {
            (&path[..at], path[at + 2..].strip_prefix(&["applications"]).unwrap_or_default())
        } else if let Some(at) = path.windows(2).rposition(names_application) {
            (&path[..at], &path[at + 1..])
        } else {
            (&path[..], &[][..])
        };
        let origin = url.origin().ascii_serialization();
        Self {
            server: prefix.iter().fold(origin, |server, segment| server + "/" + segment),
            application: rest.first().map(|id| unescape(id)),
            attempt: rest.get(1).filter(|id| id.bytes().all(|byte| byte.is_ascii_digit())).map(|id| (*id).to_owned()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_page_names_its_server_application_and_attempt() {
        for (path, prefix, application, attempt) in [
            ("", "", None, None),
            ("/?showIncomplete=true", "", None, None),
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
