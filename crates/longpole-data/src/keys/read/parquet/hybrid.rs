//! Parquet's encoding of levels and dictionary codes: runs of one number, and groups of eight packed in bits.

use std::io;

use bytes::Bytes;

use super::corrupt;

/// A group of the widest numbers, and enough more for the last to be read as a whole word.
const WINDOW: usize = 40;

#[derive(Default)]
pub(super) struct Hybrid {
    bytes: Bytes,
    at: usize,
    bits: usize,
    /// A number, and how many times it still repeats.
    run: (u32, usize),
    groups_left: usize,
    /// Unpacked with its group, and not yet asked for.
    ahead: Vec<u32>,
}

impl Hybrid {
    pub(super) fn new(bytes: Bytes, bits: u8) -> io::Result<Self> {
        if bits > 32 { Err(corrupt()) } else { Ok(Self { bytes, bits: bits.into(), ..Self::default() }) }
    }

    /// Passes over the next `count` numbers if it is plain that all are `number`.
    pub(super) fn skip_run_of(&mut self, number: u32, count: usize) -> io::Result<bool> {
        if self.run.1 == 0 && self.groups_left == 0 && self.ahead.is_empty() {
            self.read_header()?;
        }
        let is_run = self.run.0 == number && self.run.1 >= count;
        self.run.1 -= if is_run { count } else { 0 };
        Ok(is_run)
    }

    pub(super) fn read(&mut self, count: usize) -> io::Result<Vec<u32>> {
        let mut numbers = Vec::with_capacity(count + 8);
        numbers.append(&mut self.ahead);
        while numbers.len() < count {
            let wanted = count - numbers.len();
            if self.run.1 > 0 {
                let repeats = wanted.min(self.run.1);
                numbers.resize(numbers.len() + repeats, self.run.0);
                self.run.1 -= repeats;
            } else if self.groups_left > 0 {
                self.unpack(wanted.div_ceil(8).min(self.groups_left), &mut numbers)?;
            } else {
                self.read_header()?;
            }
        }
        self.ahead.extend(numbers.drain(count..));
        Ok(numbers)
    }

    fn read_header(&mut self) -> io::Result<()> {
        let rest = self.bytes.get(self.at..).unwrap_or_default();
        let length = rest.iter().take(5).position(|&byte| byte < 0x80).ok_or_else(corrupt)? + 1;
        let header = rest[..length].iter().rfold(0, |high, &byte| high << 7 | usize::from(byte & 0x7f));
        self.at += length;
        if header % 2 == 1 {
            self.groups_left = header / 2;
        } else {
            let number = rest[length..].get(..self.bits.div_ceil(8)).ok_or_else(corrupt)?;
            self.run = (number.iter().rfold(0, |high, &byte| high << 8 | u32::from(byte)), header / 2);
            self.at += number.len();
        }
        Ok(())
    }

    fn unpack(&mut self, groups: usize, numbers: &mut Vec<u32>) -> io::Result<()> {
        let bits = self.bits;
        // Some writers leave out the padding of the last group.
        let packed = self.bytes.get(self.at..).filter(|packed| packed.len() + bits >= groups * bits + bits.min(1));
        let packed = packed.ok_or_else(corrupt)?;
        let start = numbers.len();
        numbers.resize(start + 8 * groups, 0);
        let (numbers, _) = numbers[start..].as_chunks_mut();
        // With the width a constant, so is every offset and shift.
        macro_rules! by_width {
            ($($width:literal)*) => {
                match bits {
                    $($width => unpack_groups(packed, $width, numbers),)*
                    _ => unpack_groups(packed, bits, numbers),
                }
            };
        }
        by_width!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16);
        self.at += groups * bits;
        self.groups_left -= groups;
        Ok(())
    }
}

#[inline(always)]
fn unpack_groups(packed: &[u8], bits: usize, groups: &mut [[u32; 8]]) {
    let mut padded = [0; WINDOW];
    for (at, group) in groups.iter_mut().enumerate() {
        let rest = &packed[at * bits..];
        let window = match rest.first_chunk::<WINDOW>() {
            Some(window) => window,
            None => {
                padded[..rest.len()].copy_from_slice(rest);
                &padded
            }
        };
        for (index, number) in group.iter_mut().enumerate() {
            let (byte, shift) = (index * bits / 8, index * bits % 8);
            let word = u64::from_le_bytes(*window[byte..].first_chunk().expect("the window is wide enough"));
            *number = (word >> shift & ((1 << bits) - 1)) as u32;
        }
    }
}
