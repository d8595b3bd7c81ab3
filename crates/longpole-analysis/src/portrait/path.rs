//! Places the critical path in time, and says what each gap in it was.

use longpole_model::Timestamp;
use longpole_model::portrait::{Holder, Segment, StageName};
use rustc_hash::FxHashMap;

use super::{name, since_start};
use crate::context::Context;

const MOST_SEGMENTS: u64 = 2000;

pub fn segments(cx: &Context<'_>) -> Vec<Segment> {
    let (run, timeline) = (cx.run, cx.timeline);
    let ends: FxHashMap<_, _> = run.stages.iter().map(|stage| (name(stage), stage.ended)).collect();
    // A step lasts until its stage ends or the next step starts.
    let mut steps = Vec::new();
    let mut next = run.as_of;
    for step in timeline.time.critical_path.iter().rev() {
        let stage = StageName { id: step.stage, attempt: step.attempt };
        let end = ends[&stage].min(next);
        next = end - step.time_ms as i64;
        steps.push((next, end, Some(stage)));
    }
    steps.reverse();
    steps.push((run.as_of, run.as_of, None));

    let mut segments = Vec::new();
    let mut reached = 0;
    let mut extend = |time: Timestamp, holder| {
        let to = since_start(run, time);
        if to > reached {
            segments.push(Segment { from: std::mem::replace(&mut reached, to), to, holder });
        }
    };
    extend(timeline.startup_end, Holder::StartUp);
    let mut idle = timeline.idle.iter().peekable();
    for (start, end, stage) in steps {
        while let Some(&(from, to)) = idle.next_if(|span| span.0 < start) {
            extend(from, Holder::Driver);
            extend(to.min(start), Holder::Idle);
        }
        extend(start, Holder::Driver);
        extend(end, stage.map_or(Holder::Driver, Holder::Stage));
    }
    if segments.len() as u64 > MOST_SEGMENTS { merge(segments, run.duration_ms() / MOST_SEGMENTS) } else { segments }
}

/// Joins neighbours until they last `least_ms`. A longer segment stays as it is.
fn merge(segments: Vec<Segment>, least_ms: u64) -> Vec<Segment> {
    let is_short = |segment: &Segment| segment.to - segment.from <= least_ms;
    let stages_ms = |segment: &Segment| match segment.holder {
        Holder::Stage(_) => segment.to - segment.from,
        Holder::Mixed { stages_ms } => stages_ms,
        Holder::StartUp | Holder::Driver | Holder::Idle => 0,
    };
    let mut merged: Vec<Segment> = Vec::new();
    for segment in segments {
        match merged.last_mut().filter(|last| is_short(last) && is_short(&segment)) {
            Some(last) => {
                last.holder = Holder::Mixed { stages_ms: stages_ms(last) + stages_ms(&segment) };
                last.to = segment.to;
            }
            None => merged.push(segment),
        }
    }
    merged
}
