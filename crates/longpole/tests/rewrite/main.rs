//! `longpole rewrite`, through the binary. tests/engine/test_rewrite.py runs its output on real Spark.

mod cases;
mod command;
mod damage;
#[allow(dead_code)]
#[path = "../cli/support/run.rs"]
mod run;
mod tpch;
