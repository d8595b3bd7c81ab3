//! Flink, from what real clusters answered. tests/engine/test_flink.py has the clusters themselves.

mod check;
mod commands;
mod following;
mod live;
mod rules;
mod safety;
#[allow(dead_code)]
#[path = "../remote/server.rs"]
mod server;
mod support;
mod traps;
