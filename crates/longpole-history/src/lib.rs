//! The ledger: one SQLite file of runs, trials and best settings, which many processes may use at once.

mod error;
mod file;
mod runs;
mod trials;

pub use error::{Error, Result};
pub use file::Ledger;
pub use longpole_model::history::RunId;
pub use runs::{Added, Addition};
