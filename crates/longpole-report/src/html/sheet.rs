//! The page of `predict` or `compare` for a Flink job.

use maud::html;

use super::compare::tone;
use super::parts::table::plain;
use super::parts::{Tone, notices, section, unread};
use super::shell::{self, Sharing};
use crate::Unreadable;
use crate::flink::Sheet;

pub fn sheet(sheet: &Sheet, errors: &[Unreadable], sharing: Sharing) -> String {
    let body = html! {
        div.view {
            (shell::bar(&[]))
            main {
                header.masthead { h1 { (sheet.title) } }
                (unread(errors))
                section.card.verdict.(sheet.verdict.map_or(Tone::Plain, tone)) id="verdict" {
                    h2.headline { (sheet.headline) }
                    @for note in &sheet.notes { p { (note) } }
                }
                (notices(&sheet.warnings))
                @for (at, (heading, table)) in sheet.filled_tables().enumerate() {
                    (section(&format!("table-{at}"), heading, "", &html! { div.card { (plain(heading, table)) } }))
                }
            }
        }
    };
    shell::page(&sheet.title, sharing, &body)
}
