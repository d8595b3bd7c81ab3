//! Words an answer that is no success.

use std::time::Duration;

use serde_json::Value;

use super::reply::{Reply, is_page};
use crate::Error;

const MAX_BODY_BYTES: u64 = 64 << 10;
const MAX_REASON_CHARS: usize = 300;

pub(super) fn of(mut reply: Reply, secrets: &[String]) -> Error {
    let status = reply.status.as_u16();
    let meaning = match status {
        401 => "the server wants a login",
        403 => "access is denied",
        404 => "it was not found",
        407 => "the proxy wants a login",
        412 => "it was replaced while it was being read; try again",
        429 => "the server is too busy",
        500.. => "the server failed",
        _ => "the server refused the request",
    };
    let mut message = format!("{meaning} ({status}");
    if let Some(reason) = reply.bytes(MAX_BODY_BYTES).ok().and_then(|body| reason(&body)) {
        let secrets = secrets.iter().filter(|secret| !secret.is_empty());
        let reason = secrets.fold(reason, |reason, secret| reason.replace(secret, "***"));
        let first_line = reason.lines().next().unwrap_or_default().trim_end_matches('.');
        message.extend(": ".chars().chain(first_line.chars().take(MAX_REASON_CHARS)));
    }
    message.push(')');
    if matches!(status, 401 | 403) {
        message += &format!(". {}", reply.advice);
    }
    let asked = reply.header("retry-after").and_then(|seconds| seconds.parse().ok());
    let may_pass = matches!(status, 408 | 429 | 500 | 502..=504);
    let retry_after = may_pass.then(|| Duration::from_secs(asked.unwrap_or(0)));
    Error { retry_after, ..Error::new(message).with_status(status) }
}

/// The server's own words, in the forms of S3, Azure, Google, Hadoop and Spark.
fn reason(body: &[u8]) -> Option<String> {
    let text = std::str::from_utf8(body).ok().filter(|_| !is_page(body))?.trim_start_matches('\u{feff}').trim();
    let parts: Vec<String> = if text.starts_with('<') {
        let xml = roxmltree::Document::parse(text).ok()?;
        let field = |name: &&str| Some(xml.descendants().find(|node| node.has_tag_name(*name))?.text()?.to_owned());
        ["Code", "Message"].iter().filter_map(field).collect()
    } else if let Ok(json) = serde_json::from_str::<Value>(text) {
        let paths = ["/RemoteException/exception", "/RemoteException/message", "/error/message", "/error", "/message"];
        paths.iter().filter_map(|path| Some(json.pointer(path)?.as_str()?.to_owned())).collect()
    } else {
        vec![text.to_owned()]
    };
    Some(parts.join(": ")).filter(|reason| !reason.is_empty())
}
