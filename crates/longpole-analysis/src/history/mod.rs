//! Which job a run belongs to, how it stands against that job's past, and which jobs are like it.

mod names;
mod shape;
mod standing;
mod summary;

pub use names::{job_name, job_of};
pub use shape::{TunedJob, similar};
pub use standing::{PAST_RUNS, is_experiment, judge, trend};
pub use summary::{summarize, summarize_stream};
