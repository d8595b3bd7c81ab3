//! YAML, with the line that each key is on.

use saphyr::{MarkedYaml, ScalarStyle, ScanError, YamlData, YamlLoader};

use super::ReadError;
use crate::problem::shown_name;

/// A scalar or a list, and the keys that lead to it.
pub struct Leaf {
    pub path: Vec<String>,
    pub line: usize,
    /// `None` for a null or a list.
    pub value: Option<String>,
}

/// Those of each document.
pub fn read_leaves(text: &str) -> Result<Vec<Vec<Leaf>>, ReadError> {
    Ok(documents(text)?.iter().map(|document| leaves(document, &[])).collect())
}

fn leaves(node: &MarkedYaml, above: &[String]) -> Vec<Leaf> {
    let below = |(key, line, value): (&str, usize, &MarkedYaml)| {
        let path = [above, &[key.to_owned()]].concat();
        match value.data {
            YamlData::Mapping(_) => leaves(value, &path),
            _ => vec![Leaf { path, line, value: scalar(value).map(str::to_owned) }],
        }
    };
    entries(node).into_iter().flat_map(below).collect()
}

pub(super) fn documents(text: &str) -> Result<Vec<MarkedYaml<'_>>, ReadError> {
    parse(text).map_err(|error| {
        let hint = if text.contains("{{") { "; if this is a template, render it first" } else { "" };
        ReadError::Malformed {
            line: error.marker().line(),
            cause: format!("not valid YAML: {}{hint}", shown_name(error.info())),
        }
    })
}

fn parse(text: &str) -> Result<Vec<MarkedYaml<'_>>, ScanError> {
    let mut loader = YamlLoader::default();
    // Scalars stay as written, so that version 3.10 is not 3.1.
    loader.early_parse(false);
    saphyr_parser::Parser::new_from_str(text).load(&mut loader, true)?;
    match loader.error() {
        Some(error) => Err(error.clone()),
        None => Ok(loader.into_documents()),
    }
}

pub(super) fn line_of(node: &MarkedYaml) -> usize {
    node.span.start.line()
}

/// `None` for a null, a list or a map.
pub(super) fn scalar<'a>(node: &'a MarkedYaml) -> Option<&'a str> {
    match &node.data {
        YamlData::Representation(text, ScalarStyle::Plain, _) if ["", "~", "null"].contains(&&**text) => None,
        YamlData::Representation(text, ..) => Some(text),
        _ => None,
    }
}

/// A map's keys, each with its line and value, including those merged in with `<<`.
pub(super) fn entries<'a, 'input>(node: &'a MarkedYaml<'input>) -> Vec<(&'a str, usize, &'a MarkedYaml<'input>)> {
    let YamlData::Mapping(map) = &node.data else { return Vec::new() };
    let (merges, mut all): (Vec<_>, Vec<_>) = map
        .iter()
        .filter_map(|(key, value)| Some((scalar(key)?, line_of(key), value)))
        .partition(|entry| entry.0 == "<<");
    for (_, _, merged) in merges {
        let sources = if let YamlData::Sequence(sources) = &merged.data {
            sources.as_slice()
        } else {
            std::slice::from_ref(merged)
        };
        for entry in sources.iter().flat_map(entries) {
            if all.iter().all(|known| known.0 != entry.0) {
                all.push(entry);
            }
        }
    }
    all
}

pub(super) fn field<'a, 'input>(node: &'a MarkedYaml<'input>, name: &str) -> Option<&'a MarkedYaml<'input>> {
    entries(node).into_iter().find(|entry| entry.0 == name).map(|entry| entry.2)
}
