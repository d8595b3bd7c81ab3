//! Which job a run belongs to, and how it stands against that job's past.

mod summary;

pub use summary::summarize;

pub fn job_name(name: &str) -> Option<String> {
    crate::compare::job_name(name)
}
