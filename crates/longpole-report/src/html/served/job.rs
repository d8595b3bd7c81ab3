//! One job: its trend, its runs, its best settings and its neighbours.

use longpole_model::fleet::Neighbourhood;
use longpole_model::history::{JobHistory, JudgedRun, RunSummary};
use longpole_model::stats::share;
use longpole_model::units::{bytes, core_hours, count, counted, duration, rows, shorten, times};
use maud::{Markup, html};

use super::{first_finding, job_link, money, run_link, started, state, when};
use crate::history::phrases;
use crate::html::parts::chart::{Point, Series, Unit};
use crate::html::parts::table::{Cell, Table};
use crate::html::parts::{code, section};
use crate::html::shell::{self, Sharing};

pub fn job(history: &JobHistory, neighbourhood: Option<&Neighbourhood>) -> String {
    let job = &history.job;
    let best = job.best.as_ref().map(|best| {
        html! { div.card { p { "They took it " (phrases::gain(best)) "." } (code(&phrases::setting_lines(best))) } }
    });
    let sections = [
        ("trend", "Trend", Some(trend(history))),
        ("neighbours", "Neighbours", neighbourhood.map(neighbours)),
        ("best", "Best settings", best),
        ("runs", "Runs", Some(runs(&history.runs))),
    ];
    let shown = || sections.iter().filter_map(|(id, name, body)| Some((*id, *name, body.as_ref()?)));
    let queue =
        job.latest.as_ref().and_then(|latest| latest.run.summary.queue.as_ref()).map(|it| format!("queue {it}"));
    let facts: Vec<_> =
        [counted(job.run_count.into(), "run")].into_iter().chain(queue).chain(job.tags.clone()).collect();
    let body = html! {
        div.view {
            (shell::bar(&shown().map(|(id, name, _)| (id.to_owned(), name)).collect::<Vec<_>>()))
            main {
                (shell::masthead(&shorten(&job.name, 120), None, &facts.join(" · ")))
                @for (id, name, body) in shown() { (section(id, name, "", body)) }
            }
        }
    };
    shell::page(&job.name, Sharing::Served, &body)
}

fn trend(history: &JobHistory) -> Markup {
    let latest = history.job.latest.as_ref();
    let standing = latest.and_then(|latest| Some((latest, latest.standing.as_ref()?)));
    let ordinary = || history.runs.iter().filter(|judged| !judged.run.experiment);
    let series = |y, measure: fn(&RunSummary) -> f64| {
        let point = |(at, judged): (usize, &JudgedRun)| Point {
            x: at as f64 + 1.0,
            y: measure(&judged.run.summary),
            label: if judged.regression { phrases::state(judged).to_owned() } else { String::new() },
            tip: vec![
                when(&judged.run),
                duration(judged.run.summary.active_ms()),
                format!("{} read", counted(judged.run.summary.input_rows, "row")),
            ],
            ..Point::default()
        };
        let points: Vec<_> = ordinary().enumerate().map(point).collect();
        let (x_end, x_name) = (points.len() as f64 + 1.0, "runs, oldest first".to_owned());
        Series { x: Unit::Count, y, x_end, x_name, points, ..Series::default() }
    };
    let level = standing.map(|(_, standing)| (standing.usual_ms as f64, "usual".to_owned()));
    html! {
        div.card {
            @if let Some((latest, standing)) = standing { p { (phrases::standing(latest, standing)) } }
            @if let Some(trend) = &history.trend { p { (phrases::trend(trend)) } }
            @if let Some(latest) = latest {
                p.links {
                    (run_link(latest.run.id, "The latest run's report"))
                    @if standing.is_some() { a href={ "compare?after=" (latest.run.id) } { "What changed in it" } }
                }
            }
            div.pair {
                (Series { level, ..series(Unit::Duration, |run| run.active_ms() as f64) }.figure("Duration"))
                (series(Unit::Count, |run| run.input_rows as f64).figure("Rows read"))
            }
        }
    }
}

fn neighbours(neighbourhood: &Neighbourhood) -> Markup {
    let rows = neighbourhood.slowed.iter().map(|it| {
        vec![
            Cell::of(job_link(&it.job)),
            Cell::number(Some(it.usual_ms), duration),
            Cell::number(Some(it.since_ms), duration),
            Cell::of(times(share(it.since_ms as f64, it.usual_ms as f64))),
            Cell::number(Some(it.runs as u64), count),
        ]
    });
    html! {
        div.card {
            p {
                "This job last changed on " (run_link(neighbourhood.run, &phrases::date(neighbourhood.changed_ms, "%F")))
                ": " (neighbourhood.changes.join("; ")) "."
            }
            @if neighbourhood.slowed.is_empty() {
                p { "No job on the queue " (neighbourhood.queue) " has been slower beside it since." }
            } @else {
                p { "Since then these jobs on the queue " (neighbourhood.queue) " have been slower when they ran beside it. That suggests a cause, and does not prove one." }
                (Table::new("Neighbours", &["~Job", ">Before", ">Since", ">Change", ">Runs beside it"], rows))
            }
        }
    }
}

fn runs(runs: &[JudgedRun]) -> Markup {
    let row = |judged: &JudgedRun| {
        let run = &judged.run.summary;
        vec![
            Cell::number(Some(judged.run.id.0 as u64), |id| id.to_string()),
            started(&judged.run),
            Cell::number(Some(run.duration_ms), duration),
            Cell::amount(run.held_core_ms, core_hours),
            money(run.money),
            Cell::amount(run.input_rows, rows),
            Cell::amount(run.shuffle_write_bytes, bytes),
            Cell::amount(run.disk_spill_bytes, bytes),
            first_finding(&judged.run),
            state(judged),
        ]
    };
    let headings = [
        "Run",
        "Started (UTC)",
        ">Duration",
        ">Core-hours",
        ">Cost",
        ">Rows read",
        ">Shuffle",
        ">Spill",
        "First finding",
        "State",
    ];
    let number = |name: &str, label: &str, from_end: usize| {
        let id = runs.iter().rev().nth(from_end).map(|judged| judged.run.id);
        html! { label { (label) " " input type="number" min="1" required name=(name) value=[id]; } }
    };
    html! {
        div.card {
            form.filters action="compare" {
                (number("before", "Compare run", 1)) (number("after", "with run", 0)) button { "Compare" }
            }
            (Table::new("Runs", &headings, runs.iter().rev().map(row)).sortable().folded())
        }
    }
}
