//! Finds a CSV file's header and delimiter, by the columns that are wanted.

use std::io;

use csv::{ByteRecord, ReaderBuilder, Terminator};

use crate::keys::TextOptions;
use crate::keys::error::invalid;
use crate::keys::read::{Survey, position};
use crate::keys::value::DataType;
use crate::table::DataFile;

const DELIMITERS: [u8; 5] = [b',', b';', b'\t', b'|', 1];
/// Titles and comments may stand above the header.
const MAX_HEADER_LINE: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CsvDialect {
    pub delimiter: u8,
    /// What stands before a quote within quotes: another quote, or as Spark writes it, a backslash.
    pub escape: u8,
    /// If not, the columns are `_c0`, `_c1` and so on.
    pub has_header: bool,
}

impl CsvDialect {
    pub(super) fn reader(self, newline: u8, text: &[u8]) -> csv::Reader<&[u8]> {
        ReaderBuilder::new()
            .has_headers(false)
            .flexible(true)
            .delimiter(self.delimiter)
            .terminator(if newline == b'\n' { Terminator::CRLF } else { Terminator::Any(newline) })
            .escape((self.escape != b'"').then_some(self.escape))
            .from_reader(text)
    }
}

pub(super) struct Header {
    pub dialect: CsvDialect,
    pub newline: u8,
    /// Before the first row.
    pub bytes: usize,
    /// Without the spaces around them.
    pub names: Vec<String>,
    /// The column of each wanted field.
    pub columns: Vec<Option<usize>>,
    /// The header has a space after each delimiter, so spaces around a value are no part of it.
    pub is_padded: bool,
    /// So a row with nothing in it is a row of NULLs, and not one that a spreadsheet left.
    pub is_sparks: bool,
}

impl Header {
    pub(super) fn find(head: &[u8], file: &DataFile, wanted: &[&str], options: TextOptions) -> io::Result<Self> {
        let newline = if head.contains(&b'\n') || !head.contains(&b'\r') { b'\n' } else { b'\r' };
        let is_sparks = file.name.starts_with("part-");
        let escape = options.escape.unwrap_or(if is_sparks { b'\\' } else { b'"' });
        let read = |start: usize, delimiter: u8, has_header: bool| {
            let dialect = CsvDialect { delimiter, escape, has_header };
            let (mut reader, mut record) = (dialect.reader(newline, &head[start..]), ByteRecord::new());
            reader.read_byte_record(&mut record).ok().filter(|&is_read| is_read)?;
            let name = |(at, cell)| match has_header {
                true => String::from_utf8_lossy(cell).trim().trim_matches('"').to_owned(),
                false => format!("_c{at}"),
            };
            let names: Vec<String> = record.iter().enumerate().map(name).collect();
            let columns = wanted.iter().map(|name| position(names.iter().map(String::as_str), name)).collect();
            let bytes = if has_header { start + reader.position().byte() as usize } else { 0 };
            let is_padded = has_header && record.len() > 1 && record.iter().skip(1).all(|cell| cell.starts_with(b" "));
            Some(Self { dialect, newline, bytes, names, columns, is_padded, is_sparks })
        };
        let delimiters = options.delimiter.as_ref().map_or(&DELIMITERS[..], std::slice::from_ref);
        let lines = |lines: usize, has_header: bool| {
            let starts = std::iter::once(0).chain(memchr::memchr_iter(newline, head).map(|at| at + 1)).take(lines);
            starts.flat_map(move |start| {
                let line = head[start..].split(|&byte| byte == newline).next().unwrap_or_default();
                let likely = delimiters
                    .iter()
                    .filter(move |it| start < head.len() && (**it == delimiters[0] || line.contains(it)));
                likely.filter_map(move |&delimiter| read(start, delimiter, has_header))
            })
        };
        // The first of the widest, as a title has fewer cells than the header.
        let width = |header: &Self| header.names.iter().filter(|name| !name.is_empty()).count();
        let best = |header: &Self| std::cmp::Reverse((header.columns.iter().flatten().count(), width(header)));
        // With no name to look for, the first line is the header, unless Spark wrote the file.
        if wanted.is_empty() {
            return lines(1, !is_sparks).min_by_key(best).ok_or_else(|| invalid("it has no header"));
        }
        if let Some(first) = lines(1, true).min_by_key(best).filter(|first| first.is_complete() && width(first) > 1) {
            return first.check(wanted);
        }
        let named = lines(MAX_HEADER_LINE, true).min_by_key(best).ok_or_else(|| invalid("it has no header"))?;
        if named.is_complete() {
            return named.check(wanted);
        }
        lines(1, false).min_by_key(best).filter(Self::is_complete).map_or_else(|| named.check(wanted), Ok)
    }

    fn is_complete(&self) -> bool {
        self.columns.iter().all(Option::is_some)
    }

    fn check(self, wanted: &[&str]) -> io::Result<Self> {
        for (name, column) in wanted.iter().zip(&self.columns) {
            let Some(column) = column else {
                let hint = match self.names.iter().any(|name| name.contains('\u{fffd}')) {
                    true => "The header is not UTF-8; name the file's encoding with --encoding",
                    false => "If the file has no header, its columns are _c0, _c1 and so on",
                };
                return Err(invalid(format!("{}. {hint}", crate::keys::no_column(name, &self.names))));
            };
            if self.names[column + 1..].contains(&self.names[*column]) {
                return Err(invalid(format!("the header has more than one column named {name}")));
            }
        }
        Ok(self)
    }

    pub(super) fn survey(&self) -> Survey {
        let fields = self.columns.iter().map(|column| column.map(|at| (self.names[at].clone(), DataType::String)));
        Survey { fields: fields.collect(), ..Survey::default() }
    }
}
