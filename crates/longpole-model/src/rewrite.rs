//! What `rewrite` changed in a query, what it left alone, and why.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq)]
pub struct Rewrite {
    pub original: String,
    pub sql: String,
    /// In the order of their lines.
    pub notes: Vec<Note>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Note {
    /// In the original text.
    pub line: Option<usize>,
    /// `None` where the text was left alone.
    pub rewrite: Option<Remedy>,
    pub reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(into = "&str")]
pub enum Remedy {
    Broadcast,
    NullKeys,
    DistinctKeys,
    HotKeysApart,
    Salt,
    TwoPhase,
    WindowToJoin,
    Rebalance,
}

impl From<Remedy> for &str {
    fn from(remedy: Remedy) -> Self {
        match remedy {
            Remedy::Broadcast => "broadcast",
            Remedy::NullKeys => "null-keys",
            Remedy::DistinctKeys => "distinct-keys",
            Remedy::HotKeysApart => "hot-keys-apart",
            Remedy::Salt => "salt",
            Remedy::TwoPhase => "two-phase",
            Remedy::WindowToJoin => "window-to-join",
            Remedy::Rebalance => "rebalance",
        }
    }
}

/// One statement's two forms, compared on Spark.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Check {
    pub line: usize,
    pub verdict: Verdict,
    pub reason: Option<String>,
    pub rows: Option<u64>,
    pub original_ms: Option<u64>,
    pub rewritten_ms: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Same,
    Different,
    /// Two runs of the original need not agree.
    Unverifiable,
    /// The two texts are the same, so neither was run.
    Unchanged,
    /// The statement is neither a query nor harmless to run.
    NotRun,
    /// The original does not run.
    Failed,
}
