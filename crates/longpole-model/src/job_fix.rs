//! A skew finding as a change to DataFrame code.

use crate::Language;

#[derive(Clone, Debug)]
pub struct JobFix {
    pub stage: u32,
    pub call_site: Option<String>,
    /// The finding's own words.
    pub summary: String,
    pub language: Language,
    /// Or why no change is sure to keep the result.
    pub remedy: Result<Remedy, String>,
}

#[derive(Clone, Debug)]
pub enum Remedy {
    Join(Join),
    /// A window over whole partitions, as an aggregate that is joined back.
    Window(Heavy),
    /// In place of a repartition by these keys.
    Rebalance(Heavy),
}

#[derive(Clone, Debug)]
pub struct Join {
    pub heavy: Heavy,
    pub heavy_is_left: bool,
    /// A variable's name for the other side.
    pub other: String,
    /// One for each of the heavy side's.
    pub other_keys: Vec<KeyColumn>,
    /// As `join` takes it: `inner`, `left_semi`.
    pub how: &'static str,
    /// The other side's size in memory, if it can be broadcast.
    pub broadcast_bytes: Option<u64>,
}

/// The rows among which a key is hot.
#[derive(Clone, Debug)]
pub struct Heavy {
    /// A variable's name for them.
    pub name: String,
    pub keys: Vec<KeyColumn>,
    /// The other columns that are shuffled anyway, so that a salt made of them reads nothing more.
    pub spread_by: Vec<String>,
    pub salts: u32,
}

#[derive(Clone, Debug)]
pub struct KeyColumn {
    pub name: String,
    /// The types that Spark casts it to before it compares, innermost first.
    pub casts: Vec<String>,
}

/// A SQL literal for some or all of the key's columns, by their names.
pub type HotKey = Vec<(String, String)>;
