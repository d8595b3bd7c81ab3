//! Spark's `hash()`: 32-bit Murmur3, but for its own way with the last bytes.

use super::Row;

const SEED: u32 = 42;

/// Each column's hash seeds the next, and NULL passes the seed on.
#[inline(always)]
pub(crate) fn hash<'a>(key: impl Row<'a>) -> u32 {
    key.fold(SEED, |seed, value| value.map_or(seed, |bytes| murmur3(bytes, seed)))
}

#[inline]
pub(crate) fn partition(hash: u32, partitions: usize) -> usize {
    (hash as i32).rem_euclid(partitions as i32) as usize
}

#[inline(always)]
fn murmur3(bytes: &[u8], seed: u32) -> u32 {
    let mix = |hash: u32, word: u32| {
        let word = word.wrapping_mul(0xcc9e_2d51).rotate_left(15).wrapping_mul(0x1b87_3593);
        (hash ^ word).rotate_left(13).wrapping_mul(5).wrapping_add(0xe654_6b64)
    };
    let (words, rest) = bytes.as_chunks();
    let hash = words.iter().fold(seed, |hash, &word| mix(hash, u32::from_le_bytes(word)));
    // Spark mixes each remaining byte, with its sign, as a whole word.
    let hash = rest.iter().fold(hash, |hash, &byte| mix(hash, byte as i8 as u32)) ^ bytes.len() as u32;
    let hash = (hash ^ hash >> 16).wrapping_mul(0x85eb_ca6b);
    let hash = (hash ^ hash >> 13).wrapping_mul(0xc2b2_ae35);
    hash ^ hash >> 16
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_spark() {
        let of = |key: &[Option<&[u8]>]| {
            let hash = hash(key.iter().copied());
            (hash as i32, partition(hash, 200))
        };
        assert_eq!(of(&[None]), (42, 42));
        assert_eq!(of(&[Some(b"")]), (142593372, 172));
        assert_eq!(of(&[Some(&(-1_i64).to_le_bytes())]), (-939490007, 193));
        assert_eq!(of(&[Some("北京".as_bytes())]), (-1805584015, 185));
        assert_eq!(of(&[Some(&7_i32.to_le_bytes()), Some(b"a")]), (178413637, 37));
    }
}
