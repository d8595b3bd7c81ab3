//! Presents diagnoses and runs. Decides nothing.

pub mod check;
pub mod compare;
pub mod diagnose;
pub mod explain;
mod finding;
pub mod flink;
pub mod history;
pub mod html;
pub mod inspect;
pub mod job_fix;
pub mod keys;
pub mod layout;
pub mod list;
pub mod live;
pub mod metrics;
mod page;
pub mod predict;
pub mod rewrite;
mod table;
pub mod tuning;

use serde::Serialize;

pub use page::Look;

/// The version of every JSON document.
pub const SCHEMA: u32 = 1;

/// An input that could not be read.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Unreadable {
    pub source: String,
    pub error: String,
}

fn document<T: Serialize>(applications: &[T], errors: &[Unreadable]) -> String {
    #[derive(Serialize)]
    struct Document<'a, T> {
        schema: u32,
        applications: &'a [T],
        errors: &'a [Unreadable],
    }
    pretty(&Document { schema: SCHEMA, applications, errors })
}

/// The fields of `body` as a document.
fn versioned(body: &impl Serialize) -> String {
    #[derive(Serialize)]
    struct Document<'a, T> {
        schema: u32,
        #[serde(flatten)]
        body: &'a T,
    }
    pretty(&Document { schema: SCHEMA, body })
}

fn pretty(value: &impl Serialize) -> String {
    serde_json::to_string_pretty(value).expect("reports have only string keys") + "\n"
}
