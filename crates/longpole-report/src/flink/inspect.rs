//! What runs: a job's operators, their subtasks and its checkpoints.

use longpole_model::dataflow::{Dataflow, Operator};
use longpole_model::diagnosis::Overview;
use longpole_model::units::{percent, rate};
use serde::Serialize;

use super::Sheet;
use super::phrases::{self, shown};
use crate::Look;
use crate::diagnose::title;
use crate::inspect::Drawn;
use crate::table::Table;

const SHOWN_OPERATORS: usize = 40;

/// JSON without a `look`.
pub fn inspect(overview: &Overview, flow: &Dataflow, unknowns: &[String], look: Option<Look>) -> Drawn {
    #[derive(Serialize)]
    struct Application<'a> {
        #[serde(flatten)]
        overview: &'a Overview,
        #[serde(flatten)]
        flow: &'a Dataflow,
        unknowns: &'a [String],
    }
    let Some(look) = look else {
        let application = Application { overview, flow, unknowns };
        return Drawn::Json(serde_json::value::to_raw_value(&application).expect("it has only string keys"));
    };
    let most = if look.verbose { usize::MAX } else { SHOWN_OPERATORS };
    let mut tables = vec![(phrases::load_heading(flow), phrases::operators(flow, most))];
    let wide = flow.operators.iter().filter(|operator| look.verbose && operator.parallelism > 1);
    tables.extend(wide.map(|operator| (format!("Subtasks of {}", operator.name), subtasks(operator))));
    tables.push(("Checkpoints".to_owned(), phrases::checkpoints(flow)));
    let (title, headline) = (title(overview), phrases::facts(overview, flow));
    Drawn::Text(
        Sheet { title, headline, verdict: None, notes: Vec::new(), tables, warnings: unknowns.to_vec() }.text(look),
    )
}

fn subtasks(operator: &Operator) -> Table {
    let rows = operator.subtasks.iter().enumerate().map(|(index, it)| {
        let shares = [it.busy_share, it.backpressured_share].map(|share| shown(share, percent));
        [vec![index.to_string()], shares.into(), vec![shown(it.records_in_per_second, rate)]].concat()
    });
    Table::new(&[">subtask", ">busy", ">backpressured", ">reads"], rows)
}
