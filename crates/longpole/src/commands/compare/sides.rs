//! Decides which runs are before and which after.

use std::collections::HashMap;
use std::path::PathBuf;

use longpole_analysis::compare::Profile;
use longpole_flink::Job;
use longpole_model::Run;
use longpole_model::diagnosis::Overview;
use longpole_report::Unreadable;

use crate::access::Access;
use crate::load::{DigestFlink, Either, Loaded, Loader, unreadable};
use crate::terminal;

pub type Compared = Either<Box<Profile>, Box<(Overview, Job)>>;

impl Compared {
    fn overview(&self) -> &Overview {
        match self {
            Self::Spark(profile) => profile.overview(),
            Self::Flink(named) => &named.0,
        }
    }
}

/// One list for each source.
type Side = Vec<Loaded<Compared>>;

/// Where both sides have one source, or `after` has none, two `--app` name before and after.
pub fn load(
    [before, after]: [&[PathBuf]; 2],
    access: &Access,
    profile: impl Fn(Run, &str) -> Compared + Sync,
    of_flink: DigestFlink<'_, Compared>,
) -> Result<[Side; 2], Unreadable> {
    let refuse = |problem: &str| unreadable(&before[0].to_string_lossy(), &problem);
    let chosen = match access.selection.by_application().as_slice() {
        [first, second] if after.is_empty() || after == before => [(before, first.clone()), (before, second.clone())],
        _ if after.is_empty() => {
            return Err(refuse("with one source, give two applications: --app BEFORE --app AFTER"));
        }
        _ => [before, after].map(|sources| (sources, access.selection.clone())),
    };
    let mut sides = terminal::with_progress(|progress| {
        chosen.map(|(sources, selection)| {
            let access = Access { selection, connection: access.connection.clone() };
            Loader::new(&access, progress, &profile).with_flink(of_flink).load(sources)
        })
    });
    sides.iter_mut().flatten().for_each(keep_last_attempts);

    if !access.selection.is_everything() && !before.iter().chain(after).all(|source| source.is_file()) {
        let [earlier, later] = sides.each_ref().map(|side| Vec::from_iter(side.iter().flatten().flatten()));
        let shared: Vec<_> = later.iter().filter(|run| earlier.iter().any(|other| is_same_run(run, other))).collect();
        if !shared.is_empty() && shared.len() == earlier.len().max(later.len()) {
            return Err(refuse(
                "the options choose the same runs on both sides. Give one source with --app BEFORE --app AFTER, \
                 or a source of its own for each side",
            ));
        }
        shared.iter().for_each(|run| terminal::note(&format!("{} is on both sides", run.overview().source)));
    }
    Ok(sides)
}

/// A retry is no repeat of the job. An attempt that was named is a source of its own, so it stays.
fn keep_last_attempts(of_one_source: &mut Loaded<Compared>) {
    let attempt = |run: &Compared| {
        let overview = run.overview();
        overview.id.clone().zip(overview.attempt.as_ref().and_then(|attempt| attempt.parse::<u32>().ok()))
    };
    let mut last = HashMap::new();
    for (id, number) in of_one_source.iter().flatten().filter_map(attempt) {
        last.entry(id).and_modify(|highest| *highest = number.max(*highest)).or_insert(number);
    }
    of_one_source.retain(|run| {
        let Ok(run) = run else { return true };
        let Some((id, number)) = attempt(run).filter(|(id, number)| *number < last[id]) else { return true };
        terminal::note(&format!(
            "left out attempt {number} of {id}, which attempt {} followed; to compare it, name it: {}",
            last[&id],
            run.overview().source
        ));
        false
    });
}

/// Wherever each was read from.
fn is_same_run(one: &Compared, other: &Compared) -> bool {
    let [one, other] =
        [one, other].map(Compared::overview).map(|it| (&it.id, &it.attempt, it.started_ms, it.duration_ms));
    one == other
}
