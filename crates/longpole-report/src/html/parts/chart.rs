//! A place for a chart, with the data that a script draws in it.

use maud::{Markup, PreEscaped, html};
use serde::Serialize;

/// `kind` is a name under which a script has registered a way to draw.
pub fn chart(kind: &str, description: &str, data: &impl Serialize) -> Markup {
    // In JSON a `<` can only be inside a string, and without it no text can end the element or open a comment.
    let json = serde_json::to_string(data).expect("charts have only string keys").replace('<', "\\u003c");
    html! {
        div.chart.scripted data-chart=(kind) role="img" aria-label=(description) {
            script type="application/json" { (PreEscaped(json)) }
        }
    }
}

pub fn figure(caption: &str, kind: &str, data: &impl Serialize) -> Markup {
    html! { figure.scripted { figcaption { (caption) } (chart(kind, caption, data)) } }
}

/// How an axis writes its numbers.
#[derive(Clone, Copy, Default, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Unit {
    #[default]
    Duration,
    Bytes,
    Count,
    Percent,
    /// A count on an axis where each doubling is as long, with a tick at each point.
    Size,
}

#[derive(Clone, Copy, Default, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Style {
    #[default]
    Line,
    Area,
    Stems,
}

/// One quantity against another, for `series.js`.
#[derive(Default, Serialize)]
pub struct Series {
    pub style: Style,
    pub x: Unit,
    pub y: Unit,
    /// The axes reach at least this far.
    pub x_end: f64,
    pub y_end: f64,
    pub x_name: String,
    pub points: Vec<Point>,
    /// A level to rule across, and its name.
    pub level: Option<(f64, String)>,
}

#[derive(Default, Serialize)]
pub struct Point {
    pub x: f64,
    pub y: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub range: Option<(f64, f64)>,
    /// Written beside the point.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub label: String,
    /// The lines of its tooltip.
    pub tip: Vec<String>,
}

impl Series {
    pub fn figure(&self, caption: &str) -> Markup {
        if self.points.is_empty() {
            html! {}
        } else {
            figure(caption, "series", self)
        }
    }
}
