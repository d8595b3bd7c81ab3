//! Tests of `--format html` and `--redact` that need no browser. Those that do are in `tests/browser`.

#[allow(dead_code, unused_imports, reason = "the other executable uses the rest")]
#[path = "../cli/support/mod.rs"]
mod support;

#[allow(dead_code, reason = "the other executable uses the rest")]
#[path = "../rules/support.rs"]
mod suite;

mod leaks;
mod pages;
mod portraits;
mod redaction;
