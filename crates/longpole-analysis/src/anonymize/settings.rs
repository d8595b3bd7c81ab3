//! Settings, whose keys can name an account or a host as well as their values.

use std::sync::LazyLock;

use longpole_model::redact::HIDDEN;
use longpole_model::{Manager, Settings, Version};
use longpole_settings::{ProblemKind, Target, exists_in, lint};
use regex::bytes::Regex;

use super::aliases::Aliases;
use super::pattern;

/// Between them these releases have had every key that the registry knows.
const RELEASES: [Version; 4] = [Version(1, 0), Version(2, 4), Version(3, 5), Version(u32::MAX, 0)];
/// The start of a vendor's key stays, because it tells the platform.
const VENDORS: [&str; 9] = [
    "spark.databricks.clusterUsageTags.",
    "spark.databricks.",
    "spark.dataproc.",
    "spark.emr.",
    "spark.emr-serverless.",
    "spark.glue.",
    "spark.rapids.",
    "spark.sql.emr.",
    "spark.synapse.",
];
/// Vendors' keys that the rules read.
static VENDOR_KEY: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"^spark\.(?:rapids\.sql\.concurrentGpuTasks|yarn\.(?:driver|executor)\.memoryOverheadFactor",
        r"|databricks\.clusterSource",
        r"|databricks\.clusterUsageTags\.(?:clusterNodeType|driverNodeType|autoTerminationMinutes|sparkVersion))$",
    ))
});
/// A switch, an amount, a public class, or a master that names no host. An address has too many dots for an amount.
static HARMLESS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"^(?:(?i:true|false|auto)|\s*-?\d*\.?\d+\s*(?i:[kmgtp]i?b?|b|[um]?s|min|h|d)?\s*",
        r"|(?:org\.apache|com\.nvidia)\.spark\.[\w.]+",
        r"|yarn(?:-client|-cluster)?|local(?:-cluster)?(?:\[[\d*, ]+\])?)$",
    ))
});
/// Keys whose value is one of a few words.
static CHOICE_KEY: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:\.codec|[mM]ode|Policy|\.manager|Implementation)$"));
/// Keys whose value is a name or a place, even where it looks like an amount.
static NAMING_KEY: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i:name|user|principal|queue|host|address|\.id|tags|dir|path|namespace)$"));
static JVM_FLAG: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"^(?:-XX:[+-]\w+|-XX:\w+=(?:\d+(?:\.\d+)?[a-zA-Z]?|\*+)|-X(?:m[nsx]|ss)\d+[a-zA-Z]?",
        r"|-Xlog:gc\*?|-verbose:gc|-server|--[a-z-]+=(?:\*+|(?:(?:java|jdk)\.[\w./]+=)?ALL-UNNAMED)",
        r"|-D(?:java\.net|jdk\.reflect|io\.netty)\.[\w.]+=(?:true|false|\*+))$",
    ))
});

pub fn all(aliases: &mut Aliases, settings: &Settings) -> Settings {
    let shown = settings.0.iter().map(|(key, value)| one(aliases, key, value));
    Settings(shown.map(|(key, value)| (key.into(), value.into())).collect())
}

pub fn one(aliases: &mut Aliases, key: &str, value: &str) -> (String, String) {
    if !is_public(key, value) {
        let vendor = VENDORS.into_iter().find(|vendor| key.starts_with(vendor)).unwrap_or("hidden.");
        let value = if ["true", "false", HIDDEN].contains(&value) { value.to_owned() } else { aliases.value(value) };
        return (format!("{vendor}{}", aliases.of("key", key)), value);
    }
    let is_word = value.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    let is_choice = VENDOR_KEY.is_match(key.as_bytes()) || (is_word && CHOICE_KEY.is_match(key.as_bytes()));
    let is_harmless = |part: &str| HARMLESS.is_match(part.as_bytes());
    let shown = match value.split_once("://") {
        _ if key.ends_with("JavaOptions") => value.split_whitespace().map(jvm_flag).collect::<Vec<_>>().join(" "),
        Some((manager @ ("spark" | "k8s" | "mesos"), _)) => format!("{manager}://{HIDDEN}"),
        _ if NAMING_KEY.is_match(key.as_bytes()) && !["true", "false"].contains(&value) => HIDDEN.to_owned(),
        _ if is_choice || is_harmless(value) => value.to_owned(),
        _ if key == "spark.plugins" => {
            value.split(',').map(|class| if is_harmless(class) { class } else { HIDDEN }).collect::<Vec<_>>().join(",")
        }
        _ => HIDDEN.to_owned(),
    };
    (key.to_owned(), shown)
}

/// One of Spark's keys or a slip of one. A family such as `spark.hadoop.*` takes any ending, so it vouches for none.
fn is_public(key: &str, value: &str) -> bool {
    let exists = |key: &str| RELEASES.into_iter().any(|release| exists_in(key, release));
    let is_misspelt = || {
        let target = Target { spark: None, java: None, manager: Manager::Unknown };
        let problems = lint(&Settings([(key.into(), value.into())].into()), &target);
        problems.iter().any(|problem| problem.kind == ProblemKind::Misspelt)
    };
    VENDOR_KEY.is_match(key.as_bytes()) || if exists(key) { !exists(&format!("{key}.any")) } else { is_misspelt() }
}

fn jvm_flag(flag: &str) -> &str {
    match flag {
        _ if JVM_FLAG.is_match(flag.as_bytes()) => flag,
        _ if flag.starts_with("-Xlog") => "-Xlog***",
        _ => HIDDEN,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_sparks_keys_and_harmless_values_stay() {
        for (key, value, expected) in [
            ("spark.executor.memory", "4g", "spark.executor.memory=4g"),
            ("spark.sql.shuffle.partition", "400", "spark.sql.shuffle.partition=400"),
            ("spark.driver.host", "10.1.2.3", "spark.driver.host=***"),
            ("spark.master", "spark://db7:7077", "spark.master=spark://***"),
            ("spark.yarn.queue", "ann", "spark.yarn.queue=***"),
            ("spark.hadoop.fs.s3a.bucket.acme.retries", "3", "hidden.key_1=value_1"),
            ("spark.myapp.customer", "4711", "hidden.key_1=value_1"),
            ("spark.driver.extraJavaOptions", "-Xss4m -Ddb=10.1.2.3", "spark.driver.extraJavaOptions=-Xss4m ***"),
        ] {
            let (key, value) = one(&mut Aliases::default(), key, value);
            assert_eq!(format!("{key}={value}"), expected);
        }
    }
}
