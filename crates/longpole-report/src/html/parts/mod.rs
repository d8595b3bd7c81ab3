//! Components that any page can use. Text reaches the page only through maud, which escapes it, or through [`chart`].

pub mod chart;
pub mod table;

use longpole_model::Severity;
use longpole_model::units::count;
use maud::{Markup, Render, html};

use crate::Unreadable;

const MOST_ERRORS: usize = 20;

/// A colour with a meaning.
#[derive(Clone, Copy, PartialEq)]
pub enum Tone {
    Critical,
    Warning,
    Good,
    Accent,
    Plain,
}

impl From<Severity> for Tone {
    fn from(severity: Severity) -> Self {
        match severity {
            Severity::Critical => Self::Critical,
            Severity::Warning => Self::Warning,
            Severity::Info => Self::Plain,
        }
    }
}

/// As a class name.
impl Render for Tone {
    fn render_to(&self, buffer: &mut String) {
        buffer.push_str(match self {
            Self::Critical => "critical",
            Self::Warning => "warning",
            Self::Good => "good",
            Self::Accent => "accent",
            Self::Plain => "plain",
        });
    }
}

pub fn section(id: &str, heading: &str, note: &str, body: &Markup) -> Markup {
    html! {
        section id=(id) {
            header { h2 { (heading) } @if !note.is_empty() { p.note { (note) } } }
            (body)
        }
    }
}

pub fn chip(tone: Tone, text: &str) -> Markup {
    html! { span.chip.(tone) { (text) } }
}

/// A figure with its name above it and a remark below.
pub fn stat(name: &str, value: &str, remark: &str) -> Markup {
    html! { div.stat { span { (name) } strong { (value) } span { (remark) } } }
}

/// Meant to be pasted, so it has a button that copies it. Lines that start with `#` are comments.
pub fn code(text: &str) -> Markup {
    html! {
        div.code {
            pre tabindex="0" {
                @for line in text.split_inclusive('\n') { @if line.starts_with("# ") { i { (line) } } @else { (line) } }
            }
            button.scripted type="button" data-copy aria-live="polite" { "Copy" }
        }
    }
}

pub fn notices(texts: impl IntoIterator<Item = impl AsRef<str>>) -> Markup {
    html! { @for text in texts { p.notice { (sentence(text.as_ref())) } } }
}

/// Names the inputs that the page leaves out.
pub fn unread(errors: &[Unreadable]) -> Markup {
    let named = errors.iter().take(MOST_ERRORS).map(|it| format!("Could not read {}: {}", it.source, it.error));
    let more = errors.len().checked_sub(MOST_ERRORS).filter(|&more| more > 0);
    notices(named.chain(more.map(|more| format!("Could not read {} more", count(more as u64)))))
}

/// A bar from `from` to `to`, as shares of its track. It is a drawing because the policy forbids inline styles.
pub fn span(from: f64, to: f64, tone: Tone) -> Markup {
    let width = if to > from { (to - from).max(0.006) } else { 0.0 };
    html! { svg.meter.(tone) aria-hidden="true" { rect x=(percentage(from)) width=(percentage(width)) {} } }
}

pub fn meter(share: f64, tone: Tone) -> Markup {
    span(0.0, share, tone)
}

/// Parts of a whole, each in the colour of its place in `parts`, with a key.
pub fn stack(parts: &[(&str, f64)]) -> Markup {
    let total: f64 = parts.iter().map(|(_, amount)| amount).sum();
    let before = |at: usize| parts[..at].iter().map(|(_, amount)| amount).sum::<f64>() / total;
    let shown = || parts.iter().enumerate().filter(|(_, (_, amount))| *amount > 0.0);
    html! {
        svg.stack aria-hidden="true" {
            @for (at, (_, amount)) in shown() {
                rect.{ "series-" (at) } x=(percentage(before(at))) width=(percentage(amount / total)) {}
            }
        }
        ul.key {
            @for (at, (name, amount)) in shown() {
                li { i.{ "series-" (at) } {} (name) " " b { (longpole_model::units::percent(amount / total)) } }
            }
        }
    }
}

/// A key to a chart: the class of each swatch, and what it means.
pub fn key<'a>(entries: impl IntoIterator<Item = (&'a str, &'a str)>) -> Markup {
    html! { ul.key { @for (class, meaning) in entries { li { i.(class) {} (meaning) } } } }
}

/// Shows one panel at a time: the one that is chosen in the list, or that a link leads to.
pub fn panels(label: &str, panels: &[(String, String, Markup)]) -> Markup {
    html! {
        div.panels {
            @if panels.len() > 1 {
                label.picker.scripted {
                    span { (label) }
                    select { @for (id, name, _) in panels { option value=(id) { (name) } } }
                }
            }
            @for (at, (id, _, body)) in panels.iter().enumerate() { div.panel.card.current[at == 0] id=(id) { (body) } }
        }
    }
}

/// With a capital and a full stop.
pub fn sentence(text: &str) -> String {
    let (first, rest) = text.split_at(text.ceil_char_boundary(1));
    format!("{}{rest}{}", first.to_ascii_uppercase(), if text.ends_with(['.', '…']) { "" } else { "." })
}

fn percentage(share: f64) -> String {
    format!("{:.1}%", share.clamp(0.0, 1.0) * 100.0)
}
