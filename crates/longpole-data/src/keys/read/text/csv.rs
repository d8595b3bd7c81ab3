//! The wanted fields of a chunk of CSV.

use std::io;

use csv::ByteRecord;
use memchr::{memchr, memrchr};

use super::chunks::Chunk;
use super::header::Header;
use super::separators;
use crate::keys::error::invalid;
use crate::keys::read::{Reading, Take};
use crate::keys::value::{Builder, Column, DataType};

const TOTALS: [&str; 7] = ["total", "totals", "grand total", "sum", "summe", "合计", "总计"];

pub(super) fn read(chunk: &Chunk, header: &Header, reading: &Reading, take: Take) -> io::Result<()> {
    let columns = header.columns.iter().flatten().map(|&at| (at, Builder::default())).collect();
    let mut rows = Rows { chunk, header, reading, columns, count: 0 };
    let text = chunk.text();
    if chunk.is_first {
        note_units(chunk, header, reading);
    }
    if chunk.is_last {
        note_totals(chunk, header, reading);
    }
    if chunk.is_regular {
        rows.split()?;
    } else {
        let (mut reader, mut record) = (header.dialect.reader(header.newline, text), ByteRecord::new());
        while reader.read_byte_record(&mut record)? {
            let last_byte = reader.position().byte() as usize - 1;
            rows.add(last_byte, record.len(), |at| &record[at])?;
        }
    }
    let column = |((_, values), &wanted): ((_, Builder), _)| {
        let values = values.finish();
        let has_doubled_quotes = chunk.is_regular && memchr(b'"', &values.bytes).is_some();
        Column::Plain(
            if has_doubled_quotes { values.map(undouble_quotes) } else { values }.cast(DataType::String, wanted),
        )
    };
    take(rows.columns.into_iter().zip(reading.types).map(column).collect(), rows.count);
    Ok(())
}

fn undouble_quotes(value: &[u8], bytes: &mut Vec<u8>) -> Option<()> {
    value
        .split_inclusive(|&byte| byte == b'"')
        .enumerate()
        .filter(|(at, _)| at % 2 == 0)
        .for_each(|(_, it)| bytes.extend(it));
    Some(())
}

/// A spreadsheet's first row may hold units, such as `$` or `(kg)`. It may as well be data, so it is counted.
fn note_units(chunk: &Chunk, header: &Header, reading: &Reading) {
    let line = chunk.text().trim_ascii_start().split(|&byte| byte == header.newline).next().unwrap_or_default();
    let line = String::from_utf8_lossy(line);
    let cells = line.split(char::from(header.dialect.delimiter)).map(|cell| cell.trim().trim_matches('"'));
    let cells: Vec<_> = cells.filter(|cell| !cell.is_empty()).collect();
    let is_unit = |cell: &&str| cell.starts_with(['(', '[']) || !cell.contains(char::is_alphanumeric);
    if !header.is_sparks && header.names.len() > 1 && !cells.is_empty() && cells.iter().all(is_unit) {
        reading.observations.saw_odd_line("of units counted as data", reading.file, 0, chunk);
    }
}

/// And its last row may hold totals.
fn note_totals(chunk: &Chunk, header: &Header, reading: &Reading) {
    let text = chunk.text().trim_ascii_end();
    let start = memrchr(header.newline, text).map_or(0, |at| at + 1);
    let label = text[start..].split(|&byte| byte == header.dialect.delimiter).find(|cell| !cell.is_empty());
    let label = String::from_utf8_lossy(label.unwrap_or_default()).trim_matches(['"', ' ', ':']).to_lowercase();
    if !header.is_sparks && TOTALS.contains(&label.as_str()) {
        reading.observations.saw_odd_line("of totals counted as data", reading.file, start, chunk);
    }
}

struct Rows<'a> {
    chunk: &'a Chunk,
    header: &'a Header,
    reading: &'a Reading<'a>,
    /// Each with its place in a row.
    columns: Vec<(usize, Builder)>,
    count: usize,
}

impl Rows<'_> {
    /// Adds the rows of a chunk with regular quoting. Doubled quotes stay as they are.
    fn split(&mut self) -> io::Result<()> {
        let (text, mut starts, mut result) = (self.chunk.text(), vec![0], Ok(()));
        separators::scan(text, self.header.dialect, self.header.newline, |block, delimiters, newlines| {
            let mut left = delimiters | newlines;
            while left != 0 && result.is_ok() {
                let (bit, at) = (left & left.wrapping_neg(), block + left.trailing_zeros() as usize);
                if bit & newlines != 0 {
                    let has_return = at > starts[starts.len() - 1] && text[at - 1] == b'\r';
                    starts.push(at + 1 - usize::from(has_return));
                    let field = |index: usize| unquoted(&text[starts[index]..starts[index + 1] - 1]);
                    result = self.add(at, starts.len() - 1, field);
                    starts.clear();
                }
                starts.push(at + 1);
                left ^= bit;
            }
        });
        result
    }

    /// `offset` is somewhere in the row's last line.
    #[inline(always)]
    fn add<'a>(&mut self, offset: usize, width: usize, field: impl Fn(usize) -> &'a [u8]) -> io::Result<()> {
        let names = &self.header.names;
        let first = field(0);
        let is_usual =
            width == names.len() && first.first().is_some_and(|&it| it > b' ') && first != names[0].as_bytes();
        if is_usual || self.is_data(offset, width, &field)? {
            for (at, values) in &mut self.columns {
                let value = if *at < width { field(*at) } else { &[] };
                let value = if self.header.is_padded { unpadded(value) } else { value };
                // Spark reads an empty field as NULL, with quotes or without.
                values.push(Some(value).filter(|value| !value.is_empty()));
            }
            self.count += 1;
        }
        Ok(())
    }

    #[inline(never)]
    fn is_data<'a>(&self, offset: usize, width: usize, field: &dyn Fn(usize) -> &'a [u8]) -> io::Result<bool> {
        let Self { chunk, header, reading, .. } = self;
        let note = |oddity| reading.observations.saw_odd_line(oddity, reading.file, offset, chunk);
        let (fields, expected) = (|| (0..width).map(|at| field(at).trim_ascii()), header.names.len());
        if fields().all(<[u8]>::is_empty) {
            let is_all_null = width > 1 && (header.is_sparks || self.columns.len() == expected);
            if width > 1 && !is_all_null {
                note("with nothing but delimiters left out");
            }
            return Ok(is_all_null);
        }
        // Files that were joined end to end keep their headers, and Spark drops these too.
        if header.dialect.has_header && fields().eq(header.names.iter().map(String::as_bytes)) {
            return Ok(false);
        }
        let named = header.names.iter().rposition(|name| !name.is_empty()).map_or(expected, |last| last + 1);
        if width < named || fields().skip(expected).any(|field| !field.is_empty()) {
            if !reading.request.text.permissive {
                let (line, plural) = (chunk.line_at(offset), if width == 1 { "" } else { "s" });
                return Err(invalid(format!(
                    "line {line} has {width} field{plural} where {expected} are expected, so its values may be in the \
                     wrong columns. Mend it, or add --permissive to read such lines as Spark does"
                )));
            }
            note("with too few or too many fields read as Spark does");
        }
        Ok(true)
    }
}

/// A quote after a space is not one to the parser.
fn unpadded(value: &[u8]) -> &[u8] {
    if value.starts_with(b" ") { unquoted(value.trim_ascii()) } else { value }
}

#[inline(always)]
fn unquoted(field: &[u8]) -> &[u8] {
    if let [b'"', inner @ .., b'"'] = field { inner } else { field }
}
