//! Keeps secrets out of the ledger. A run is redacted as it is read; this is for all that comes with it.

use longpole_model::SettingChange;
use longpole_model::redact::Redactor;
use serde::Serialize;
use serde_json::Value;
use twox_hash::XxHash3_64;

use crate::{Error, Result};

pub fn text(text: &str) -> String {
    Redactor::default().text(text.trim()).into_owned()
}

/// Of a job or a tag.
pub fn name(name: &str) -> Result<String> {
    Some(text(name)).filter(|name| !name.is_empty()).ok_or(Error::EmptyName)
}

/// A URL loses its whole query, since a signature can go by any name.
pub fn source(source: &str) -> String {
    text(source.split_once('?').filter(|(path, _)| path.contains("://")).map_or(source, |(path, _)| path))
}

pub fn series(series: &str) -> i64 {
    XxHash3_64::oneshot(series.as_bytes()).cast_signed()
}

/// The JSON of `value`, which holds `changes`.
pub fn json<'a>(value: &impl Serialize, changes: impl IntoIterator<Item = &'a SettingChange>) -> Result<String> {
    let mut redactor = Redactor::default();
    for change in changes {
        if let SettingChange::Set { key, value } = change {
            redactor.learn(key, value);
        }
    }
    let mut json = serde_json::to_value(value)?;
    redact(&mut json, &redactor);
    Ok(json.to_string())
}

fn redact(value: &mut Value, redactor: &Redactor) {
    match value {
        Value::String(text) => *text = redactor.text(text).into_owned(),
        Value::Array(items) => items.iter_mut().for_each(|item| redact(item, redactor)),
        Value::Object(fields) => fields.values_mut().for_each(|field| redact(field, redactor)),
        _ => {}
    }
}
