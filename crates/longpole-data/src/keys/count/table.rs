//! A hash table of keys and their counts.

use std::cmp::{Ordering, Reverse};

use hashbrown::HashTable;

use crate::keys::value::Row;

const NULL_LENGTH: u32 = u32::MAX;
/// An entry with its share of empty slots, and of the copy that is made when the table grows.
const ENTRY_BYTES: usize = 48;

#[derive(Clone, Copy)]
struct Entry {
    hash: u32,
    /// Of the key in `keys`.
    start: u32,
    count: u64,
}

#[derive(Clone, Default)]
pub(super) struct KeyTable {
    entries: HashTable<Entry>,
    /// For each key its size, then each value's length and bytes.
    keys: Vec<u8>,
}

impl KeyTable {
    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    pub(super) fn bytes(&self) -> usize {
        self.len() * ENTRY_BYTES + self.keys.len()
    }

    #[inline(always)]
    pub(super) fn count_of<'a>(&mut self, hash: u32, key: impl Row<'a>) -> Option<&mut u64> {
        let is_key = |entry: &Entry| {
            let mut stored = Stored(&self.keys[entry.start as usize + 4..]);
            entry.hash == hash && key.clone().all(|value| stored.next() == Some(value))
        };
        self.entries.find_mut(widen(hash), is_key).map(|entry| &mut entry.count)
    }

    /// The key must be new.
    pub(super) fn insert<'a>(&mut self, hash: u32, key: impl Row<'a>, count: u64) {
        let start = self.keys.len();
        self.keys.extend([0; 4]);
        for value in key {
            self.keys.extend(value.map_or(NULL_LENGTH, |bytes| bytes.len() as u32).to_le_bytes());
            self.keys.extend_from_slice(value.unwrap_or_default());
        }
        let size = (self.keys.len() - start - 4) as u32;
        self.keys[start..start + 4].copy_from_slice(&size.to_le_bytes());
        self.entries.insert_unique(widen(hash), Entry { hash, start: start as u32, count }, |entry| widen(entry.hash));
    }

    /// Each key with its hash and count.
    pub(super) fn iter(&self) -> impl Iterator<Item = (u32, Stored<'_>, u64)> {
        self.entries.iter().map(|entry| (entry.hash, self.stored(entry), entry.count))
    }

    /// The commonest keys, each with a count of zero.
    pub(super) fn emptied(&self, keys: usize) -> Self {
        // Half empty, so that a search for an absent key ends in the first place that it looks.
        let mut emptied = Self { entries: HashTable::with_capacity(2 * keys), keys: Vec::new() };
        self.commonest(keys).into_iter().for_each(|entry| emptied.insert(entry.hash, self.stored(entry), 0));
        emptied
    }

    /// Largest count first.
    pub(super) fn into_commonest(self, keys: usize) -> Vec<Counted> {
        let counted =
            |entry: &Entry| Counted { count: entry.count, hash: entry.hash, key: self.stored(entry).0.into() };
        let mut commonest: Vec<_> = self.commonest(keys).into_iter().map(counted).collect();
        commonest.sort();
        commonest
    }

    fn commonest(&self, keys: usize) -> Vec<&Entry> {
        let mut entries: Vec<&Entry> = self.entries.iter().collect();
        if entries.len() > keys {
            entries.select_nth_unstable_by_key(keys, |entry| (Reverse(entry.count), entry.hash));
            entries.truncate(keys);
        }
        entries
    }

    fn stored(&self, entry: &Entry) -> Stored<'_> {
        Stored(Stored(&self.keys[entry.start as usize..]).next().flatten().expect("a key starts with its size"))
    }
}

/// The table takes its slot from a hash's low bits and its tag from the high ones.
#[inline]
fn widen(hash: u32) -> u64 {
    u64::from(hash).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// A key's values.
#[derive(Clone)]
pub(crate) struct Stored<'a>(&'a [u8]);

impl<'a> Iterator for Stored<'a> {
    type Item = Option<&'a [u8]>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let (length, rest) = self.0.split_first_chunk()?;
        let length = Some(u32::from_le_bytes(*length)).filter(|&length| length != NULL_LENGTH);
        let (value, rest) = rest.split_at(length.unwrap_or(0) as usize);
        self.0 = rest;
        Some(length.map(|_| value))
    }
}

/// A key and its exact count. The largest count sorts first.
#[derive(PartialEq, Eq)]
pub(crate) struct Counted {
    pub count: u64,
    pub hash: u32,
    key: Box<[u8]>,
}

impl Counted {
    pub(crate) fn values(&self) -> Stored<'_> {
        Stored(&self.key)
    }
}

impl Ord for Counted {
    fn cmp(&self, other: &Self) -> Ordering {
        other.count.cmp(&self.count).then_with(|| self.values().cmp(other.values()))
    }
}

impl PartialOrd for Counted {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
