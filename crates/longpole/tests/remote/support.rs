//! Runs the binary with no credentials but the test's own.

#[allow(dead_code, unused_imports)]
#[path = "../cli/support/mod.rs"]
pub mod shared;

pub use shared::*;

pub use crate::server::*;
pub use crate::stand_ins::*;

pub const SECRET: &str = "dummy-hunter2";
pub const AWS_KEYS: [(&str, &str); 2] = [("AWS_ACCESS_KEY_ID", "dummy-id"), ("AWS_SECRET_ACCESS_KEY", SECRET)];

/// In `folder`, which is also the home folder. No output may hold [`SECRET`].
#[track_caller]
pub fn run_in(folder: &Folder, variables: &[(&str, &str)], arguments: &[&str]) -> Ran {
    // Without credentials a client asks its cloud's metadata service, so those are on loopback too.
    let metadata = Server::new(|_| Response::new(404, ""));
    let mut command = folder.command(arguments);
    command.env_clear().env("HOME", folder.path("")).env("PATH", "/bin").env("COLUMNS", "160");
    // As the proxy, it also takes whatever is meant for a host beyond loopback.
    command.env("GCE_METADATA_HOST", &metadata.host).env("ALL_PROXY", &metadata.url);
    command.envs(["AWS_EC2_METADATA_SERVICE_ENDPOINT", "AZURE_IMDS_ENDPOINT"].map(|name| (name, &metadata.url)));
    let ran = Ran::of(command.envs(variables.iter().copied()));
    assert!(!ran.stdout.contains(SECRET) && !ran.stderr.contains(SECRET), "{ran:?}");
    ran
}

#[track_caller]
pub fn diagnose(variables: &[(&str, &str)], arguments: &[&str]) -> Ran {
    run_in(&Folder::new(), variables, &[&["diagnose", "--format", "json"], arguments].concat())
}

#[track_caller]
pub fn diagnose_s3(server: &Server, arguments: &[&str]) -> Ran {
    diagnose(&AWS_KEYS, &[&["--endpoint", &server.url], arguments].concat())
}

#[track_caller]
pub fn column(ran: Ran, field: &str) -> Vec<String> {
    let applications = ran.exits(0).applications();
    let mut texts: Vec<_> = applications.iter().map(|one| one[field].as_str().unwrap().to_owned()).collect();
    texts.sort();
    texts
}

/// All that is said of an application but where it was read from.
pub fn report(mut application: Value) -> Value {
    application["source"].take();
    application
}

/// A run with a finding.
pub fn skewed() -> Vec<u8> {
    fixture_bytes("suite/bad-setting-slow-3.5.10.zstd")
}

/// The short log, as another application's.
pub fn log_of(id: &str, name: &str) -> String {
    let rename = |line: &str| {
        let mut event: Value = serde_json::from_str(line).unwrap();
        (event["App ID"], event["App Name"]) = (json!(id), json!(name));
        format!("{event}\n")
    };
    let line = |line: &str| if line.contains("SparkListenerApplicationStart") { rename(line) } else { line.to_owned() };
    plain().split_inclusive('\n').map(line).collect()
}

/// The short log, with 10 MiB of events that nobody knows before its first job. It takes three requests.
pub fn long_log() -> String {
    let mut state = 1u64;
    let mut noise = || {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        format!("{state:016x}")
    };
    let mut event = || format!("{{\"Event\":\"Noise\",\"a\":\"{}\"}}\n", (0..640).map(|_| noise()).collect::<String>());
    let (log, filler) = (plain(), (0..1024).map(|_| event()).collect::<String>());
    let first_job = log.find("{\"Event\":\"SparkListenerJobStart").unwrap();
    [&log[..first_job], &filler, &log[first_job..]].concat()
}
