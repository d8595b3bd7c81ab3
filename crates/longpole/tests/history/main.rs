//! `history` and `compare --job`, through the real binary.

mod adding;
mod leaving;
mod processes;
mod reports;
#[allow(dead_code)]
#[path = "../remote/server.rs"]
mod server;
mod serving;
#[allow(dead_code, unused_imports)]
#[path = "../cli/support/mod.rs"]
mod support;
mod trends;

use std::process::Command;

use support::{Folder, Log, Ran, START, Value, fixture, json};

const DAY_MS: u64 = 86_400_000;

/// A working folder with a ledger of its own.
struct Home(Folder);

impl Home {
    fn new() -> Self {
        Self(Folder::new())
    }

    fn ledger(&self) -> std::path::PathBuf {
        self.0.path("home/ledger.sqlite")
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.0.command(arguments);
        command.env("LONGPOLE_HOME", self.0.path("home"));
        command
    }

    fn run(&self, arguments: &[&str]) -> Ran {
        Ran::of(&mut self.command(arguments))
    }

    #[track_caller]
    fn text(&self, arguments: &[&str]) -> String {
        self.run(&[&["history"], arguments].concat()).exits(0).stdout
    }

    #[track_caller]
    fn json(&self, arguments: &[&str]) -> Value {
        self.run(&[&["history"], arguments, &["--format", "json"]].concat()).exits(0).document()
    }

    /// Adds a log that is gone afterwards.
    #[track_caller]
    fn add(&self, log: &str, options: &[&str]) -> Value {
        std::fs::write(self.0.path("log"), log).unwrap();
        let added = self.json(&[&["add", "log"], options].concat())["runs"][0].clone();
        std::fs::remove_file(self.0.path("log")).unwrap();
        added
    }

    /// One run of the job `etl` for each day.
    fn with_days(seconds: &[u64]) -> Self {
        let home = Self::new();
        (0..).zip(seconds).for_each(|(day, &seconds)| drop(home.add(&on_day(day, "etl", lasting(seconds)), &[])));
        home
    }
}

fn lasting(seconds: u64) -> Log {
    Log::new().job(0, 100, &[seconds * 1000 - 200; 4]).end(seconds * 1000)
}

/// The same log as another application, so many days later.
fn on_day(day: u64, name: &str, mut log: Log) -> String {
    fn shift(value: &mut Value, by: u64) {
        match value {
            Value::Object(fields) => fields.values_mut().for_each(|field| shift(field, by)),
            _ if value.as_u64().is_some_and(|ms| (START..START + DAY_MS).contains(&ms)) => {
                *value = json!(value.as_u64().unwrap() + by);
            }
            _ => {}
        }
    }
    log.events.iter_mut().for_each(|event| shift(event, day * DAY_MS));
    let named = log.edit("ApplicationStart", |event| {
        (event["App Name"], event["App ID"]) = (json!(name), json!(format!("app-{day}")));
    });
    named.text()
}

/// A log of the suite.
fn recorded(name: &str) -> String {
    String::from_utf8(zstd::decode_all(&*std::fs::read(fixture(&format!("suite/{name}.zstd"))).unwrap()).unwrap())
        .unwrap()
}
