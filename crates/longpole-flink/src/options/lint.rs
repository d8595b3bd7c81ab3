//! What is wrong with each of a set of Flink options.

use longpole_model::redact::Redactor;
use longpole_model::units::shorten;
use longpole_model::{Finding, Fix, Quantity, SettingChange, Severity, Version};

use super::combinations::contradictions;
use super::{KNOWN, Known, NEWEST};
use crate::advice::state::{NEW_KEY_GROUPS, RESTART, expiring};

/// Families whose members users and plugins name freely.
const OPEN_FAMILIES: [&str; 9] = [
    "metrics.reporter.",
    "traces.reporter.",
    "events.reporter.",
    "containerized.",
    "external-resource.",
    "flink.hadoop.",
    "flink.yarn.",
    "kubernetes.operator.",
    "job.autoscaler.",
];
const TIME_UNITS: [(&str, f64); 7] = [
    ("ns nano nanos nanosecond nanoseconds", 1e-6),
    ("µs micro micros microsecond microseconds", 1e-3),
    (" ms milli millis millisecond milliseconds", 1.0),
    ("s sec secs second seconds", 1e3),
    ("m min minute minutes", 6e4),
    ("h hour hours", 3.6e6),
    ("d day days", 8.64e7),
];
const SIZE_UNITS: &str = " b bytes k kb kibibytes m mb mebibytes g gb gibibytes t tb tebibytes";

#[derive(Clone, Debug)]
pub struct Setting {
    pub key: String,
    /// `None` for a list, which is not judged.
    pub value: Option<String>,
    pub line: Option<usize>,
}

pub(super) type Problem = (Option<usize>, Finding);

/// Each with its line. Without a version, an option is right if any of 1.18 to 2.3 takes it.
pub fn lint(settings: &[Setting], version: Option<Version>) -> Vec<Problem> {
    let of_one = |setting: &Setting| match KNOWN.get(setting.key.as_str()) {
        Some(known) => availability(setting, known, version).into_iter().chain(bad_value(setting, known)).collect(),
        None => Vec::from_iter(misspelt(setting, version)),
    };
    let mut problems: Vec<_> = settings.iter().flat_map(of_one).chain(contradictions(settings)).collect();
    problems.sort_by_key(|(line, finding)| (std::cmp::Reverse(finding.severity), *line));
    problems
}

pub(super) fn problem(setting: &Setting, kind: &str, severity: Severity, summary: String, fix: Fix) -> Problem {
    let evidence = vec![("key", Quantity::Word(shown(&setting.key))), ("problem", Quantity::Word(kind.to_owned()))];
    let fix = if fix.saved_state.is_some() { fix } else { fix.keeps_state(RESTART) };
    (setting.line, Finding { rule: "bad-setting", severity, summary, evidence, fixes: vec![fix], ..Finding::default() })
}

fn shown(text: &str) -> String {
    shorten(&Redactor::default().text(text), 100)
}

/// The value goes along only if it is of a kind that can hold no secret.
fn renamed(setting: &Setting, to: &str) -> Fix {
    let fix = Fix::config(format!("Rename it to {to}."));
    let is_plain = |value: &&String| {
        KNOWN.get(to).is_some_and(|it| !["text", "map"].contains(&it.kind) && is_valid(it.kind, value))
    };
    let fix = match setting.value.as_ref().filter(is_plain) {
        Some(value) => fix.with(SettingChange::Unset { key: shown(&setting.key) }).set(to, value),
        None => fix,
    };
    // A key that was ignored takes effect once it is renamed.
    match to {
        "pipeline.max-parallelism" => fix.breaks_state(NEW_KEY_GROUPS),
        "state.backend.type" => {
            fix.keeps_state("If the backend changes, start from a canonical savepoint, not a checkpoint.")
        }
        "table.exec.state.ttl" => expiring(fix),
        _ if ["table.optimizer.", "table.exec.mini-batch.", "table.exec.uid."].iter().any(|it| to.starts_with(it)) => {
            fix.breaks_state(crate::advice::state::NEW_PLAN)
        }
        _ => fix,
    }
}

