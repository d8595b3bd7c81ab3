//! Cuts a run down to what a page can draw. Each part has a budget, which goes first to what the findings name.

mod executors;
mod lanes;
mod load;
mod memory;
mod path;
mod plans;
mod stages;
mod tasks;

use longpole_model::portrait::{Place, Portrait, StageName, StreamPortrait};
use longpole_model::redact::HIDDEN;
use longpole_model::{Diagnosis, Run, Stage, Stream, Timestamp};

use crate::context::Context;
use crate::{Options, Request};

const MOST_STREAMS: usize = 6;
const MOST_BATCHES: usize = 200;
const MOST_SETTINGS: usize = 500;

/// `diagnosis` is that of `run`, which is given up because a prediction takes its runs whole.
pub fn portray(run: Run, diagnosis: &Diagnosis, options: &Options) -> Portrait {
    let portrait = crate::with_context(&run, options, |cx| without_curve(cx, diagnosis));
    // The time to reach a failure sooner is of no use to anyone.
    let runs = run.failure().is_none().then(|| [(run, diagnosis.overview.source.clone())]);
    Portrait { curve: runs.and_then(|runs| crate::predict(&runs, &Request::default(), options).ok()), ..portrait }
}

fn without_curve(cx: &Context<'_>, diagnosis: &Diagnosis) -> Portrait {
    let (run, findings) = (cx.run, &diagnosis.findings);
    let ranking = stages::Ranking::of(cx, findings);
    let (query_order, query_count) = plans::order(run, findings, ranking.listed());
    let queries = plans::portray(run, findings, &query_order);
    let place = |(finding, stage): (&longpole_model::Finding, &Option<usize>)| Place {
        stage: stage.and_then(|stage| ranking.listed().iter().position(|&listed| listed == stage)),
        query: queries.iter().position(|query| Some(query.id) == finding.query),
    };
    let settings = run.settings.iter().flat_map(|settings| &settings.0).filter(|(_, value)| &***value != HIDDEN);
    Portrait {
        places: findings.iter().zip(&ranking.of_findings).map(place).collect(),
        path: path::segments(cx),
        load: load::slots(cx),
        stages: ranking.portray(cx, &query_order[..queries.len()]),
        other_stages: ranking.other_spans(run),
        executors: executors::portray(cx),
        executor_count: run.executors.len(),
        queries,
        query_count,
        memory: memory::portray(cx),
        streams: run.streams.iter().take(MOST_STREAMS).map(|it| stream(run, it)).collect(),
        settings: settings.take(MOST_SETTINGS).map(|(key, value)| (key.clone(), value.clone())).collect(),
        curve: None,
    }
}

fn stream(run: &Run, stream: &Stream) -> StreamPortrait {
    let groups = stream.batches.chunks(stream.batches.len().div_ceil(MOST_BATCHES).max(1));
    let longest = groups.filter_map(|group| group.iter().max_by_key(|batch| batch.duration_ms));
    StreamPortrait {
        name: stream.name.as_ref().unwrap_or(&stream.id).clone(),
        batches: longest.map(|batch| (since_start(run, batch.started), *batch)).collect(),
    }
}

fn since_start(run: &Run, time: Timestamp) -> u64 {
    ((time - run.started).max(0) as u64).min(run.duration_ms())
}

fn name(stage: &Stage) -> StageName {
    StageName { id: stage.id, attempt: stage.attempt }
}
