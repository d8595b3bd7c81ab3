//! `predict` for a Flink job, which has a parallelism for each operator in place of executors.

use longpole_flink::{Change, Job};
use longpole_report::{Unreadable, flink as report, html};

use super::{Arguments, Format};
use crate::load::unreadable;
use crate::terminal;

pub fn parallelism(text: &str) -> Result<(Option<String>, u32), &'static str> {
    let (name, count) = text.rsplit_once('=').map_or((None, text), |(name, count)| (Some(name.to_owned()), count));
    let count = count.parse().ok().filter(|count| (1..=32_768).contains(count));
    count.map(|count| (name, count)).ok_or("give N or OPERATOR=N, with N from 1 to 32768")
}

pub(super) fn report(
    arguments: &Arguments,
    format: Format,
    jobs: &[(Job, String)],
    errors: &[Unreadable],
) -> Result<String, Unreadable> {
    let (job, source) = &jobs[0];
    let refuse = |problem: &str| unreadable(source, &problem);
    if jobs.len() > 1 {
        return Err(refuse(&format!("the sources hold {} Flink jobs; choose one with --app or --name", jobs.len())));
    }
    let for_spark = [
        ("--executors", arguments.executors.is_some()),
        ("--executor-cores", arguments.executor_cores.is_some()),
        ("--executor-memory", arguments.executor_memory.is_some()),
        ("--fix", !arguments.fix.is_empty()),
        ("--deadline", arguments.deadline.is_some()),
        ("--node", arguments.node.is_some()),
        ("--container-limit", arguments.container_limit.is_some()),
        ("--queue-cores", arguments.queue_cores.is_some()),
    ];
    if let Some((flag, _)) = for_spark.iter().find(|(_, given)| *given) {
        return Err(refuse(&format!("{flag} is for Spark; a Flink job takes --parallelism and --input-scale")));
    }
    let mut change = Change { parallelism: Vec::new(), input_scale: arguments.input_scale };
    for (key, value) in &arguments.conf {
        let parts = match key.as_str() {
            "parallelism.default" => vec![value.clone()],
            "pipeline.jobvertex-parallelism-overrides" => {
                value.split(',').map(|pair| pair.trim().replace(':', "=")).collect()
            }
            _ => {
                return Err(refuse(
                    "of Flink's options, --conf takes only parallelism.default and pipeline.jobvertex-parallelism-overrides",
                ));
            }
        };
        for part in parts {
            change.parallelism.push(parallelism(&part).map_err(|problem| refuse(&format!("{key}: {problem}")))?);
        }
    }
    change.parallelism.extend(arguments.parallelism.iter().cloned());
    let forecast = longpole_flink::predict(job, source, &change).map_err(|problem| refuse(&problem))?;
    let errors = arguments.redaction.errors(errors);
    Ok(match format {
        Format::Text => report::predict(&forecast).text(terminal::look(false)),
        Format::Json => report::json(&forecast, &errors),
        Format::Html => html::sheet(&report::predict(&forecast), &errors, arguments.redaction.sharing()),
    })
}
