use clap::Args;
use longpole_report::Unreadable;

use super::{Outcome, job_fix};

#[derive(Args)]
pub struct Arguments {
    query: Option<String>,
    #[arg(long)]
    keys: Vec<String>,
    #[arg(long)]
    hot: Vec<String>,
    #[arg(long)]
    log: std::path::PathBuf,
    #[arg(long, value_enum, default_value = "text")]
    format: super::TextOrJson,
    #[command(flatten)]
    job: job_fix::Arguments,
    #[command(flatten)]
    access: crate::access::Access,
}

pub fn run(a: &Arguments) -> Result<Outcome, Unreadable> {
    let run = crate::load::Loader::new(&a.access, &Default::default(), |run, _: &str| run)
        .load(std::slice::from_ref(&a.log))
        .remove(0)
        .remove(0)?;
    let hot = a
        .hot
        .iter()
        .map(|h| h.split_once('.').unwrap().1.split_once('=').unwrap())
        .map(|(c, v)| vec![(c.to_owned(), v.to_owned())])
        .collect();
    job_fix::run(&a.job, &run, hot, a.format)
}
