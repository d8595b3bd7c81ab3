//! The types that a key may have, and the bytes that stand for their values.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum DataType {
    /// Of a column that holds only NULL.
    Void,
    Boolean,
    Byte,
    Short,
    Int,
    Long,
    Decimal {
        precision: u8,
        scale: u8,
    },
    Float,
    Double,
    Date,
    TimestampNtz,
    Timestamp,
    String,
    Binary,
}

use DataType::*;

const NAMES: [(&str, DataType); 18] = [
    ("void", Void),
    ("boolean", Boolean),
    ("tinyint", Byte),
    ("smallint", Short),
    ("int", Int),
    ("bigint", Long),
    ("float", Float),
    ("double", Double),
    ("date", Date),
    ("timestamp", Timestamp),
    ("timestamp_ntz", TimestampNtz),
    ("string", String),
    ("binary", Binary),
    ("byte", Byte),
    ("short", Short),
    ("integer", Int),
    ("long", Long),
    ("decimal", Decimal { precision: 10, scale: 0 }),
];

impl DataType {
    pub(crate) fn decimal(precision: i32, scale: i32) -> Option<Self> {
        ((1..=38).contains(&precision) && (0..=precision).contains(&scale))
            .then_some(Decimal { precision: precision as u8, scale: scale as u8 })
    }

    pub(crate) fn is_integer(self) -> bool {
        matches!(self, Byte | Short | Int | Long)
    }

    /// The type that holds the values of both with none changed, if there is one.
    pub(crate) fn widest(self, other: Self) -> Option<Self> {
        match (self.min(other), self.max(other)) {
            (narrow, wide) if narrow == wide || narrow == Void => Some(wide),
            (narrow, wide) if narrow.is_integer() && wide.is_integer() => Some(wide),
            (Decimal { scale: a, .. }, wide @ Decimal { scale: b, .. }) if a == b => Some(wide),
            (Byte | Short | Int | Float, wide @ Double) | (TimestampNtz, wide @ Timestamp) => Some(wide),
            (String, Binary) => Some(String),
            _ => None,
        }
    }

    /// The type that Spark infers for text of both.
    pub(crate) fn inferred_with(self, other: Self) -> Self {
        self.widest(other).unwrap_or(match (self.min(other), self.max(other)) {
            (Int | Long, wide @ Decimal { .. }) | (Date, wide @ Timestamp) => wide,
            (Long | Decimal { .. }, Double) => Double,
            _ => String,
        })
    }

    /// Whether a value has the same bytes in both.
    pub(crate) fn is_stored_like(self, other: Self) -> bool {
        self == other
            || matches!((self, other), (Void, _) | (Byte, Short) | (Byte | Short, Int))
            // As Spark keeps it in ORC.
            || (self, other) == (Long, TimestampNtz)
            || matches!((self.min(other), self.max(other)), (TimestampNtz, Timestamp) | (String, Binary))
    }

    /// Appends a value that is a whole number underneath: days, microseconds, or a decimal without its point.
    #[inline]
    pub(crate) fn put_number(self, number: i128, bytes: &mut Vec<u8>) {
        match self {
            Boolean | Byte | Short | Int | Date => bytes.extend((number as i32).to_le_bytes()),
            Decimal { precision: 19.., .. } => {
                let sign_bits = if number < 0 { number.leading_ones() } else { number.leading_zeros() };
                bytes.extend(&number.to_be_bytes()[(sign_bits as usize - 1) / 8..]);
            }
            _ => bytes.extend((number as i64).to_le_bytes()),
        }
    }

    /// Spark groups and hashes -0.0 with 0.0, and all NaNs together.
    pub(crate) fn put_real(self, real: f64, bytes: &mut Vec<u8>) {
        match self {
            Float if real.is_nan() => bytes.extend(0x7fc0_0000_u32.to_le_bytes()),
            Float => bytes.extend((real as f32 + 0.0).to_le_bytes()),
            _ if real.is_nan() => bytes.extend(0x7ff8_0000_0000_0000_u64.to_le_bytes()),
            _ => bytes.extend((real + 0.0).to_le_bytes()),
        }
    }

    #[inline]
    pub(crate) fn number(self, bytes: &[u8]) -> i128 {
        match (self, <[u8; 4]>::try_from(bytes), <[u8; 8]>::try_from(bytes)) {
            (Decimal { precision: 19.., .. }, ..) => big_endian(bytes),
            (_, Ok(bytes), _) => i32::from_le_bytes(bytes).into(),
            (.., bytes) => bytes.map_or(0, i64::from_le_bytes).into(),
        }
    }

    pub(crate) fn real(bytes: &[u8]) -> f64 {
        let narrow = bytes.try_into().map(|bytes| f32::from_le_bytes(bytes).into());
        narrow.or(bytes.try_into().map(f64::from_le_bytes)).unwrap_or(f64::NAN)
    }

    pub(crate) fn compare(self, a: &[u8], b: &[u8]) -> Ordering {
        match self {
            String | Binary | Void => a.cmp(b),
            Float | Double => Self::real(a).total_cmp(&Self::real(b)),
            _ => self.number(a).cmp(&self.number(b)),
        }
    }

    /// Two's complement, as Parquet and Java store a wide decimal.
    pub(crate) fn put_big_endian(self, stored: &[u8], bytes: &mut Vec<u8>) {
        self.put_number(big_endian(stored), bytes);
    }
}

fn big_endian(bytes: &[u8]) -> i128 {
    let sign = -i128::from(bytes.first().is_some_and(|&first| first >= 0x80));
    bytes.iter().fold(sign, |number, &byte| number << 8 | i128::from(byte))
}

impl fmt::Display for DataType {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Decimal { precision, scale } => write!(f, "decimal({precision},{scale})"),
            _ => f.write_str(NAMES.iter().find(|(_, known)| known == self).expect("every type is named").0),
        }
    }
}

impl FromStr for DataType {
    type Err = &'static str;

    fn from_str(ddl: &str) -> Result<Self, Self::Err> {
        let ddl = ddl.trim().to_ascii_lowercase();
        let parsed = match ddl.strip_suffix(')').and_then(|ddl| ddl.split_once('(')) {
            Some(("char" | "varchar", _)) => Some(String),
            Some(("decimal", numbers)) => {
                let (precision, scale) = numbers.split_once(',').unwrap_or((numbers, "0"));
                precision.trim().parse().ok().zip(scale.trim().parse().ok()).and_then(|(p, s)| Self::decimal(p, s))
            }
            _ => NAMES.iter().find(|(name, _)| *name == ddl).map(|&(_, known)| known),
        };
        parsed.ok_or("give a plain Spark SQL type, such as string, int, bigint, date or decimal(10,2)")
    }
}
