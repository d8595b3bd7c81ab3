//! The ledger: its jobs, one job's history, what was added or forgotten, and exports.

mod export;
pub mod json;
pub(crate) mod phrases;
pub mod text;

pub use export::Export;

pub use phrases::standing;
