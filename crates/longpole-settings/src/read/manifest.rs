//! `SparkApplication` manifests of the Kubeflow and Apache operators, in YAML or JSON.

use longpole_model::Severity::Warning;
use longpole_model::{Manager, Version};
use saphyr::{MarkedYaml, YamlData};

use super::yaml::{documents, entries, field, line_of, scalar};
use super::{Declared, ReadError};
use crate::ProblemKind::Misspelt;
use crate::problem::shown_name;
use crate::spelling::nearest_word;

/// Kubeflow's fields that stand for a setting, by the section of `spec` that holds them. They win over `sparkConf`.
const FIELDS: [(&str, &[(&str, &str)]); 3] = [
    (
        "driver",
        &[
            ("cores", "spark.driver.cores"),
            ("coreRequest", "spark.kubernetes.driver.request.cores"),
            ("coreLimit", "spark.kubernetes.driver.limit.cores"),
            ("memory", "spark.driver.memory"),
            ("memoryOverhead", "spark.driver.memoryOverhead"),
            ("javaOptions", "spark.driver.extraJavaOptions"),
        ],
    ),
    (
        "executor",
        &[
            ("instances", "spark.executor.instances"),
            ("cores", "spark.executor.cores"),
            ("coreRequest", "spark.kubernetes.executor.request.cores"),
            ("coreLimit", "spark.kubernetes.executor.limit.cores"),
            ("memory", "spark.executor.memory"),
            ("memoryOverhead", "spark.executor.memoryOverhead"),
            ("javaOptions", "spark.executor.extraJavaOptions"),
        ],
    ),
    (
        "dynamicAllocation",
        &[
            ("enabled", "spark.dynamicAllocation.enabled"),
            ("initialExecutors", "spark.dynamicAllocation.initialExecutors"),
            ("minExecutors", "spark.dynamicAllocation.minExecutors"),
            ("maxExecutors", "spark.dynamicAllocation.maxExecutors"),
            ("shuffleTrackingEnabled", SHUFFLE_TRACKING),
            ("shuffleTrackingTimeout", "spark.dynamicAllocation.shuffleTracking.timeout"),
        ],
    ),
];

const SPEC_FIELDS: [&str; 6] =
    ["sparkConf", "sparkVersion", "memoryOverheadFactor", "driver", "executor", "dynamicAllocation"];

const SHUFFLE_TRACKING: &str = "spark.dynamicAllocation.shuffleTracking.enabled";

pub fn read(text: &str) -> Result<Vec<Declared>, ReadError> {
    let documents = documents(text)?;
    // `kubectl get -o yaml` wraps several in a List.
    let objects = documents.iter().flat_map(|document| match field(document, "items").map(|items| &items.data) {
        Some(YamlData::Sequence(items)) => items.as_slice(),
        _ => std::slice::from_ref(document),
    });
    let mut applications = Vec::new();
    for object in objects {
        let spec = match field(object, "kind").and_then(scalar) {
            Some("SparkApplication") => field(object, "spec"),
            Some("ScheduledSparkApplication") => field(object, "spec").and_then(|spec| field(spec, "template")),
            _ => continue,
        };
        let no_spec =
            || ReadError::Malformed { line: line_of(object), cause: "the application has no spec".to_owned() };
        applications.push(read_spec(spec.ok_or_else(no_spec)?)?);
    }
    Ok(applications)
}

fn read_spec(spec: &MarkedYaml) -> Result<Declared, ReadError> {
    let mut declared = Declared::default();
    if let Some(conf) = field(spec, "sparkConf") {
        if matches!(conf.data, YamlData::Sequence(_)) || scalar(conf).is_some() {
            let cause = "sparkConf must be a map of `key: \"value\"` lines".to_owned();
            return Err(ReadError::Malformed { line: line_of(conf), cause });
        }
        for (key, line, value) in entries(conf) {
            set(&mut declared, key, line, value);
        }
    }
    for (name, line, value) in entries(spec) {
        if name == "memoryOverheadFactor" {
            set(&mut declared, "spark.kubernetes.memoryOverheadFactor", line, value);
        } else if let Some((_, fields)) = FIELDS.iter().find(|(section, _)| *section == name) {
            read_section(&mut declared, name, value, fields);
        } else if !SPEC_FIELDS.contains(&name) {
            let right = if name == "sparkConfig" { Some("sparkConf") } else { nearest_word(name, SPEC_FIELDS) };
            report_misspelt(&mut declared, "spec", name, right, line);
        }
    }
    let version = field(spec, "sparkVersion").or_else(|| field(field(spec, "runtimeVersions")?, "sparkVersion"));
    declared.spark = version.and_then(scalar).and_then(|version| Version::parse(version.trim_start_matches('v')));
    if declared.manager == Manager::Unknown {
        declared.manager = Manager::Kubernetes;
    }
    Ok(declared)
}

fn read_section(declared: &mut Declared, name: &str, section: &MarkedYaml, fields: &[(&str, &str)]) {
    let is_dynamic_allocation = name == "dynamicAllocation";
    // The operator passes none of these on unless they are enabled, and then turns shuffle tracking on by default.
    let is_passed_on = !is_dynamic_allocation || field(section, "enabled").and_then(scalar) == Some("true");
    for (typed, line, value) in entries(section) {
        match fields.iter().find(|(known, _)| *known == typed) {
            Some((_, key)) if is_passed_on => set(declared, key, line, value),
            Some(_) => {}
            None => {
                report_misspelt(declared, name, typed, nearest_word(typed, fields.iter().map(|field| field.0)), line)
            }
        }
    }
    if is_dynamic_allocation && is_passed_on {
        declared.settings.0.entry(SHUFFLE_TRACKING.into()).or_insert("true".into());
    }
}

fn set(declared: &mut Declared, key: &str, line: usize, value: &MarkedYaml) {
    if let Some(value) = scalar(value) {
        declared.set(key, value.trim(), Some(line));
    }
}

fn report_misspelt(declared: &mut Declared, section: &str, typed: &str, right: Option<&str>, line: usize) {
    if let Some(right) = right {
        let path = format!("{section}.{typed}");
        let summary = format!("{} is not a field that the operator knows; the field is {right}.", shown_name(&path));
        declared.report(Misspelt, Warning, &path, Some(line), summary, &format!("Rename it to {right}."));
    }
}
