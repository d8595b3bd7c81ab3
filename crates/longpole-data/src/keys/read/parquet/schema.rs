//! The type that Spark gives a Parquet column, and how its stored bytes become values of that type.

use parquet::basic::{ConvertedType as Converted, LogicalType, TimeUnit, Type as Physical};
use parquet::schema::types::ColumnDescriptor;

use crate::keys::value::{DataType, Values};

const JULIAN_DAY_OF_EPOCH: i128 = 2_440_588;
const MICROS_PER_DAY: i128 = 86_400_000_000;

#[derive(Clone, Copy)]
pub(super) struct Stored {
    pub data_type: DataType,
    form: Form,
}

#[derive(Clone, Copy)]
enum Form {
    AsSparkHashesIt,
    /// Little-endian and without a sign.
    Unsigned,
    /// Little-endian, and of another width than Spark's.
    Signed,
    BigEndian,
    Real,
    Millis,
    Nanos,
    /// Nanoseconds of the day, then the Julian day.
    Int96,
}

impl Stored {
    /// Or what kind of column it is, if it cannot be a key.
    pub(super) fn of(column: &ColumnDescriptor) -> Result<Self, &'static str> {
        use DataType::*;
        use Form::*;
        let decimal = || DataType::decimal(column.type_precision(), column.type_scale()).ok_or("too wide a decimal");
        let (data_type, form) = match (column.physical_type(), column.converted_type(), column.logical_type_ref()) {
            _ if column.max_rep_level() > 0 => return Err("an array or a map"),
            (.., Some(LogicalType::Unknown)) => (Void, AsSparkHashesIt),
            (.., Some(LogicalType::Time(_) | LogicalType::Float16)) => return Err("a time of day or a half float"),
            (.., Some(LogicalType::Timestamp(time))) => {
                let form = match time.unit {
                    TimeUnit::MILLIS => Millis,
                    TimeUnit::MICROS => AsSparkHashesIt,
                    TimeUnit::NANOS => Nanos,
                };
                (if time.is_adjusted_to_u_t_c { Timestamp } else { TimestampNtz }, form)
            }
            (_, Converted::TIMESTAMP_MILLIS, _) => (Timestamp, Millis),
            (_, Converted::TIMESTAMP_MICROS, _) => (Timestamp, AsSparkHashesIt),
            (Physical::INT96, ..) => (Timestamp, Int96),
            (_, Converted::DATE, _) => (Date, AsSparkHashesIt),
            (Physical::INT32 | Physical::INT64, Converted::DECIMAL, _) => (decimal()?, Signed),
            (_, Converted::DECIMAL, _) => (decimal()?, BigEndian),
            (_, Converted::INT_8, _) => (Byte, AsSparkHashesIt),
            (_, Converted::INT_16 | Converted::UINT_8, _) => (Short, AsSparkHashesIt),
            (_, Converted::UINT_32, _) => (Long, Unsigned),
            (_, Converted::UINT_64, _) => (Decimal { precision: 20, scale: 0 }, Unsigned),
            (_, Converted::UTF8 | Converted::ENUM | Converted::JSON, _) => (String, AsSparkHashesIt),
            (Physical::BOOLEAN, ..) => (Boolean, Unsigned),
            (Physical::INT32, ..) => (Int, AsSparkHashesIt),
            (Physical::INT64, ..) => (Long, AsSparkHashesIt),
            (Physical::FLOAT, ..) => (Float, Real),
            (Physical::DOUBLE, ..) => (Double, Real),
            (Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY, ..) => (Binary, AsSparkHashesIt),
        };
        Ok(Self { data_type, form })
    }

    pub(super) fn convert(self, stored: Values, wanted: DataType) -> Values {
        let Self { data_type, form } = self;
        let signed = |stored: &[u8]| DataType::Long.number(stored);
        let convert = |stored: &[u8], bytes: &mut Vec<u8>| {
            match form {
                Form::Real => data_type.put_real(DataType::real(stored), bytes),
                Form::BigEndian => data_type.put_big_endian(stored, bytes),
                Form::Unsigned => {
                    data_type.put_number(stored.iter().rfold(0, |high, &byte| high << 8 | i128::from(byte)), bytes);
                }
                Form::Millis => data_type.put_number(signed(stored) * 1000, bytes),
                Form::Nanos => data_type.put_number(signed(stored).div_euclid(1000), bytes),
                Form::Int96 => {
                    let (nanos, day) = stored.split_at_checked(8)?;
                    let micros = (signed(day) - JULIAN_DAY_OF_EPOCH) * MICROS_PER_DAY + signed(nanos) / 1000;
                    data_type.put_number(micros, bytes);
                }
                Form::Signed | Form::AsSparkHashesIt => data_type.put_number(signed(stored), bytes),
            }
            Some(())
        };
        let values = if matches!(form, Form::AsSparkHashesIt) { stored } else { stored.map(convert) };
        values.cast(data_type, wanted)
    }
}
