//! Flink's options, from a configuration file, a `FlinkDeployment` or a `flink run` command.

use longpole_flink::{Setting, is_option};
use longpole_model::Version;
use longpole_settings::{Leaf, ReadError, read_leaves};

const KINDS: [&str; 2] = ["FlinkDeployment", "FlinkSessionJob"];
const LAUNCHERS: [&str; 6] =
    ["flink", "standalone-job.sh", "kubernetes-session.sh", "yarn-session.sh", "jobmanager.sh", "taskmanager.sh"];

pub struct Options {
    pub settings: Vec<Setting>,
    /// Where a manifest gives it.
    pub version: Option<Version>,
}

/// `None` if the text is not Flink's, unless it is `known` to be.
pub fn of_file(text: &str, known: bool) -> Option<Result<Vec<Options>, ReadError>> {
    let text = text.trim_start_matches('\u{feff}');
    let lines = || text.lines().map(str::trim).filter(|line| !line.starts_with('#'));
    if lines().any(|line| line.contains("kind") && KINDS.iter().any(|kind| line.contains(kind))) {
        return Some(read_leaves(text).map(|documents| documents.iter().filter_map(|it| of_manifest(it)).collect()));
    }
    if !known
        && lines()
            .any(|line| line.starts_with("spark.") || line.contains("spark-submit") || line.starts_with("apiVersion:"))
    {
        return None;
    }
    // The flink-conf.yaml of Flink 1.x is only lines of `key: value`, and often no valid YAML.
    let is_nested = text
        .lines()
        .any(|line| line.starts_with([' ', '\t']) && !line.trim().starts_with('#') && !line.trim().is_empty());
    let settings = match read_leaves(text) {
        Ok(documents) if is_nested => documents.iter().flatten().map(|leaf| setting(leaf, 0)).collect(),
        Err(error) if is_nested => {
            return (known || flat(text).iter().any(|it| is_option(&it.key))).then_some(Err(error));
        }
        _ => flat(text),
    };
    let is_flinks =
        |it: &Setting| is_option(&it.key) || !longpole_flink::lint(std::slice::from_ref(it), None).is_empty();
    match settings.iter().any(is_flinks) || known {
        true if settings.is_empty() => Some(Err(ReadError::Empty)),
        true => Some(Ok(vec![Options { settings, version: None }])),
        false => None,
    }
}

fn flat(text: &str) -> Vec<Setting> {
    let setting = |(at, line): (usize, &str)| {
        let (key, value) = line.split('#').next()?.split_once([':', '='])?;
        let value = Some(value.trim().trim_matches(['"', '\'']).to_owned()).filter(|value| !value.is_empty());
        Some(Setting { key: key.trim().to_owned(), value, line: Some(at + 1) })
    };
    text.lines().enumerate().filter_map(setting).collect()
}

fn setting(leaf: &Leaf, depth: usize) -> Setting {
    Setting { key: leaf.path[depth..].join("."), value: leaf.value.clone(), line: Some(leaf.line) }
}

fn of_manifest(leaves: &[Leaf]) -> Option<Options> {
    let field = |path: &[&str]| leaves.iter().find(|leaf| leaf.path == path);
    field(&["kind"])?.value.as_deref().filter(|kind| KINDS.contains(kind))?;
    let is_option = |leaf: &&Leaf| leaf.path.len() > 2 && leaf.path[..2] == ["spec", "flinkConfiguration"];
    let parallelism = field(&["spec", "job", "parallelism"])
        .map(|leaf| Setting { key: "parallelism.default".to_owned(), ..setting(leaf, 0) });
    Some(Options {
        settings: leaves.iter().filter(is_option).map(|leaf| setting(leaf, 2)).chain(parallelism).collect(),
        version: field(&["spec", "flinkVersion"])
            .and_then(|leaf| Version::parse(leaf.value.as_ref()?.trim_start_matches('v'))),
    })
}

/// `None` if it launches something else.
pub fn of_command(words: &[String]) -> Option<Options> {
    words.first()?.rsplit('/').next().filter(|program| LAUNCHERS.contains(program))?;
    // What follows the jar belongs to the job.
    let is_the_jar = |word: &&String| word.ends_with(".jar") && !word.contains('=');
    let mut words = words.iter().take_while(|word| !is_the_jar(word));
    let mut settings = Vec::new();
    while let Some(word) = words.next() {
        let pair = match word.as_str() {
            "-D" | "-yD" => words.next().and_then(|pair| pair.split_once('=')),
            "-p" | "--parallelism" => words.next().map(|count| ("parallelism.default", count.as_str())),
            _ => word.strip_prefix("-D").and_then(|pair| pair.split_once('=')),
        };
        settings.extend(pair.map(|(key, value)| Setting {
            key: key.to_owned(),
            value: Some(value.to_owned()),
            line: None,
        }));
    }
    Some(Options { settings, version: None })
}
