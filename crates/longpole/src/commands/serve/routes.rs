//! Each page, and the same under `/api/` as JSON.

use std::sync::Arc;

use axum::Router;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{MethodRouter, get};
use longpole_analysis::compare::{Profile, compare};
use longpole_analysis::history::survey;
use longpole_history::{Error, Recorded};
use longpole_model::fleet::Filter;
use longpole_model::history::RecordedRun;
use longpole_report::history::json;
use longpole_report::html::{self, Sharing, served};
use longpole_report::{Unreadable, flink, metrics};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::guard::{self, Guard};
use super::site::Site;

const SHOWN_RUNS: u32 = 100;

#[derive(Clone, Copy, PartialEq)]
enum Face {
    Page,
    Json,
}

type Answer<Q> = fn(&Site, Face, Q) -> Result<String, Error>;

pub fn router(site: Arc<Site>, guard: Guard) -> Router {
    let faces = [(Face::Page, "/", "/"), (Face::Json, "/api/", "/api/jobs")];
    let router = faces.into_iter().fold(Router::new(), |router, (face, root, front)| {
        router
            .route(front, route(face, jobs))
            .route(&format!("{root}job"), route(face, job))
            .route(&format!("{root}run"), route(face, run))
            .route(&format!("{root}compare"), route(face, comparison))
    });
    router
        .route("/metrics", get(scrape))
        .fallback(async || problem(Face::Json, StatusCode::NOT_FOUND, "there is no such page"))
        .layer(axum::middleware::from_fn_with_state(Arc::new(guard), guard::check))
        .with_state(site)
}

fn route<Q: DeserializeOwned + Send + 'static>(face: Face, answer: Answer<Q>) -> MethodRouter<Arc<Site>> {
    get(move |State(site): State<Arc<Site>>, query: Result<Query<Q>, QueryRejection>| async move {
        let query = match query {
            Ok(Query(query)) => query,
            Err(rejection) => return problem(face, StatusCode::BAD_REQUEST, &rejection.body_text()),
        };
        match tokio::task::spawn_blocking(move || answer(&site, face, query)).await {
            Ok(Ok(body)) => respond(face, StatusCode::OK, body),
            Ok(Err(error @ (Error::NoSuchJob(_) | Error::NoSuchRun(_) | Error::NoPast(_)))) => {
                problem(face, StatusCode::NOT_FOUND, &error.to_string())
            }
            Ok(Err(error)) => problem(face, StatusCode::INTERNAL_SERVER_ERROR, &error.to_string()),
            Err(_) => problem(face, StatusCode::INTERNAL_SERVER_ERROR, "longpole failed on this request"),
        }
    })
}

fn respond(face: Face, status: StatusCode, body: String) -> Response {
    match face {
        Face::Page => (status, Html(body)).into_response(),
        Face::Json => (status, [(header::CONTENT_TYPE, "application/json")], body).into_response(),
    }
}

fn problem(face: Face, status: StatusCode, text: &str) -> Response {
    let title = status.canonical_reason().unwrap_or_default();
    respond(face, status, if face == Face::Page { served::problem(title, text) } else { json::problem(text) })
}

async fn scrape(State(site): State<Arc<Site>>) -> impl IntoResponse {
    let body = metrics::metrics(&site.fleet(), site.metric_jobs, site.failing_sources().len());
    ([(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], body)
}

fn jobs(site: &Site, face: Face, filter: Filter) -> Result<String, Error> {
    let (fleet, mut errors) = (site.fleet(), site.failing_sources());
    errors.extend(fleet.unreadable.iter().cloned().map(|(source, error)| Unreadable { source, error }));
    let survey = survey(&fleet, &filter);
    Ok(if face == Face::Page {
        served::jobs(&fleet, &survey, &filter, &errors)
    } else {
        json::survey(&survey, &errors)
    })
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct OneJob {
    name: String,
}

fn job(site: &Site, face: Face, query: OneJob) -> Result<String, Error> {
    site.with_ledger(|ledger| {
        let history = ledger.history(&query.name, SHOWN_RUNS)?;
        let neighbours = ledger.neighbourhood(&history.job.name, &site.fleet())?;
        let write = if face == Face::Page { served::job } else { json::job_among_neighbours };
        Ok(write(&history, neighbours.as_ref()))
    })
}

/// A run is named by its number, its application id, or its job for the latest.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct OneRun {
    id: String,
}

fn run(site: &Site, face: Face, query: OneRun) -> Result<String, Error> {
    let (run, recorded) = site.with_ledger(|ledger| {
        let recorded = ledger.find_run(&query.id)?;
        Ok((ledger.load(recorded.id)?, recorded))
    })?;
    let (source, options) = (&recorded.summary.source, &site.options);
    let (diagnosis, run) = match run {
        Recorded::Spark(run) => (longpole_analysis::diagnose(&run, source, options), Some(*run)),
        Recorded::Flink(job) => (longpole_flink::diagnose(&job, source, &options.ignore), None),
    };
    Ok(match face {
        Face::Page => served::run(
            &recorded,
            &diagnosis,
            run.map(|run| longpole_analysis::portray(run, &diagnosis, options)).as_ref(),
        ),
        Face::Json => longpole_report::diagnose::json(&[diagnosis], &[]),
    })
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TwoRuns {
    /// By default, the good runs of its job before `after`.
    before: Option<String>,
    after: String,
}

fn comparison(site: &Site, face: Face, query: TwoRuns) -> Result<String, Error> {
    let [(before, jobs_before), (after, jobs_after)] = site.with_ledger(|ledger| {
        let after = ledger.find_run(&query.after)?;
        let before =
            query.before.as_ref().map_or_else(|| ledger.past_of(&after), |id| Ok(vec![ledger.find_run(id)?]))?;
        let by_engine = |side: Vec<RecordedRun>| {
            let (mut profiles, mut jobs) = (Vec::new(), Vec::new());
            for RecordedRun { id, summary, .. } in side {
                match ledger.load(id)? {
                    Recorded::Spark(run) => profiles.push(Profile::of(&run, &summary.source, &site.options)),
                    Recorded::Flink(job) => jobs.push((*job, summary.source)),
                }
            }
            Ok::<_, Error>((profiles, jobs))
        };
        Ok([by_engine(before)?, by_engine(vec![after])?])
    })?;
    if let Some(contrast) = longpole_flink::compare([&jobs_before, &jobs_after], None, &site.options.ignore) {
        return Ok(match face {
            Face::Page => html::sheet(&flink::compare(&contrast, false), &[], Sharing::Served),
            Face::Json => flink::json(&contrast, &[]),
        });
    }
    let comparison = compare(before, after, None).ok_or(Error::NoPast(query.after))?;
    Ok(match face {
        Face::Page => html::compare(&comparison, &[], Sharing::Served),
        Face::Json => longpole_report::compare::json(Some(&comparison), &[]),
    })
}
