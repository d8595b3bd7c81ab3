//! `longpole keys` on files that the tests write. tests/engine/test_keys.py compares it with Spark.

mod columnar;
mod csv;
mod json;
mod logs;
#[path = "../cli/support/run.rs"]
#[expect(dead_code, reason = "it also serves the tests of logs")]
mod run;
mod support;
mod tables;
