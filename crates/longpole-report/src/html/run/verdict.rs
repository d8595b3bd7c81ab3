//! What is wrong and what to change, at the top of the report.

use longpole_model::Severity;
use longpole_model::diagnosis::Confidence;
use longpole_model::units::shorten;
use maud::{Markup, html};

use super::{Report, Section, TEXT_CHARS, finding};
use crate::diagnose::{conf, phrases};
use crate::html::parts::{Tone, code, notices};

/// Later findings are folded to a line each.
const OPEN_FINDINGS: usize = 2;

/// `sections` are those that findings can link to.
pub(super) fn section(report: &Report<'_>, sections: &[Section]) -> Markup {
    let diagnosis = report.diagnosis;
    let findings = diagnosis.findings.iter().enumerate();
    let (open, folded): (Vec<_>, Vec<_>) =
        findings.partition(|&(rank, finding)| rank < OPEN_FINDINGS && finding.severity > Severity::Info);
    let (tone, caveat) = match diagnosis.overview.complete {
        _ if diagnosis.dataflow.is_some() => {
            (if diagnosis.confidence == Confidence::Low { Tone::Plain } else { Tone::Good }, "")
        }
        _ if report.lacks_events() => (Tone::Warning, "The log is incomplete: events are missing. "),
        false => (Tone::Plain, "The log is incomplete: it has no end. "),
        true => (if diagnosis.overview.task_count > 0 { Tone::Good } else { Tone::Plain }, ""),
    };
    html! {
        section.findings id=(report.id("verdict")) aria-label="Verdict" {
            @if let Some(all_clear) = phrases::all_clear(diagnosis) {
                div.card.verdict.(tone) { h2.headline { (caveat) (all_clear) } }
            }
            @for &(rank, found) in open.iter().take(1) { (finding::open(report, sections, rank, found)) }
            @if let Some(failure) = &diagnosis.overview.failure {
                div.card { h3 { "The error that ended the run" } p.error { (shorten(failure, 2 * TEXT_CHARS)) } }
            }
            @for &(rank, found) in open.iter().skip(1) { (finding::open(report, sections, rank, found)) }
            @if !folded.is_empty() {
                div.card.more {
                    h3 { @if open.is_empty() { "Smaller findings" } @else { "More findings" } }
                    @for (rank, found) in folded { (finding::folded(report, sections, rank, found)) }
                }
            }
            @if !diagnosis.recommended.is_empty() {
                div.card {
                    h3 { "Settings to change" " " small { "for " (conf::file_name(diagnosis)) } }
                    (code(conf::settings(diagnosis).trim()))
                }
            }
            (notices(diagnosis.overview.warnings.iter().chain(&phrases::caution(diagnosis))))
        }
    }
}
