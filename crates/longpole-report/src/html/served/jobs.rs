//! The front page: what regressed, what could be saved, and the commonest causes.

use std::collections::BTreeSet;

use longpole_model::fleet::{Filter, Fleet, FleetJob, JOBS_PER_PAGE, Order, RECENT_DAYS, State, Survey};
use longpole_model::stats::share;
use longpole_model::units::{self, core_hours, count, counted, duration};
use maud::{Markup, html};

use super::{address, first_finding, job_link, money, started, state};
use crate::Unreadable;
use crate::history::phrases;
use crate::html::parts::table::{Cell, Table};
use crate::html::parts::{Tone, meter, notices, section, stat, unread};
use crate::html::shell::{self, Sharing};

const STATES: [(State, &str, &str); 4] = [
    (State::Any, "any", "Any state"),
    (State::Regressed, "regressed", "Regressed"),
    (State::Failed, "failed", "Failed"),
    (State::Healthy, "healthy", "Healthy"),
];
const ORDERS: [(Order, &str, &str); 3] = [
    (Order::Time, "time", "By time to save"),
    (Order::Cost, "cost", "By cost to save"),
    (Order::Latest, "latest", "Latest first"),
];

pub fn jobs(fleet: &Fleet, survey: &Survey<'_>, filter: &Filter, errors: &[Unreadable]) -> String {
    let savings =
        format!("What the best fix for each job's latest run would save over {RECENT_DAYS} days of its runs.");
    let sections = [
        ("jobs", "Jobs", &*savings, Some(ranking(survey, filter))),
        (
            "regressions",
            "Regressions",
            "Jobs whose latest run failed after earlier successes, or was slower beyond their own noise.",
            regressions(survey),
        ),
        ("causes", "Commonest causes", "", causes(survey, filter)),
        ("unreadable", "Not read", "", (!errors.is_empty()).then(|| unread(errors))),
    ];
    let shown = || sections.iter().filter_map(|(id, name, note, body)| Some((*id, *name, note, body.as_ref()?)));
    let cost = survey.saving.saving_money.map_or_else(|| core_hours(survey.saving.saving_core_ms), units::money);
    let body = html! {
        div.view {
            (shell::bar(&shown().map(|(id, name, ..)| (id.to_owned(), name)).collect::<Vec<_>>()))
            main {
                header.masthead { h1 { "The fleet" } }
                (form(fleet, filter))
                div.stats.card {
                    (stat("Jobs", &count(survey.job_count as u64), &counted(survey.run_count, "run")))
                    (stat("Regressed", &count(survey.regressed_count as u64), "in their latest run"))
                    (stat("Time to save", &duration(survey.saving.saving_ms), &format!("in {RECENT_DAYS} days")))
                    @let name = if survey.saving.saving_money.is_some() { "Cost to save" } else { "Core-hours to save" };
                    (stat(name, &cost, &format!("in {RECENT_DAYS} days")))
                }
                @for (id, name, note, body) in shown() { (section(id, name, note, body)) }
            }
        }
    };
    shell::page("The fleet", Sharing::Served, &body)
}

fn form(fleet: &Fleet, filter: &Filter) -> Markup {
    let runs = || fleet.jobs.iter().map(|job| &job.latest.run.summary);
    let choice = |name: &str, any: &str, chosen: &String, values: BTreeSet<&String>| {
        html! {
            @if !values.is_empty() || !chosen.is_empty() {
                select name=(name) aria-label=(name) {
                    option value="" { (any) }
                    @for value in values.into_iter().filter(|&value| value != chosen) { option { (value) } }
                    @if !chosen.is_empty() { option selected { (chosen) } }
                }
            }
        }
    };
    html! {
        form.filters action="./" role="search" {
            input type="search" name="q" value=(filter.q) placeholder="Job name or application id" aria-label="Search";
            (choice("rule", "Any cause", &filter.rule, runs().flat_map(|run| &run.findings).map(|it| &it.rule).collect()))
            (choice("queue", "Any queue", &filter.queue, runs().filter_map(|run| run.queue.as_ref()).collect()))
            (choice("tag", "Any tag", &filter.tag, fleet.jobs.iter().flat_map(|job| &job.tags).collect()))
            select name="state" aria-label="state" {
                @for (state, value, name) in STATES { option value=(value) selected[state == filter.state] { (name) } }
            }
            select name="sort" aria-label="order" {
                @for (order, value, name) in ORDERS { option value=(value) selected[order == filter.sort] { (name) } }
            }
            button { "Show" }
        }
    }
}

