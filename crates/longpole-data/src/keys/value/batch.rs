//! One column of some thousands of rows.

use std::sync::Arc;

use bytes::Bytes;

use super::DataType;

/// Where a value lies in a buffer.
#[derive(Clone, Copy)]
pub(crate) struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// It runs backwards, so no buffer has it.
    pub(crate) const NULL: Self = Self { start: 1, end: 0 };
}

pub(crate) struct Values {
    pub bytes: Bytes,
    pub spans: Vec<Span>,
}

impl Values {
    #[inline]
    pub(crate) fn get(&self, at: usize) -> Option<&[u8]> {
        let Span { start, end } = self.spans[at];
        self.bytes.get(start as usize..end as usize)
    }

    #[inline]
    pub(crate) fn iter(&self) -> impl Iterator<Item = Option<&[u8]>> {
        let bytes = &*self.bytes;
        self.spans.iter().map(|span| bytes.get(span.start as usize..span.end as usize))
    }

    /// `convert` appends a value's new bytes, or gives `None` for NULL.
    pub(crate) fn map(&self, convert: impl Fn(&[u8], &mut Vec<u8>) -> Option<()>) -> Self {
        let mut converted = Builder::default();
        self.iter().for_each(|value| converted.push_with(|bytes| convert(value?, bytes)));
        converted.finish()
    }

    /// What does not fit the new type becomes NULL, as when Spark reads a file.
    pub(crate) fn cast(self, from: DataType, to: DataType) -> Self {
        match from {
            _ if from.is_stored_like(to) => self,
            DataType::String => self.map(|text, bytes| to.parse(text, bytes)),
            _ => self.map(|value, bytes| from.cast(value, to, bytes)),
        }
    }
}

#[derive(Default)]
pub(crate) struct Builder {
    bytes: Vec<u8>,
    spans: Vec<Span>,
}

impl Builder {
    #[inline]
    pub(crate) fn push(&mut self, value: Option<&[u8]>) {
        self.push_with(|bytes| value.map(|value| bytes.extend_from_slice(value)));
    }

    #[inline]
    pub(crate) fn push_with(&mut self, append: impl FnOnce(&mut Vec<u8>) -> Option<()>) {
        let start = self.bytes.len() as u32;
        let appended = append(&mut self.bytes);
        self.spans.push(appended.map_or(Span::NULL, |()| Span { start, end: self.bytes.len() as u32 }));
    }

    pub(crate) fn finish(self) -> Values {
        Values { bytes: self.bytes.into(), spans: self.spans }
    }
}

pub(crate) enum Column {
    Plain(Values),
    /// Each row's index into a dictionary, which later batches may share.
    Coded(Arc<Values>, Vec<u32>),
}

impl Column {
    pub(crate) fn repeating(only: &Arc<Values>, rows: usize) -> Self {
        Self::Coded(only.clone(), vec![0; rows])
    }

    #[inline]
    pub(crate) fn get(&self, row: usize) -> Option<&[u8]> {
        match self {
            Self::Plain(values) => values.get(row),
            Self::Coded(dictionary, codes) => dictionary.get(codes[row] as usize),
        }
    }

    pub(crate) fn retain(&mut self, kept: &[bool]) {
        let mut kept = kept.iter();
        match self {
            Self::Plain(values) => values.spans.retain(|_| kept.next() == Some(&true)),
            Self::Coded(_, codes) => codes.retain(|_| kept.next() == Some(&true)),
        }
    }
}
