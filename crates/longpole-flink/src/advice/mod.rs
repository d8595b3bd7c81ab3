//! Fixes and sentences that several rules give.

pub(crate) mod hot_keys;
pub(crate) mod scaling;
pub(crate) mod state;
