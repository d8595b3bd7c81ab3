//! A whole run as bytes.

use std::error::Error;
use std::io::{BufWriter, IntoInnerError};

use longpole_model::Run;
use longpole_model::stored::StoredRun;
use serde::{Deserialize, Serialize};

use crate::lenient::Lenient;
use crate::{Result, clean};

/// A run of either engine.
pub enum Recorded {
    Spark(Box<Run>),
    Flink(Box<longpole_flink::Job>),
}

/// Its one key tells it from a Spark run.
#[derive(Serialize, Deserialize)]
struct Flink<T> {
    flink: T,
}

pub fn encode(run: &Run) -> Result<Vec<u8>> {
    let mut run = run.clone();
    // A warning can quote the address of a part that could not be read.
    run.warnings.iter_mut().for_each(|warning| *warning = clean::text(warning));
    compress(&StoredRun::new(run))
}

pub fn encode_flink(job: &longpole_flink::Job) -> Result<Vec<u8>> {
    compress(&Flink { flink: job })
}

fn compress(value: &impl Serialize) -> Result<Vec<u8>> {
    let mut encoder = zstd::Encoder::new(Vec::new(), zstd::DEFAULT_COMPRESSION_LEVEL)?;
    encoder.include_checksum(true)?;
    let mut json = BufWriter::new(encoder);
    serde_json::to_writer(&mut json, value)?;
    Ok(json.into_inner().map_err(IntoInnerError::into_error)?.finish()?)
}

pub fn decode(body: &[u8]) -> std::result::Result<Recorded, Box<dyn Error>> {
    let json = zstd::decode_all(body)?;
    if json.starts_with(br#"{"flink":"#) {
        return Ok(Recorded::Flink(serde_json::from_slice::<Flink<_>>(&json)?.flink));
    }
    // The lenient way holds the whole tree in memory, so it is kept for runs that an earlier release stored.
    let stored: StoredRun =
        serde_json::from_slice(&json).or_else(|_| StoredRun::deserialize(Lenient(serde_json::from_slice(&json)?)))?;
    let run = stored.restore().map_err(|newer| format!("a later release stored it, in form {}", newer.0))?;
    Ok(Recorded::Spark(Box::new(run)))
}
