//! The `longpole` command.

mod access;
mod commands;
mod load;
mod side_files;
mod terminal;
mod user_spark;

use std::process::ExitCode;

use clap::Parser;
use commands::{Outcome, check, compare, diagnose, explain, inspect, keys, list, predict, rewrite};

/// Names the real cause of a slow, costly or failing Spark job, and what to change.
#[derive(Parser)]
#[command(name = "longpole", version, after_help = "Start with: longpole diagnose EVENT_LOG")]
enum Command {
    /// Why is it slow, costly or failing, and what do I change?
    Diagnose(diagnose::Arguments),
    /// What ran: stages, executors, queries, one stage's tasks, one query's plan
    Inspect(inspect::Arguments),
    /// Which applications does a History Server have?
    List(list::Arguments),
    /// What a rule detects, its remedies, and when it is wrong
    Explain(explain::Arguments),
    /// Are these settings valid and sane?
    Check(check::Arguments),
    /// How long and how costly would it be? With no change given: the whole curve and its knee
    Predict(predict::Arguments),
    /// What changed between two runs, and is it more than noise?
    Compare(compare::Arguments),
    /// Which keys are hot?
    Keys(keys::Arguments),
    /// The same query without the skew
    Rewrite(rewrite::Arguments),
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Diagnose(arguments) => diagnose::run(&arguments),
        Command::Inspect(arguments) => inspect::run(&arguments),
        Command::List(arguments) => list::run(&arguments),
        Command::Explain(arguments) => explain::run(&arguments),
        Command::Check(arguments) => check::run(&arguments),
        Command::Predict(arguments) => predict::run(&arguments),
        Command::Compare(arguments) => compare::run(&arguments),
        Command::Keys(arguments) => keys::run(&arguments),
        Command::Rewrite(arguments) => rewrite::run(&arguments),
    };
    ExitCode::from(outcome.inspect_err(terminal::complain).unwrap_or(Outcome::BadInput) as u8)
}
