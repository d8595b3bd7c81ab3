//! Tables, which a reader can sort by any column.

use longpole_model::units::count;
use maud::{Markup, Render, html};

/// A longer table is folded to this many rows, as `tables.css` also knows.
const FOLDED_ROWS: usize = 10;

pub struct Cell {
    content: Markup,
    /// What it sorts by, if not by its text.
    value: Option<u64>,
}

impl Cell {
    pub fn of(content: impl Render) -> Self {
        Self { content: content.render(), value: None }
    }

    pub fn sorted(value: u64, content: impl Render) -> Self {
        Self { content: content.render(), value: Some(value) }
    }

    pub fn number(value: Option<u64>, unit: fn(u64) -> String) -> Self {
        value.map_or_else(|| Self::of(""), |value| Self::sorted(value, unit(value)))
    }

    /// Blank for nothing, so that the amounts that matter stand out.
    pub fn amount(value: u64, unit: fn(u64) -> String) -> Self {
        Self::number((value > 0).then_some(value), unit)
    }
}

pub struct Table<'a> {
    label: &'a str,
    /// One that starts with `>` is aligned right, and one with `~` holds text that may wrap.
    headings: &'a [&'a str],
    rows: Vec<Vec<Cell>>,
    sortable: bool,
    folded: bool,
}

impl<'a> Table<'a> {
    /// `label` names it for a screen reader.
    pub fn new(label: &'a str, headings: &'a [&'a str], rows: impl IntoIterator<Item = Vec<Cell>>) -> Self {
        Self { label, headings, rows: rows.into_iter().collect(), sortable: false, folded: false }
    }

    pub fn sortable(self) -> Self {
        Self { sortable: true, ..self }
    }

    pub fn folded(self) -> Self {
        Self { folded: self.rows.len() > FOLDED_ROWS + 2, ..self }
    }
}

/// One of the terminal's tables. Its text may wrap.
pub(crate) fn plain(label: &str, table: &crate::table::Table) -> Markup {
    let wraps = |heading: &&str| if heading.starts_with('>') { (*heading).to_owned() } else { format!("~{heading}") };
    let headings: Vec<_> = table.headings.iter().map(wraps).collect();
    let headings: Vec<_> = headings.iter().map(String::as_str).collect();
    Table::new(label, &headings, table.rows.iter().map(|row| row.iter().map(Cell::of).collect())).folded().render()
}

/// Leaves out columns that hold nothing.
impl Render for Table<'_> {
    fn render(&self) -> Markup {
        let is_used = |&(at, _): &(usize, &&str)| self.rows.iter().any(|row| !row[at].content.0.is_empty());
        let columns: Vec<_> = self.headings.iter().enumerate().filter(is_used).collect();
        let class = |heading: &str| heading.starts_with('>').then_some("n").or(heading.starts_with('~').then_some("w"));
        html! {
            div.table.folded[self.folded] {
                div.scroller tabindex="0" role="region" aria-label=(self.label) {
                    table data-sortable[self.sortable && self.rows.len() > 1] {
                        thead { tr {
                            @for (_, heading) in &columns {
                                th class=[class(heading)] scope="col" { (heading.trim_start_matches(['>', '~'])) }
                            }
                        } }
                        tbody {
                            @for row in &self.rows { tr {
                                @for &(at, heading) in &columns {
                                    td class=[class(heading)] data-v=[row[at].value] { (row[at].content) }
                                }
                            } }
                        }
                    }
                }
                @if self.folded {
                    button.unfold.scripted type="button" data-unfold aria-expanded="false" {
                        span { "Show all " (count(self.rows.len() as u64)) } span { "Show fewer" }
                    }
                }
            }
        }
    }
}
