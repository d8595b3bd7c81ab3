//! `tune` and `run` around a stand-in for Spark. tests/engine runs them on the real one.

mod scheduled;
mod stand_in;
mod tuning;
