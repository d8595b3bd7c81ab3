//! The page of `predict`.

use longpole_model::prediction::Prediction;
use longpole_model::stats::share;
use longpole_model::units::duration;
use maud::{Markup, html};

use super::curve::{self, spoken, spoken_part};
use super::parts::{Tone, chip, meter, notices, section, sentence};
use super::run::masthead;
use super::shell::{self, Sharing};
use crate::diagnose::title;
use crate::predict as phrases;

/// The terminal report opens with the run's name and its facts.
const TITLE_LINES: usize = 2;

pub fn predict(prediction: &Prediction, sharing: Sharing) -> String {
    let only_remarks = Prediction { effects: Vec::new(), sizing: None, ..prediction.clone() };
    let remarks = spoken(|look| phrases::text(&only_remarks, look));
    let body = html! {
        div.view {
            (shell::bar(&[]))
            main {
                (masthead(&prediction.overview, &prediction.usage))
                @if !prediction.effects.is_empty() { (change(prediction)) }
                @if let Some(sizing) = &prediction.sizing {
                    (section("size", curve::HEADING, curve::NOTE, &html! {
                        div.card {
                            (curve::choices(prediction, sizing))
                            (curve::charts(prediction, sizing))
                            (curve::table(prediction, sizing))
                        }
                    }))
                }
                (notices(prediction.overview.warnings.iter().chain(remarks.iter().skip(TITLE_LINES))))
            }
        }
    };
    shell::page(&title(&prediction.overview), sharing, &body)
}

fn change(prediction: &Prediction) -> Markup {
    let verdict = spoken_part(|page| phrases::change(page, prediction)).into_iter().next().unwrap_or_default();
    let points = [("recorded", &prediction.observed, Tone::Plain), ("predicted", &prediction.predicted, Tone::Accent)];
    let longest = points.iter().map(|(_, point, _)| point.time_ms.likely).fold(0.0, f64::max);
    html! {
        section.card.verdict.accent {
            h2.headline { (verdict) }
            div.bars {
                @for (name, point, tone) in points {
                    span { (name) }
                    (meter(share(point.time_ms.likely, longest), tone))
                    b { (duration(point.time_ms.likely as u64)) }
                }
            }
            dl.choices {
                @for effect in &prediction.effects {
                    dt { code { (effect.change) } }
                    dd { @if !effect.modelled { (chip(Tone::Warning, "not modelled")) " " } (sentence(&effect.note)) }
                }
            }
            (curve::points(prediction, points.map(|(name, point, _)| (name.to_owned(), point))))
        }
    }
}
