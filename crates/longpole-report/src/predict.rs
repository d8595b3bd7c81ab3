//! A prediction, in the terminal and in JSON.

use longpole_model::Manager;
use longpole_model::prediction::{Cost, Point, Prediction, Shape, Sizing};
use longpole_model::stats::share;
use longpole_model::units::{GIB, bytes, core_hours, counted, duration, money, percent, size_setting, times};
use serde_json::{Value, json};

use crate::diagnose::{cluster, title};
use crate::page::{BOLD, Page, styled};
use crate::table::Table;
use crate::{Look, SCHEMA, pretty};

const BAR_WIDTH: f64 = 18.0;

pub fn text(prediction: &Prediction, look: Look) -> String {
    let mut page = Page::new(look);
    page.heading(&title(&prediction.overview));
    page.paragraph("", &cluster(&prediction.overview, &prediction.usage));
    if !prediction.effects.is_empty() {
        change(&mut page, prediction);
    }
    if let Some(sizing) = &prediction.sizing {
        curve(&mut page, prediction, sizing);
        choices(&mut page, prediction, sizing);
    }
    page.gap();
    databricks(&mut page, prediction);
    if prediction.input_bytes >= GIB {
        let terabytes = prediction.input_bytes as f64 / (1024 * GIB) as f64;
        let cost = &prediction.observed.cost;
        let priced = cost.money.map(|amount| format!(", costing {}", money(amount / terabytes))).unwrap_or_default();
        page.paragraph(
            "",
            &format!(
                "The run's scans covered {}: {} core-hours for each TiB{priced}.",
                bytes(prediction.input_bytes),
                hours(cost.core_hours / terabytes)
            ),
        );
    }
    if prediction.calibrated_on > 0 {
        page.paragraph("", &format!("Calibrated on {}.", counted(prediction.calibrated_on as u64, "other run")));
    }
    prediction.warnings.iter().for_each(|warning| page.paragraph("", warning));
    page.finish().trim_end().to_owned() + "\n"
}

pub(crate) fn hours(hours: f64) -> String {
    core_hours((hours * 3.6e6) as u64)
}

pub(crate) fn range(point: &Point) -> String {
    format!("{} to {}", duration(point.time_ms.low as u64), duration(point.time_ms.high as u64))
}

pub(crate) fn costs(cost: &Cost) -> [String; 3] {
    [hours(cost.core_hours), cost.gb_hours.map(hours).unwrap_or_default(), cost.money.map(money).unwrap_or_default()]
}

/// The size in the user's own terms: cores of one machine, Databricks workers, or executors.
pub(crate) fn size(prediction: &Prediction, point: &Point) -> String {
    match prediction.overview.manager {
        Manager::Local if point.shape.executors == 1 => counted(point.shape.executor_cores.into(), "core"),
        _ => counted(point.shape.executors.into(), if prediction.cluster.is_some() { "worker" } else { "executor" }),
    }
}

pub(crate) fn change(page: &mut Page, prediction: &Prediction) {
    let (before, after) = (&prediction.observed, &prediction.predicted);
    let ratio = share(after.time_ms.likely, before.time_ms.likely);
    let verdict = match ratio {
        ..0.98 => format!("{} faster", percent(1.0 - ratio)),
        ..1.02 => "about the same".to_owned(),
        ..2.0 => format!("{} slower", percent(ratio - 1.0)),
        _ => format!("{} as long", times(ratio)),
    };
    page.heading(&format!("Predicted: {} ({}), {verdict}", duration(after.time_ms.likely as u64), range(after)));
    let rows = [("recorded", before), ("predicted", after)].map(|(name, point)| {
        [name.to_owned(), duration(point.time_ms.likely as u64)]
            .into_iter()
            .chain(costs(&point.cost))
            .chain([size(prediction, point)])
            .collect()
    });
    Table::new(&["", ">time", ">core-hours", ">GB-hours", ">cost", "size"], rows).print(page);
    page.gap();
    for effect in &prediction.effects {
        let note = if effect.modelled { effect.note.clone() } else { styled(BOLD, &effect.note) };
        page.paragraph("  ", &format!("{}: {note}", effect.change));
    }
}

fn curve(page: &mut Page, prediction: &Prediction, sizing: &Sizing) {
    page.heading("Time and cost by size");
    let longest = sizing.curve.iter().map(|point| point.time_ms.likely).fold(0.0, f64::max);
    let dearest = sizing.curve.iter().map(|point| point.cost.core_hours).fold(0.0, f64::max);
    let bar = |value: f64, most: f64, block: &str| block.repeat((share(value, most) * BAR_WIDTH).ceil() as usize);
    let rows = sizing.curve.iter().enumerate().map(|(at, point)| {
        let is_recorded = point.shape == prediction.observed.shape
            && point.time_ms.likely.round() == prediction.observed.time_ms.likely;
        let marks = [is_recorded.then_some("recorded"), (at == sizing.knee).then_some("knee")];
        let [core_hours, _, money] = costs(&point.cost);
        vec![
            size(prediction, point),
            duration(point.time_ms.likely as u64),
            bar(point.time_ms.likely, longest, "█"),
            format!("±{}", percent(share(point.time_ms.high - point.time_ms.low, 2.0 * point.time_ms.likely))),
            core_hours,
            money,
            bar(point.cost.core_hours, dearest, "▒"),
            marks.into_iter().flatten().collect::<Vec<_>>().join(", "),
        ]
    });
    Table::new(&[">", ">time", "", ">range", ">core-hours", ">cost", "", ""], rows).print(page);
}

