//! Has the user's Spark compare a script with its rewrite.

use longpole_model::redact::{Redactor, printable};
use longpole_model::rewrite::{Check, Rewrite};
use longpole_report::Unreadable;
use serde_json::json;

use crate::load::unreadable;
use crate::user_spark::{UserSpark, script};

const JOB: &str = include_str!("verify_job.py");

pub fn parse_variable(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').filter(|(name, _)| !name.is_empty()).ok_or("give NAME=VALUE")?;
    Ok((name.into(), value.into()))
}

/// `source` is what to call the rewritten text.
pub fn checks(
    rewrite: &Rewrite,
    source: &str,
    variables: &[(String, String)],
    spark: &UserSpark,
) -> Result<Vec<Check>, Unreadable> {
    let steps = longpole_sql::verify::steps(&rewrite.original, &rewrite.sql).map_err(|it| unreadable(source, &it))?;
    let mut checks: Vec<Check> = spark.run(&script(JOB, &json!({"variables": variables, "steps": steps})))?;
    for reason in checks.iter_mut().filter_map(|check| check.reason.as_mut()) {
        *reason = printable(&Redactor::default().text(reason)).into_owned();
    }
    Ok(checks)
}