fn misspelt(setting: &Setting, version: Option<Version>) -> Option<Problem> {
    let typed = setting.key.to_ascii_lowercase().replace('_', "-");
    let is_member = |(at, _): (usize, &str)| KNOWN.get(&setting.key[..at]).is_some_and(|known| known.kind == "map");
    if OPEN_FAMILIES.iter().any(|family| typed.starts_with(family)) || setting.key.match_indices('.').any(is_member) {
        return None;
    }
    let edits = |known: &Known| {
        let right = known.key.to_ascii_lowercase();
        let lacks_ending = right.strip_suffix(".enabled").is_some_and(|stem| stem == typed);
        let allowed = match right.len() {
            _ if typed.replace("min", "max") == right.replace("min", "max") => 0,
            0..12 => 0,
            12..24 => 1,
            _ => 2,
        };
        let near = (right.len().abs_diff(typed.len()) <= allowed).then(|| strsim::osa_distance(&typed, &right));
        near.filter(|&edits| edits <= allowed).or(lacks_ending.then_some(3))
    };
    let candidates = KNOWN.values().filter(|known| version.is_none_or(|version| known.exists_in(version)));
    let (_, right) = candidates.filter_map(|known| Some((edits(known)?, known.key))).min()?;
    let summary = format!("Flink has no option {}, and ignores it. It looks like {right}.", shown(&setting.key));
    Some(problem(setting, "misspelt", Severity::Warning, summary, renamed(setting, right)))
}

fn availability(setting: &Setting, known: &'static Known, version: Option<Version>) -> Option<Problem> {
    let (key, target) = (known.key, version.unwrap_or(NEWEST));
    let successor = known.successor.filter(|it| KNOWN.get(it).is_some_and(|it| it.exists_in(target)));
    let instead = || {
        successor.map_or_else(
            || Fix::config("Remove it.").with(SettingChange::Unset { key: key.to_owned() }),
            |to| renamed(setting, to),
        )
    };
    if known.exists_in(target) {
        known.deprecated.filter(|&since| since <= target && version.is_some()).and(successor)?;
        let summary = format!("{key} still works in Flink {target}, but has a newer name.");
        Some(problem(setting, "deprecated", Severity::Info, summary, instead()))
    } else if target < known.first {
        let older = Some(super::name_in(key, target)).filter(|&older| older != key);
        let fix = older.map_or_else(
            || Fix::config(format!("Remove it, or upgrade to Flink {}.", known.first)),
            |to| renamed(setting, to),
        );
        let summary = format!("{key} came in Flink {}, so {target} ignores it.", known.first);
        Some(problem(setting, "too-new", Severity::Warning, summary, fix))
    } else {
        let severity = if version.is_some() { Severity::Warning } else { Severity::Info };
        let summary = format!("{key} was removed after Flink {}, so {target} ignores it.", known.last);
        Some(problem(setting, "removed", severity, summary, instead()))
    }
}

fn number_and_unit(value: &str) -> Option<(u64, String)> {
    let (digits, unit) = value.split_at(value.find(|c: char| !c.is_ascii_digit()).unwrap_or(value.len()));
    Some((digits.parse().ok()?, unit.trim().to_lowercase()))
}

pub(crate) fn milliseconds(value: &str) -> Option<f64> {
    let (number, unit) = number_and_unit(value.trim())?;
    TIME_UNITS.iter().find(|(names, _)| names.split(' ').any(|name| name == unit)).map(|(_, each)| number as f64 * each)
}

pub(super) fn is_valid(kind: &str, value: &str) -> bool {
    let value = value.trim();
    match kind {
        "text" | "map" => true,
        "switch" => ["true", "false"].iter().any(|word| value.eq_ignore_ascii_case(word)),
        "whole" => value.parse::<i64>().is_ok(),
        "number" => value.trim_end_matches(['f', 'F', 'd', 'D']).parse::<f64>().is_ok(),
        "time" => {
            milliseconds(value).is_some()
                || value.starts_with('P') && value.bytes().all(|it| b"0123456789.PDTHMS".contains(&it))
        }
        "size" => number_and_unit(value).is_some_and(|(_, unit)| SIZE_UNITS.split(' ').any(|name| name == unit)),
        choices => choices.split('|').any(|choice| choice.eq_ignore_ascii_case(value)),
    }
}

fn bad_value(setting: &Setting, known: &Known) -> Option<Problem> {
    // A template or a shell fills these in later.
    let value = setting.value.as_ref().filter(|value| !value.contains(['$', '{']) && !is_valid(known.kind, value))?;
    let wanted = match known.kind {
        "switch" => "true or false".to_owned(),
        "whole" => "a whole number".to_owned(),
        "number" => "a number".to_owned(),
        "time" => "a whole number and a unit, such as 30 s or 5 min".to_owned(),
        "size" => "a whole number and a unit, such as 512m or 4g".to_owned(),
        choices => format!("one of {}", choices.replace('|', ", ")),
    };
    let value = if value.len() <= 12 { Redactor::default().setting(known.key, value) } else { String::new() };
    let value = if value.is_empty() || value.contains('*') { "its value".to_owned() } else { format!("`{value}`") };
    let summary = format!("Flink refuses {value} for {}.", known.key);
    Some(problem(setting, "bad-value", Severity::Critical, summary, Fix::config(format!("Give {wanted}."))))
}
