//! The page of `compare`.

use longpole_model::comparison::{Comparison, Side, Verdict};
use longpole_model::stats::share;
use longpole_model::units::duration;
use maud::{Markup, html};

use super::parts::table::{Cell, Table};
use super::parts::{Tone, meter, notices, section, span, unread};
use super::shell::{self, Sharing};
use crate::Unreadable;
use crate::compare::phrases;
use crate::diagnose::cluster;

pub fn compare(comparison: &Comparison, errors: &[Unreadable], sharing: Sharing) -> String {
    let causes_heading = format!("Where the {} came from", phrases::signed(comparison.change_ms));
    let sections = [
        ("causes", "Causes", causes_heading.as_str(), "Each bar starts where the last one ended.", causes(comparison)),
        ("stages", "Stages", "Stages that changed most", "Grey is before, and colour after.", stages(comparison)),
        ("changes", "Changes", "What changed", "", Some(changes(comparison))),
    ];
    let shown = || {
        sections.iter().filter_map(|(id, name, heading, note, body)| Some((*id, *name, heading, note, body.as_ref()?)))
    };
    let links: Vec<_> = [("verdict", "Verdict")].into_iter().chain(shown().map(|it| (it.0, it.1))).collect();
    let body = html! {
        div.view {
            (shell::bar(&links.into_iter().map(|(id, name)| (id.to_owned(), name)).collect::<Vec<_>>()))
            main {
                (unread(errors))
                (verdict(comparison))
                (notices(&comparison.warnings))
                @for (id, _, heading, note, body) in shown() { (section(id, heading, note, body)) }
            }
        }
    };
    shell::page(&phrases::verdict(comparison), sharing, &body)
}

pub(super) fn tone(verdict: Verdict) -> Tone {
    match verdict {
        Verdict::NewlyFails | Verdict::StillFails | Verdict::Slower => Tone::Critical,
        Verdict::DataGrowth => Tone::Warning,
        Verdict::Faster | Verdict::NoLongerFails => Tone::Good,
        Verdict::WithinNoise | Verdict::Inconclusive => Tone::Accent,
    }
}

fn verdict(comparison: &Comparison) -> Markup {
    let tone = tone(comparison.verdict);
    let sides = [("Before", &comparison.before, Tone::Plain), ("After", &comparison.after, tone)];
    let longest = comparison.before.duration_ms.max(comparison.after.duration_ms) as f64;
    let facts = |side: &Side| side.timed().next_back().map(|run| cluster(&run.overview, &run.usage));
    html! {
        section.card.verdict.(tone) id="verdict" {
            h1.headline { (phrases::verdict(comparison)) }
            @if let Some(interval) = phrases::interval(comparison) { p { (interval) } }
            div.bars {
                @for (name, side, tone) in sides {
                    span { (name) }
                    (meter(share(side.duration_ms as f64, longest), tone))
                    b { (duration(side.duration_ms)) }
                    p { (phrases::side(side)) " " small { (facts(side).unwrap_or_default()) } }
                }
            }
        }
    }
}

fn direction(change_ms: i64) -> Tone {
    if change_ms > 0 { Tone::Critical } else { Tone::Good }
}

/// The terminal's table, with a drawing after the first `after` columns of each row.
fn with_drawings(
    label: &str,
    table: &crate::table::Table,
    after: usize,
    drawings: impl Iterator<Item = Markup>,
) -> Markup {
    let mut headings = table.headings.to_vec();
    let last = format!("~{}", headings.pop().unwrap_or_default());
    headings.push(&last);
    headings.insert(after, "");
    let rows = table.rows.iter().zip(drawings).map(|(row, drawing)| {
        let mut cells: Vec<_> = row.iter().map(Cell::of).collect();
        cells.insert(after, Cell::of(html! { div.drawing { (drawing) } }));
        cells
    });
    html! { div.card { (Table::new(label, &headings, rows).folded()) } }
}

fn causes(comparison: &Comparison) -> Option<Markup> {
    let steps =
        comparison.causes.iter().scan(0, |sum, part| Some((std::mem::replace(sum, *sum + part.change_ms), *sum)));
    let (least, most) = steps.clone().fold((0, 0), |(least, most), (_, sum)| (sum.min(least), sum.max(most)));
    let place = |ms: i64| share((ms - least) as f64, (most - least) as f64);
    let bars = steps.map(|(from, to)| span(place(from.min(to)), place(from.max(to)), direction(to - from)));
    Some(with_drawings("Causes", &phrases::causes(comparison, true)?, 2, bars))
}

fn stages(comparison: &Comparison) -> Option<Markup> {
    let longest = comparison.stages.iter().map(|stage| stage.before_ms.max(stage.after_ms)).max()? as f64;
    let bars = comparison.stages.iter().map(|stage| {
        html! {
            (meter(share(stage.before_ms as f64, longest), Tone::Plain))
            (meter(share(stage.after_ms as f64, longest), direction(stage.after_ms as i64 - stage.before_ms as i64)))
        }
    });
    Some(with_drawings("Stages", &phrases::stages(comparison)?, 3, bars))
}

fn changes(comparison: &Comparison) -> Markup {
    let measures = |all| {
        let table = phrases::measures(comparison, all);
        Table::new("Measures", table.headings, table.rows.iter().map(|row| row.iter().map(Cell::of).collect()))
    };
    let differences = phrases::differences(comparison, true);
    html! {
        div.pair {
            div.card { (measures(false)) details { summary { "Every measure" } (measures(true)) } }
            div.card {
                @for (heading, lines) in differences.iter().filter(|(_, lines)| !lines.is_empty()) {
                    div { h3 { (heading) } ul.lines { @for line in lines { li { (line) } } } }
                }
                @if differences.iter().all(|(_, lines)| lines.is_empty()) {
                    p.note { "The cluster, the plans, the settings and the findings are the same." }
                }
            }
        }
    }
}
