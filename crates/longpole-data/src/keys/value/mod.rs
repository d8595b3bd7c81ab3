//! Values of Spark's types. Each is kept as the bytes that Spark hashes, so equal keys have equal bytes.

mod batch;
mod hash;
mod text;
mod types;

pub(crate) use batch::{Builder, Column, Span, Values};
pub(crate) use hash::{hash, partition};
pub use types::DataType;

/// One value for each column; `None` is NULL.
pub(crate) trait Row<'a>: Iterator<Item = Option<&'a [u8]>> + Clone {}

impl<'a, T: Iterator<Item = Option<&'a [u8]>> + Clone> Row<'a> for T {}
