//! A job at another parallelism or rate of input.

use longpole_model::comparison::Verdict;
use longpole_model::dataflow::{Forecast, Outlook};
use longpole_model::units::{counted, duration, percent, rate, times};

use super::Sheet;
use super::phrases::shown;
use crate::diagnose::title;
use crate::table::Table;

pub fn predict(forecast: &Forecast) -> Sheet {
    let Forecast { observed, predicted, .. } = forecast;
    let mut notes = Vec::from_iter((observed != predicted).then(|| format!("Now: {}", sentence(observed))));
    notes.extend(
        forecast.predicted_ms.map(|ms| {
            format!("It would finish in about {}, and took {}.", duration(ms), duration(forecast.observed_ms))
        }),
    );
    let operators = observed.operators.iter().zip(&predicted.operators).map(|(now, then)| {
        let loads = [now.load, then.load].map(|load| shown(load, percent));
        [vec![now.parallelism.to_string(), then.parallelism.to_string()], loads.into(), vec![now.name.clone()]].concat()
    });
    let curve = forecast.curve.iter().map(|point| {
        let counts: Vec<_> = point.operators.iter().map(|operator| operator.parallelism.to_string()).collect();
        let falls_behind = if point.keeps_up == Some(false) { " (falls behind)" } else { "" };
        vec![
            times(point.input_scale),
            rate(point.demand_per_second),
            point.slots.to_string(),
            shown(heaviest(point), percent),
            counts.join(", ") + falls_behind,
        ]
    });
    let operators = Table::new(&[">subtasks now", ">then", ">load now", ">then", "operator"], operators);
    let curve = Table::new(&[">input", ">demand", ">slots", ">load", "parallelism of each operator"], curve);
    Sheet {
        title: title(&forecast.application),
        headline: sentence(predicted),
        verdict: Some(match predicted.keeps_up {
            Some(true) => Verdict::Faster,
            Some(false) => Verdict::Slower,
            None => Verdict::Inconclusive,
        }),
        notes,
        tables: vec![
            ("Load of each operator's busiest subtask".to_owned(), operators),
            ("What more input needs".to_owned(), curve),
        ],
        warnings: forecast.warnings.clone(),
    }
}

fn heaviest(outlook: &Outlook) -> Option<f64> {
    outlook.operators.iter().filter_map(|operator| operator.load).reduce(f64::max)
}

fn sentence(outlook: &Outlook) -> String {
    let (slots, demand) = (counted(outlook.slots.into(), "slot"), rate(outlook.demand_per_second));
    let capacity = shown(outlook.capacity_per_second, |most| format!(" It can read up to {}.", rate(most)));
    let catch_up = shown(outlook.catch_up_ms, |ms| format!(" The lag is gone after {}.", duration(ms)));
    match outlook.keeps_up {
        Some(true) => format!("On {slots} it keeps up with {demand}.{capacity}{catch_up}"),
        Some(false) => format!("On {slots} it falls behind {demand}.{capacity}"),
        None => format!("On {slots}, whether it keeps up is unknown.{capacity}"),
    }
}
