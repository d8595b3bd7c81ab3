//! Decodes dictionary and plain pages without copying their values.

use std::io;
use std::sync::Arc;

use bytes::Bytes;
use parquet::basic::{Encoding, Type as Physical};
use parquet::column::page::{Page, PageReader};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::schema::types::ColumnDescriptor;

use super::hybrid::Hybrid;
use super::{Decoder, Stored, corrupt, with_nulls};
use crate::keys::error::invalid;
use crate::keys::value::{Column, DataType, Span, Values};

pub(super) struct Pages {
    pages: Box<dyn PageReader>,
    stored: Stored,
    wanted: DataType,
    /// Of each value, unless it follows its length.
    width: Option<usize>,
    /// The definition level of a value that is not NULL.
    present_level: u32,
    /// With NULL added as its last value.
    dictionary: Option<Arc<Values>>,
    /// In the current page.
    rows_left: usize,
    levels: Hybrid,
    body: Body,
}

enum Body {
    Codes(Hybrid),
    Plain(Bytes),
}

impl Pages {
    #[expect(deprecated, reason = "parquet-mr lists BIT_PACKED for levels that a column does not have")]
    pub(super) fn can_decode(chunk: &ColumnChunkMetaData) -> bool {
        use Encoding::*;
        let has = |wanted| chunk.encodings().any(|encoding| encoding == wanted);
        chunk.column_type() != Physical::BOOLEAN
            && chunk.encodings().all(|it| matches!(it, PLAIN | PLAIN_DICTIONARY | RLE_DICTIONARY | RLE | BIT_PACKED))
            && (has(RLE) || !has(BIT_PACKED) || chunk.column_descr().max_def_level() == 0)
    }

    pub(super) fn new(pages: Box<dyn PageReader>, column: &ColumnDescriptor, stored: Stored, wanted: DataType) -> Self {
        let width = match column.physical_type() {
            Physical::INT32 | Physical::FLOAT => Some(4),
            Physical::INT64 | Physical::DOUBLE => Some(8),
            Physical::INT96 => Some(12),
            Physical::FIXED_LEN_BYTE_ARRAY => Some(column.type_length() as usize),
            Physical::BYTE_ARRAY | Physical::BOOLEAN => None,
        };
        let (levels, body) = (Hybrid::default(), Body::Plain(Bytes::new()));
        let present_level = column.max_def_level() as u32;
        Self { pages, stored, wanted, width, present_level, dictionary: None, rows_left: 0, levels, body }
    }

    fn turn_page(&mut self) -> io::Result<()> {
        let page = self.pages.get_next_page().map_err(invalid)?.ok_or_else(corrupt)?;
        let (mut bytes, count) = (page.buffer().clone(), page.num_values() as usize);
        let levels = match page {
            Page::DictionaryPage { .. } => {
                let mut values = plain(&mut bytes, self.width, count)?;
                values.spans.push(Span::NULL);
                self.dictionary = Some(Arc::new(self.stored.convert(values, self.wanted)));
                return Ok(());
            }
            Page::DataPage { .. } if self.present_level == 0 => Bytes::new(),
            Page::DataPage { def_level_encoding: Encoding::RLE, .. } => {
                let length = u32::from_le_bytes(*bytes.first_chunk().ok_or_else(corrupt)?);
                split_off(&mut bytes, 4 + length as usize)?.slice(4..)
            }
            Page::DataPage { .. } => return Err(corrupt()),
            Page::DataPageV2 { rep_levels_byte_len, def_levels_byte_len, .. } => {
                split_off(&mut bytes, rep_levels_byte_len as usize)?;
                split_off(&mut bytes, def_levels_byte_len as usize)?
            }
        };
        self.levels = Hybrid::new(levels, (u32::BITS - self.present_level.leading_zeros()) as u8)?;
        self.body = match page.encoding() {
            Encoding::PLAIN => Body::Plain(bytes),
            Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY => {
                // A page of NULLs may have no width.
                let bits = split_off(&mut bytes, 1).map_or(0, |width| width[0]);
                Body::Codes(Hybrid::new(bytes, bits)?)
            }
            _ => return Err(corrupt()),
        };
        self.rows_left = count;
        Ok(())
    }
}

impl Decoder for Pages {
    fn ready(&mut self) -> io::Result<usize> {
        while self.rows_left == 0 {
            self.turn_page()?;
        }
        Ok(self.rows_left)
    }

    fn read(&mut self, rows: usize) -> io::Result<Column> {
        self.rows_left -= rows;
        let has_no_null = self.present_level == 0 || self.levels.skip_run_of(self.present_level, rows)?;
        let levels = if has_no_null { Vec::new() } else { self.levels.read(rows)? };
        let present = rows - levels.iter().filter(|&&level| level != self.present_level).count();
        match &mut self.body {
            Body::Plain(bytes) => {
                let mut values = plain(bytes, self.width, present)?;
                if present < rows {
                    values.spans = with_nulls(&values.spans, &levels, self.present_level, Span::NULL);
                }
                Ok(Column::Plain(self.stored.convert(values, self.wanted)))
            }
            Body::Codes(codes) => {
                let dictionary = self.dictionary.clone().ok_or_else(corrupt)?;
                let (mut codes, null) = (codes.read(present)?, dictionary.spans.len() as u32 - 1);
                if codes.iter().fold(false, |is_bad, &code| is_bad | (code >= null)) {
                    return Err(corrupt());
                }
                if present < rows {
                    codes = with_nulls(&codes, &levels, self.present_level, null);
                }
                Ok(Column::Coded(dictionary, codes))
            }
        }
    }
}

fn split_off(bytes: &mut Bytes, length: usize) -> io::Result<Bytes> {
    if length <= bytes.len() { Ok(bytes.split_to(length)) } else { Err(corrupt()) }
}

/// Takes `count` values off the front of `bytes`.
fn plain(bytes: &mut Bytes, width: Option<usize>, count: usize) -> io::Result<Values> {
    if count > bytes.len() {
        return Err(corrupt());
    }
    let (page, mut spans, mut end) = (&**bytes, vec![Span::NULL; count], 0);
    for span in &mut spans {
        let (start, length) = match width {
            Some(width) => (end, width),
            None => {
                let length = page.get(end..).and_then(<[u8]>::first_chunk).ok_or_else(corrupt)?;
                (end + 4, u32::from_le_bytes(*length) as usize)
            }
        };
        end = start + length;
        *span = Span { start: start as u32, end: end as u32 };
    }
    Ok(Values { bytes: split_off(bytes, end)?, spans })
}
