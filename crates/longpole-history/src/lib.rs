//! The ledger: one SQLite file of runs, trials and best settings, which many processes may use at once.

mod add;
mod body;
mod clean;
mod error;
mod file;
mod fleet;
mod forget;
mod jobs;
mod lenient;
mod logs;
mod runs;
mod trials;

pub use add::Entry;
pub use body::Recorded;
pub use error::{Error, Result};
pub use file::Ledger;
pub use logs::ReadLog;
pub use longpole_model::history::{Added, Addition, RunId};
