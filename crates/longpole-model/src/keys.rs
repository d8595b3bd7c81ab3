//! The commonest values of a table's key columns.

use serde::{Deserialize, Serialize};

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
}