fn filtered(filter: &Filter) -> String {
    let state = STATES[1..].iter().find(|it| it.0 == filter.state).map_or("", |it| it.1);
    let order = ORDERS[1..].iter().find(|it| it.0 == filter.sort).map_or("", |it| it.1);
    let page = if filter.page > 0 { filter.page.to_string() } else { String::new() };
    let Filter { q, rule, queue, tag, .. } = filter;
    address(
        "./",
        &[("q", q), ("rule", rule), ("queue", queue), ("tag", tag), ("state", state), ("sort", order), ("page", &page)],
    )
}

fn ranking(survey: &Survey<'_>, filter: &Filter) -> Markup {
    let row = |job: &&FleetJob| {
        let run = &job.latest.run;
        vec![
            Cell::of(job_link(&job.name)),
            first_finding(run),
            Cell::amount(job.saving.saving_ms, duration),
            Cell::amount(job.saving.saving_core_ms, core_hours),
            money(job.saving.saving_money),
            Cell::number(Some(job.recent_runs.into()), count),
            Cell::number(Some(run.summary.duration_ms), duration),
            started(run),
            state(&job.latest),
        ]
    };
    let headings = [
        "~Job",
        "First finding",
        ">Time to save",
        ">Core-hours",
        ">Cost",
        ">Runs",
        ">Duration",
        "Latest run (UTC)",
        "State",
    ];
    let turn = |page: usize| filtered(&Filter { page, ..filter.clone() });
    let has_more = filter.page.saturating_add(1).saturating_mul(JOBS_PER_PAGE) < survey.job_count;
    html! {
        div.card {
            @if survey.jobs.is_empty() && *filter == Filter::default() {
                (notices(["No run has been read yet. A new log shows here within seconds; load the page again"]))
            } @else if survey.jobs.is_empty() {
                (notices(["No job matches"]))
            } @else {
                (Table::new("Jobs", &headings, survey.jobs.iter().map(row)).sortable().folded())
            }
            @if filter.page > 0 || has_more {
                p.links {
                    @if filter.page > 0 { a href=(turn(filter.page - 1)) { "The previous " (JOBS_PER_PAGE) } }
                    @if has_more { a href=(turn(filter.page + 1)) { "The next " (JOBS_PER_PAGE) } }
                }
            }
        }
    }
}

fn regressions(survey: &Survey<'_>) -> Option<Markup> {
    let row = |job: &&FleetJob| {
        let said = job.latest.standing.as_ref().map(|standing| phrases::standing(&job.latest, standing));
        let why = html! { a href={ "compare?after=" (job.latest.run.id) } { "Why" } };
        let said = Cell::of(said.unwrap_or_default());
        vec![Cell::of(job_link(&job.name)), state(&job.latest), said, started(&job.latest.run), Cell::of(why)]
    };
    let headings = ["~Job", "State", "~What happened", "Run (UTC)", "Causes"];
    let table = Table::new("Regressions", &headings, survey.regressions.iter().map(row)).folded();
    (!survey.regressions.is_empty()).then(|| html! { div.card { (table) } })
}

fn causes(survey: &Survey<'_>, filter: &Filter) -> Option<Markup> {
    let most = survey.causes.first()?.jobs;
    let rows = survey.causes.iter().map(|cause| {
        let only = filtered(&Filter { rule: cause.rule.to_owned(), page: 0, ..filter.clone() });
        vec![
            Cell::of(html! { a href=(only) { (cause.rule) } }),
            Cell::number(Some(cause.jobs as u64), count),
            Cell::sorted(
                cause.jobs as u64,
                html! { div.drawing { (meter(share(cause.jobs as f64, most as f64), Tone::Accent)) } },
            ),
            Cell::amount(cause.saving.saving_ms, duration),
            Cell::amount(cause.saving.saving_core_ms, core_hours),
            money(cause.saving.saving_money),
        ]
    });
    let headings = ["Cause", ">Jobs", "Share", ">Time to save", ">Core-hours", ">Cost"];
    Some(html! { div.card { (Table::new("Causes", &headings, rows).sortable().folded()) } })
}
