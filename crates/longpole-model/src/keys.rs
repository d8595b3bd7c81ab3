//! The commonest values of a table's key columns.

use serde::{Deserialize, Serialize};

/// A profile lists this many keys, and every further one that it must find, unless it is asked for a number.
pub const USUAL_KEYS: usize = 20;
/// Every key that has one row in this many is found.
pub const FOUND_ONE_IN: u64 = 1000;
/// A key is hot if it alone outweighs this many usual partitions.
pub const HOT_RATIO: u64 = 2;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct KeyProfile {
    /// The path or catalog table that was read.
    #[serde(default)]
    pub data: String,
    /// The name that a query knows the data by.
    #[serde(default)]
    pub table: Option<String>,
    #[serde(default)]
    pub columns: Vec<KeyColumn>,
    pub rows: u64,
    /// Largest count first.
    pub keys: Vec<Key>,
    /// Keys, NULL among them. Of a sample, those that it held.
    #[serde(default)]
    pub distinct: Option<u64>,
    #[serde(default)]
    pub distinct_is_exact: bool,
    /// Set if there were too many keys to rank the rare ones: one with up to this many rows may be left out.
    #[serde(default)]
    pub complete_above: Option<u64>,
    /// The share of the data that was read, if not all. Counts are then estimates for the whole.
    #[serde(default)]
    pub sample: Option<f64>,
    #[serde(default)]
    pub filters: Vec<Condition>,
    /// The rows that a shuffle on these keys sends to each partition.
    #[serde(default)]
    pub partition_rows: Vec<u64>,
    #[serde(default)]
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KeyColumn {
    pub name: String,
    /// In Spark's DDL: `bigint`, `string`, `decimal(10,2)`.
    #[serde(rename = "type")]
    pub data_type: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Key {
    /// One for each column, as Spark would cast it to a string.
    pub values: Vec<Option<String>>,
    pub count: u64,
    pub share: f64,
    /// How many parts it must be spread over to weigh no more than a usual partition. Over 1, the key is hot.
    #[serde(default)]
    pub salts: Option<u32>,
    /// Where a shuffle sends it.
    #[serde(default)]
    pub partition: Option<u32>,
}

impl Key {
    pub fn is_hot(&self) -> bool {
        self.salts > Some(1)
    }
}

impl KeyProfile {
    /// The median partition that gets rows, leaving out the largest, but no less than an even share.
    pub fn usual_partition_rows(&self) -> u64 {
        let mut loads: Vec<u64> = self.partition_rows.iter().copied().filter(|&rows| rows > 0).collect();
        loads.sort_unstable();
        loads.pop();
        let median = loads.get(loads.len().saturating_sub(1) / 2).copied().unwrap_or(0);
        median.max(self.rows.div_ceil(self.partition_rows.len().max(1) as u64)).max(1)
    }

    /// Sets each key's share and salts from the counts.
    pub fn weigh_keys(&mut self) {
        let usual = self.usual_partition_rows();
        for key in &mut self.keys {
            key.share = key.count as f64 / self.rows as f64;
            key.salts = Some(if key.count > HOT_RATIO * usual { key.count.div_ceil(usual) as u32 } else { 1 });
        }
    }

    /// Its number and its rows.
    pub fn largest_partition(&self) -> Option<(u32, u64)> {
        (0..).zip(self.partition_rows.iter().copied()).min_by_key(|&(_, rows)| std::cmp::Reverse(rows))
    }
}

/// A test of one column. As in SQL, NULL passes none but `IS NULL`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Condition {
    pub column: String,
    pub test: Test,
    /// As text, to be read as the column's type.
    pub values: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Test {
    In,
    NotIn,
    Less,
    AtMost,
    Greater,
    AtLeast,
    IsNull,
    IsNotNull,
}

impl Test {
    pub fn of_operator(operator: &str) -> Option<Self> {
        Some(match operator {
            "=" | "==" => Self::In,
            "!=" | "<>" => Self::NotIn,
            "<" => Self::Less,
            "<=" => Self::AtMost,
            ">" => Self::Greater,
            ">=" => Self::AtLeast,
            _ => return None,
        })
    }
}

impl std::fmt::Display for Condition {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let (column, values) = (&self.column, self.values.join(", "));
        match self.test {
            Test::In if self.values.len() == 1 => write!(f, "{column} = {values}"),
            Test::NotIn if self.values.len() == 1 => write!(f, "{column} != {values}"),
            Test::In => write!(f, "{column} IN ({values})"),
            Test::NotIn => write!(f, "{column} NOT IN ({values})"),
            Test::Less => write!(f, "{column} < {values}"),
            Test::AtMost => write!(f, "{column} <= {values}"),
            Test::Greater => write!(f, "{column} > {values}"),
            Test::AtLeast => write!(f, "{column} >= {values}"),
            Test::IsNull => write!(f, "{column} IS NULL"),
            Test::IsNotNull => write!(f, "{column} IS NOT NULL"),
        }
    }
}

/// The shuffle that a skew finding blames, and how to read its keys again.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SkewedShuffle {
    pub rule: &'static str,
    pub stage: u32,
    /// The keys as the query has them.
    pub keys: Vec<String>,
    pub partitions: Option<u32>,
    /// Unless the keys are expressions, or come from several tables.
    pub scan: Option<KeyScan>,
    /// The slow task's hash partition, unless AQE merged or split any.
    pub slow_partition: Option<u32>,
    /// The slow task's share of the shuffle's rows, or of its bytes if rows were combined before it.
    pub slow_share: f64,
    pub is_share_of_rows: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct KeyScan {
    /// The table's folder. `None` if the log does not name one that holds all the files.
    pub path: Option<String>,
    pub catalog_table: Option<String>,
    /// In lower case.
    pub format: Option<String>,
    /// By their names in the table.
    pub columns: Vec<String>,
    /// Of the keys as the shuffle hashed them, and of other columns as they were read.
    pub types: Vec<KeyColumn>,
    pub filters: Vec<Condition>,
    /// What else stood between the files and the shuffle, and is not repeated.
    pub left_out: Vec<String>,
}

/// Whether a profile's keys account for a slow task.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Verdict {
    pub rule: &'static str,
    pub stage: u32,
    pub explained: bool,
    /// The slow task's partition if the log tells, and otherwise the profile's largest.
    pub partition: u32,
    pub partition_is_logged: bool,
    pub slow_share: f64,
    pub is_share_of_rows: bool,
    /// The share of the profile's rows that go to that partition.
    pub partition_share: f64,
    /// The listed keys that make up most of it, as indexes into the profile's.
    pub keys: Vec<usize>,
}
