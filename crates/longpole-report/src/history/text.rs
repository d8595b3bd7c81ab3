//! The ledger for the terminal.

use std::collections::BTreeSet;

use longpole_model::Severity;
use longpole_model::history::{Added, Addition, Forgotten, JobHistory, JobList, JobSummary, JudgedRun};
use longpole_model::stats::share;
use longpole_model::units::{core_hours, count, counted, duration, rows};

use super::phrases;
use crate::page::{BOLD, DIM, Page, severity_style, styled};
use crate::table::Table;
use crate::{Look, tuning};

const MINUTE: &str = "%Y-%m-%d %H:%M";
const BAR_WIDTH: f64 = 12.0;

pub fn jobs(list: &JobList, look: Look) -> String {
    let mut page = Page::new(look);
    if list.job_count == 0 {
        page.line("No jobs. Add runs with: longpole history add SOURCE... [--tag TAG]");
        return page.finish();
    }
    page.heading(&format!(
        "{}, {} regressed",
        counted(list.job_count.into(), "job"),
        count(list.regressed_count.into())
    ));
    let headings = &["Job", ">Runs", "Latest (UTC)", ">Took", ">Usual", "State", "Tuned", "Tags", "First finding"];
    Table::new(headings, list.jobs.iter().map(job_row)).print(&mut page);
    page.gap();
    let unlisted = u64::from(list.job_count) - list.jobs.len() as u64;
    let more = if unlisted > 0 { format!("{} more: raise --limit. ", count(unlisted)) } else { String::new() };
    page.line(&styled(DIM, format!("{more}One job: longpole history JOB")));
    page.finish()
}

fn job_row(job: &JobSummary) -> Vec<String> {
    let latest = |cell: fn(&JudgedRun) -> Option<String>| job.latest.as_ref().and_then(cell).unwrap_or_default();
    vec![
        job.name.clone(),
        count(job.run_count.into()),
        latest(|it| Some(phrases::date(it.run.summary.started_ms, MINUTE))),
        latest(|it| Some(duration(it.run.summary.active_ms()))),
        latest(|it| Some(duration(it.standing.as_ref()?.usual_ms))),
        latest(|it| Some(state(it))),
        if job.best.as_ref().is_some_and(|best| !best.settings.is_empty()) { "yes" } else { "" }.to_owned(),
        job.tags.join(", "),
        latest(first_finding),
    ]
}

pub fn job(history: &JobHistory, look: Look) -> String {
    let (mut page, job) = (Page::new(look), &history.job);
    let tags = if job.tags.is_empty() { String::new() } else { format!(", tagged {}", job.tags.join(", ")) };
    page.heading(&format!("{}: {}{tags}", job.name, counted(job.run_count.into(), "run")));
    if let Some((latest, standing)) = job.latest.as_ref().and_then(|it| Some((it, it.standing.as_ref()?))) {
        page.paragraph("", &phrases::standing(latest, standing));
    }
    if let Some(trend) = &history.trend {
        page.paragraph("", &phrases::trend(trend));
    }
    runs(&mut page, history);
    settings(&mut page, history);
    if let Some(latest) = &job.latest {
        let why = if latest.regression { " · compare --job JOB for what changed" } else { "" };
        page.gap();
        page.paragraph(&format!("{} ", styled(BOLD, "Next:")), &format!("history show {}{why}", latest.run.id));
    }
    page.finish()
}

fn runs(page: &mut Page, history: &JobHistory) {
    let Some(longest) = history.runs.iter().map(|it| it.run.summary.active_ms()).max() else { return };
    match history.runs.len() {
        shown if shown < history.job.run_count as usize => page.heading(&format!("The latest {shown} runs")),
        _ => page.heading("Runs"),
    }
    let row = |judged: &JudgedRun| {
        let run = &judged.run.summary;
        vec![
            judged.run.id.to_string(),
            phrases::date(run.started_ms, MINUTE),
            duration(run.active_ms()),
            "█".repeat((share(run.active_ms() as f64, longest as f64) * BAR_WIDTH).round() as usize),
            rows(run.input_rows),
            core_hours(run.held_core_ms),
            state(judged),
            first_finding(judged).unwrap_or_default(),
        ]
    };
    let headings = &[">Run", "Started (UTC)", ">Took", "", ">Rows read", ">Core-hours", "State", "First finding"];
    Table::new(headings, history.runs.iter().map(row)).print(page);
}

fn settings(page: &mut Page, history: &JobHistory) {
    if !history.trials.is_empty() {
        page.heading("Trials");
        let rows = history.trials.iter().map(|(trial, run)| {
            vec![
                run.map(|run| run.to_string()).unwrap_or_default(),
                trial.rule.clone().unwrap_or_default(),
                trial.predicted_ms.map(duration).unwrap_or_default(),
                trial.measured.map(|measured| duration(measured.duration_ms)).unwrap_or_default(),
                tuning::outcome(trial).to_owned(),
                tuning::change(trial),
            ]
        });
        Table::new(&[">Run", "Cause", ">Predicted", ">Measured", "Outcome", "Change"], rows).print(page);
    }
    match &history.job.best {
        Some(best) if best.settings.is_empty() => page.heading("Best settings: its own"),
        Some(best) => {
            page.heading(&format!("Best settings: {}", phrases::gain(best)));
            page.code(2, &phrases::setting_lines(best));
        }
        None => {}
    }
    if !history.similar.is_empty() {
        page.heading("What worked for similar jobs");
    }
    for similar in &history.similar {
        page.paragraph("  ", &phrases::similar(similar));
        page.code(4, &phrases::setting_lines(&similar.best));
    }
}

fn state(run: &JudgedRun) -> String {
    let word = phrases::state(run);
    if run.regression { styled(severity_style(Severity::Critical), word) } else { word.to_owned() }
}

fn first_finding(judged: &JudgedRun) -> Option<String> {
    let finding = judged.run.summary.findings.first()?;
    let saving_ms = finding.saving_ms.filter(|&ms| ms > 0);
    Some(saving_ms.map_or(finding.rule.clone(), |ms| format!("{} (saves {})", finding.rule, duration(ms))))
}

pub fn added(runs: &[Added]) -> String {
    if let [Added { id, job, addition }] = runs {
        return match addition {
            Addition::New => format!("Added run {id} to {job}.\n"),
            Addition::Updated => format!("Updated run {id} of {job} from a fuller log.\n"),
            Addition::Known => format!("The ledger has it already, as run {id} of {job}.\n"),
        };
    }
    let of = |addition| runs.iter().filter(move |run| run.addition == addition);
    let jobs = of(Addition::New).map(|run| &run.job).collect::<BTreeSet<_>>().len() as u64;
    let mut parts = vec![format!("Added {}", counted(of(Addition::New).count() as u64, "run"))];
    parts.extend((jobs > 0).then(|| format!(" to {}", counted(jobs, "job"))));
    for (addition, words) in [(Addition::Updated, "updated from a fuller log"), (Addition::Known, "already there")] {
        parts.extend(
            Some(of(addition).count() as u64).filter(|&runs| runs > 0).map(|runs| format!("; {} {words}", count(runs))),
        );
    }
    parts.concat() + ".\n"
}

pub fn forgotten(forgotten: Forgotten) -> String {
    format!("Forgot {} and {}.\n", counted(forgotten.runs, "run"), counted(forgotten.jobs, "job"))
}
