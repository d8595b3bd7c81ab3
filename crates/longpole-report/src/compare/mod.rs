//! A comparison in each format.

mod markdown;
pub(crate) mod phrases;
mod text;

use longpole_model::comparison::Comparison;
use serde::Serialize;

use crate::{SCHEMA, Unreadable, pretty};

pub use markdown::markdown;
pub use text::text;

/// Without a comparison, the document holds only the errors and a null verdict.
pub fn json(comparison: Option<&Comparison>, errors: &[Unreadable]) -> String {
    #[derive(Serialize)]
    struct Document<'a, T> {
        schema: u32,
        #[serde(flatten)]
        body: T,
        errors: &'a [Unreadable],
    }
    match comparison {
        Some(body) => pretty(&Document { schema: SCHEMA, body, errors }),
        None => pretty(&Document { schema: SCHEMA, body: serde_json::json!({"verdict": null}), errors }),
    }
}
