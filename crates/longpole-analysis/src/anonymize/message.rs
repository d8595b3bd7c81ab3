//! An error can quote anything, so only the phrases of Spark, the JVM and the cluster managers are kept.

use std::sync::LazyLock;

use longpole_model::redact::HIDDEN;
use regex::bytes::Regex;

use super::{entries, pattern};

static KNOWN: LazyLock<Regex> =
    LazyLock::new(|| pattern(&entries(include_str!("message_phrases.txt")).collect::<Vec<_>>().join("|")));

pub fn error(message: &str) -> String {
    let mut shown = String::new();
    let mut from = 0;
    let end = std::iter::once(message.len()..message.len());
    for phrase in KNOWN.find_iter(message.as_bytes()).map(|it| it.range()).chain(end) {
        let unknown = &message[from..phrase.start];
        if unknown.contains(|c: char| !" .,:()".contains(c)) {
            shown.extend([if unknown.starts_with(": ") { ": " } else { " " }, HIDDEN, " "]);
        } else {
            shown.push_str(unknown);
        }
        from = phrase.end;
        shown.push_str(&message[phrase]);
    }
    shown.trim().to_owned()
}

/// The reader's own warnings hold nothing of the user's but the name of a log's part, or a path or URL in an error.
pub fn warning(warning: &str) -> String {
    static PART: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(line \d+ of ).*?( is (?:cut short|not valid JSON(?:: it is cut short)?|not an event as Spark writes it))?$",
        )
    });
    let warning = PART.replace(warning.as_bytes(), b"${1}a part${2}");
    let warning = String::from_utf8_lossy(&warning);
    warning.split(' ').map(|word| if word.contains('/') { HIDDEN } else { word }).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::evidence::exits;

    #[test]
    fn only_known_phrases_stay() {
        let message = "Job aborted due to stage failure: Task 5 in stage 3.0 failed 4 times, most recent failure: Lost task \
            5.3 in stage 3.0 (TID 12) (db7.acme.io executor 2): com.acme.BadRowException: no account 4711 for 张三";
        let expected = "Job aborted due to stage failure: Task 5 in stage 3.0 failed 4 times, most recent failure: Lost \
            task 5.3 in stage 3.0 (TID 12) *** executor 2 *** BadRowException: ***";
        assert_eq!(error(message), expected);
    }

    /// Every string in that file is a mark or an example, so a mark that is added there must be added to the phrases.
    #[test]
    fn what_tells_failures_apart_stays() {
        let read = |it: &str| {
            (
                exits::memory(it),
                exits::exit_code(it),
                exits::is_preemption(it),
                exits::is_release(it),
                exits::is_disk_full(it),
            )
        };
        for mark in include_str!("../evidence/exits.rs").split('"').skip(1).step_by(2) {
            let message = format!("/home/ann: {mark} on db7");
            assert_eq!(read(&error(&message)), read(&message), "{mark}");
        }
    }

    #[test]
    fn a_warning_loses_its_file_name() {
        assert_eq!(warning("line 4 of /ann is here/log is not valid JSON"), "line 4 of a part is not valid JSON");
        assert_eq!(
            warning("the compressed data is cut after line 9 of ann/log"),
            "the compressed data is cut after line 9 of a part"
        );
    }
}
