//! Counts dictionary codes, so that a key is hashed once for each dictionary and not once for each row.

use std::sync::Arc;

use crate::keys::value::{Column, Values};

/// Several dictionaries have a counter for every combination of their values, if there are no more than this.
const MAX_COMBINATIONS: usize = 1 << 16;

#[derive(Default)]
pub(super) struct CodeCounts {
    dictionaries: Vec<Arc<Values>>,
    counts: Vec<u64>,
}

impl CodeCounts {
    /// `None` unless the columns can be counted by code.
    pub(super) fn of(columns: &[Column]) -> Option<Self> {
        let dictionaries: Vec<_> =
            columns.iter().map(|column| Some(coded(column)?.0.clone())).collect::<Option<_>>()?;
        let size = dictionaries.iter().try_fold(1_usize, |size, it| size.checked_mul(it.spans.len()))?;
        (columns.len() == 1 || size <= MAX_COMBINATIONS).then(|| Self { dictionaries, counts: vec![0; size] })
    }

    pub(super) fn fits(&self, columns: &[Column]) -> bool {
        let shares = |(column, ours)| coded(column).is_some_and(|(theirs, _)| Arc::ptr_eq(ours, theirs));
        columns.len() == self.dictionaries.len() && columns.iter().zip(&self.dictionaries).all(shares)
    }

    /// The columns must fit.
    pub(super) fn add(&mut self, columns: &[Column], rows: usize) {
        let counts = self.counts.as_mut_slice();
        if let [Column::Coded(_, codes)] = columns {
            return codes.iter().for_each(|&code| counts[code as usize] += 1);
        }
        let mut combined = vec![0; rows];
        for (dictionary, codes) in columns.iter().rev().filter_map(coded) {
            let size = dictionary.spans.len() as u32;
            combined.iter_mut().zip(codes).for_each(|(combined, code)| *combined = *combined * size + code);
        }
        combined.iter().for_each(|&code| counts[code as usize] += 1);
    }

    pub(super) fn drain(self, mut take: impl FnMut(&[Option<&[u8]>], u64)) {
        let mut key = Vec::new();
        for (mut code, &count) in self.counts.iter().enumerate().filter(|&(_, &count)| count > 0) {
            key.clear();
            for dictionary in &self.dictionaries {
                key.push(dictionary.get(code % dictionary.spans.len()));
                code /= dictionary.spans.len();
            }
            take(&key, count);
        }
    }
}

fn coded(column: &Column) -> Option<(&Arc<Values>, &Vec<u32>)> {
    match column {
        Column::Coded(dictionary, codes) => Some((dictionary, codes)),
        Column::Plain(_) => None,
    }
}
