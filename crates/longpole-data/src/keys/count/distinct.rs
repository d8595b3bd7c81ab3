//! HyperLogLog, on the hash that each key has already. It is off by about 0.4%.

const INDEX_BITS: u32 = 16;
const REGISTERS: usize = 1 << INDEX_BITS;
const HASHES: f64 = (1_u64 << 32) as f64;

pub(super) struct Distinct(Box<[u8; REGISTERS]>);

impl Distinct {
    pub(super) fn new() -> Self {
        Self(Box::new([0; REGISTERS]))
    }

    #[inline]
    pub(super) fn add(&mut self, hash: u32) {
        let register = &mut self.0[(hash >> (32 - INDEX_BITS)) as usize];
        *register = (*register).max((hash | 1 << (32 - INDEX_BITS)).trailing_zeros() as u8 + 1);
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0.iter()).for_each(|(ours, &theirs)| *ours = theirs.max(*ours));
    }

    pub(super) fn estimate(&self) -> u64 {
        let registers = REGISTERS as f64;
        let empty = self.0.iter().filter(|&&rank| rank == 0).count() as f64;
        let by_empties = registers * (registers / empty).ln();
        let sum: f64 = self.0.iter().map(|&rank| 0.5_f64.powi(rank.into())).sum();
        let hashes = if by_empties < 4.0 * registers { by_empties } else { 0.7213 * registers * registers / sum };
        // Among billions of keys, many share a hash.
        (-HASHES * (1.0 - (hashes / HASHES).min(0.99)).ln()).round() as u64
    }
}
