//! One thread's counts in one pass.

use std::iter::once;
use std::sync::OnceLock;

use super::coded::CodeCounts;
use super::distinct::Distinct;
use super::table::KeyTable;
use crate::keys::value::{Column, Row, hash, partition};

const BUCKET_BITS: u32 = 16;
const BUCKETS: usize = 1 << BUCKET_BITS;

/// What the threads of a pass share.
pub(super) struct Pass {
    table_bytes: usize,
    tracked_keys: usize,
    partitions: usize,
    /// For each earlier pass, the buckets that it left in doubt. Only keys that are in all of them are counted.
    doubts: Vec<Vec<bool>>,
    /// Set by the first thread whose table fills.
    tracked: OnceLock<KeyTable>,
}

impl Pass {
    pub(super) fn first(table_bytes: usize, tracked_keys: usize, partitions: usize) -> Self {
        Self { table_bytes, tracked_keys, partitions, doubts: Vec::new(), tracked: OnceLock::new() }
    }

    pub(super) fn narrowed(mut self, doubts: Vec<bool>) -> Self {
        self.doubts.push(doubts);
        Self { tracked: OnceLock::new(), ..self }
    }
}

/// Each pass divides the hashes differently.
#[inline]
fn bucket(hash: u32, pass: usize) -> usize {
    (hash.wrapping_mul(0x9e37_79b1_u32.wrapping_add((pass as u32).wrapping_mul(0x7f4a_7c16))) >> (32 - BUCKET_BITS))
        as usize
}

/// What is known of the rows whose keys are not counted.
pub(super) struct Rest {
    pub buckets: Vec<u64>,
    pub partition_rows: Vec<u64>,
    pub distinct: Distinct,
}

impl Rest {
    pub(super) fn mean_bucket(&self) -> u64 {
        self.buckets.iter().sum::<u64>().div_ceil(BUCKETS as u64)
    }

    fn merge(&mut self, other: &Self) {
        let add = |ours: &mut [u64], theirs: &[u64]| ours.iter_mut().zip(theirs).for_each(|(a, b)| *a += b);
        add(&mut self.buckets, &other.buckets);
        add(&mut self.partition_rows, &other.partition_rows);
        self.distinct.merge(&other.distinct);
    }
}

pub(crate) struct Tally<'a> {
    pass: &'a Pass,
    table: KeyTable,
    /// Set once the table takes no new keys.
    rest: Option<Rest>,
    coded: CodeCounts,
    hashes: Vec<u32>,
}

impl<'a> Tally<'a> {
    pub(super) fn new(pass: &'a Pass) -> Self {
        Self { pass, table: KeyTable::default(), rest: None, coded: CodeCounts::default(), hashes: Vec::new() }
    }

    pub(crate) fn add(&mut self, columns: &[Column], rows: usize) {
        if !self.coded.fits(columns) {
            match CodeCounts::of(columns) {
                Some(next) => self.drain_codes(next),
                None => return self.add_rows(columns, rows),
            }
        }
        self.coded.add(columns, rows);
    }

    /// Hashing comes first, in a loop of its own, where no mispredicted branch has to wait for it.
    fn add_rows(&mut self, columns: &[Column], rows: usize) {
        let mut hashes = std::mem::take(&mut self.hashes);
        hashes.clear();
        if let [Column::Plain(values)] = columns {
            hashes.extend(values.iter().map(|value| hash(once(value))));
            values.iter().zip(&hashes).for_each(|(value, &hash)| self.add_key(hash, once(value), 1));
        } else {
            let key = |row: usize| columns.iter().map(move |column| column.get(row));
            hashes.extend((0..rows).map(|row| hash(key(row))));
            hashes.iter().enumerate().for_each(|(row, &hash)| self.add_key(hash, key(row), 1));
        }
        self.hashes = hashes;
    }

    fn drain_codes(&mut self, next: CodeCounts) {
        let coded = std::mem::replace(&mut self.coded, next);
        coded.drain(|key, count| self.add_key(hash(key.iter().copied()), key.iter().copied(), count));
    }

    #[inline(always)]
    fn add_key<'k>(&mut self, hash: u32, key: impl Row<'k>, rows: u64) {
        let doubts = &self.pass.doubts;
        if !doubts.iter().enumerate().all(|(pass, doubted)| doubted[bucket(hash, pass)]) {
            return;
        }
        if let Some(count) = self.table.count_of(hash, key.clone()) {
            *count += rows;
        } else if let Some(rest) = &mut self.rest {
            rest.buckets[bucket(hash, doubts.len())] += rows;
            rest.partition_rows[partition(hash, self.pass.partitions)] += rows;
            rest.distinct.add(hash);
        } else {
            self.table.insert(hash, key, rows);
            if self.table.bytes() > self.pass.table_bytes || self.pass.tracked.get().is_some() {
                self.close_table();
            }
        }
    }

    /// Every key so far has its exact count, so those that stay tracked lose nothing.
    #[cold]
    fn close_table(&mut self) {
        let tracked = self.pass.tracked.get_or_init(|| self.table.emptied(self.pass.tracked_keys));
        let full = std::mem::replace(&mut self.table, tracked.clone());
        let partition_rows = vec![0; self.pass.partitions];
        self.rest = Some(Rest { buckets: vec![0; BUCKETS], partition_rows, distinct: Distinct::new() });
        full.iter().for_each(|(hash, key, count)| self.add_key(hash, key, count));
    }

    /// The keys whose counts are exact, and the rest if there are any.
    pub(super) fn merge(mut tallies: Vec<Self>) -> (KeyTable, Option<Rest>) {
        tallies.iter_mut().for_each(|tally| tally.drain_codes(CodeCounts::default()));
        // An open table may take the counts of other open ones only, and a closed one those of any.
        tallies.sort_by_key(|tally| (tally.rest.is_some(), tally.table.len()));
        let mut all = tallies.pop().expect("there is a thread");
        for tally in tallies {
            for (hash, key, rows) in tally.table.iter() {
                match all.table.count_of(hash, key.clone()) {
                    Some(count) => *count += rows,
                    None if all.rest.is_none() => all.table.insert(hash, key, rows),
                    None => all.add_key(hash, key, rows),
                }
            }
            all.rest.iter_mut().zip(&tally.rest).for_each(|(ours, theirs)| ours.merge(theirs));
        }
        (all.table, all.rest)
    }
}