pub(crate) fn choices(page: &mut Page, prediction: &Prediction, sizing: &Sizing) {
    let describe = |point: &Point| {
        format!(
            "{} ({}) for {} core-hours",
            duration(point.time_ms.likely as u64),
            range(point),
            hours(point.cost.core_hours)
        )
    };
    let mut say = |lead: &str, text: String| page.paragraph(&format!("{} ", styled(BOLD, lead)), &text);
    let knee = &sizing.curve[sizing.knee];
    say("", String::new());
    say(
        "Knee:",
        format!("{}, {}. Past it, doubling saves under a fifth of the time.", size(prediction, knee), describe(knee)),
    );
    say(
        "Floor:",
        format!("{} at any size, set by start-up, the driver and the longest tasks.", duration(sizing.floor_ms)),
    );
    match (sizing.deadline_ms.map(duration), &sizing.cheapest) {
        (Some(deadline), Some(point)) => say(
            "Deadline:",
            format!("the cheapest size within {deadline} is {}, {}.", size(prediction, point), describe(point)),
        ),
        (Some(deadline), None) => say(
            "Deadline:",
            format!(
                "no size within reach is sure to finish within {deadline}. `longpole diagnose` shows what else would help."
            ),
        ),
        (None, _) => {}
    }
    if let Some(packing) = &sizing.packing {
        let shape = packing.point.shape;
        let queue = if packing.limited_by_queue { " That leaves a quarter of the queue to others." } else { "" };
        let is_late = sizing.deadline_ms.is_some_and(|deadline| packing.point.time_ms.high > deadline as f64);
        let outcome =
            format!("{}.{queue}{}", describe(&packing.point), if is_late { " It may miss the deadline." } else { "" });
        if prediction.cluster.is_some() {
            let cores = counted(shape.executor_cores.into(), "core");
            return say("Shape:", format!("{} of {cores}, {outcome}", size(prediction, &packing.point)));
        }
        let nodes = packing.executors_per_node.zip(packing.nodes);
        let nodes = nodes.map(|(each, nodes)| format!(", {each} to a node on {}", counted(nodes.into(), "node")));
        let container = bytes(shape.container_bytes.unwrap_or(0));
        say("Shape:", format!("containers of {container}{}, {outcome}", nodes.unwrap_or_default()));
        let (Shape { executors, executor_cores, .. }, heap) = (shape, size_setting(shape.heap_bytes.unwrap_or(0)));
        page.code(
            7,
            &format!("--num-executors {executors} --executor-cores {executor_cores} --executor-memory {heap}"),
        );
    }
}

fn databricks(page: &mut Page, prediction: &Prediction) {
    let Some(tags) = &prediction.cluster else { return };
    let node = |role: &str, name: &Option<longpole_model::Text>| name.as_ref().map(|name| format!("{role} {name}."));
    let kind = match (tags.job_cluster, tags.auto_termination_minutes) {
        (true, _) => "It is a job cluster, which ends with the job.".to_owned(),
        (false, Some(0)) => {
            "It is an all-purpose cluster that never terminates by itself; a job cluster would end with the job."
                .to_owned()
        }
        (false, Some(minutes)) => format!(
            "It is an all-purpose cluster, billed for {minutes} more idle minutes before auto-termination; a job cluster would end with the job."
        ),
        (false, None) => "It is an all-purpose cluster; a job cluster would end with the job.".to_owned(),
    };
    let sentences = [node("Workers are", &tags.worker_type), node("The driver is", &tags.driver_type), Some(kind)];
    page.paragraph("", &sentences.into_iter().flatten().collect::<Vec<_>>().join(" "));
}

fn point_json(point: &Point) -> Value {
    let time = point.time_ms;
    json!({"predicted_ms": time.likely as u64, "low_ms": time.low as u64, "high_ms": time.high as u64, "shape": point.shape, "cost": point.cost})
}

pub fn json(prediction: &Prediction) -> String {
    let (observed, time) = (&prediction.observed, prediction.predicted.time_ms);
    let sizing = prediction.sizing.as_ref().map(|sizing| {
        let packing = sizing.packing.map(|packing| {
            let mut value = point_json(&packing.point);
            value["executors_per_node"] = json!(packing.executors_per_node);
            value["nodes"] = json!(packing.nodes);
            value["limited_by_queue"] = json!(packing.limited_by_queue);
            value
        });
        json!({
            "curve": sizing.curve.iter().map(point_json).collect::<Vec<_>>(),
            "knee": point_json(&sizing.curve[sizing.knee]),
            "floor_ms": sizing.floor_ms,
            "deadline_ms": sizing.deadline_ms,
            "cheapest": sizing.cheapest.as_ref().map(point_json),
            "packing": packing,
        })
    });
    let not_modelled: Vec<_> =
        prediction.effects.iter().filter(|effect| !effect.modelled).map(|effect| &effect.change).collect();
    pretty(&json!({
        "schema": SCHEMA,
        "observed_ms": prediction.overview.duration_ms,
        "predicted_ms": time.likely as u64,
        "low_ms": time.low as u64,
        "high_ms": time.high as u64,
        "shape": prediction.predicted.shape,
        "cost": prediction.predicted.cost,
        "observed_shape": observed.shape,
        "observed_cost": observed.cost,
        "input_bytes": prediction.input_bytes,
        "effects": prediction.effects,
        "not_modelled": not_modelled,
        "sizing": sizing,
        "calibrated_on": prediction.calibrated_on,
        "cluster": prediction.cluster,
        "warnings": prediction.warnings,
        "application": prediction.overview,
    }))
}
