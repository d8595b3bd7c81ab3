//! ORC, through Arrow.

use std::io;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, StructArray};
use arrow_schema::{DataType as Arrow, Fields};
use orc_rust::projection::ProjectionMask;
use orc_rust::{ArrowReaderBuilder, TimestampPrecision};

use super::{BATCH_ROWS, Piece, Reading, Survey, Take, only_null, position, unsupported};
use crate::keys::error::invalid;
use crate::keys::value::{Builder, Column, DataType, Values};
use crate::table::Object;

pub(crate) struct Stripe {
    pub rows: u64,
    pub bytes: u64,
    offset: usize,
    fields: Arc<[Option<Leaf>]>,
}

#[derive(Clone)]
struct Leaf {
    /// Through any structs.
    path: Vec<String>,
    data_type: Option<DataType>,
}

fn open(object: Object) -> io::Result<ArrowReaderBuilder<Object>> {
    let builder =
        ArrowReaderBuilder::try_new(object).map_err(|error| invalid(format!("it is not whole ORC: {error}")))?;
    Ok(builder.with_timestamp_precision(TimestampPrecision::Microsecond))
}

pub(super) fn survey(object: Object, wanted: &[&str]) -> io::Result<Survey> {
    let builder = open(object)?;
    let leaves = leaves(builder.schema().fields(), &[]);
    let names: Vec<String> = leaves.iter().map(|leaf| leaf.path.join(".")).collect();
    let places: Vec<_> = wanted.iter().map(|name| position(names.iter().map(String::as_str), name)).collect();
    let describe = |at: usize| {
        let data_type = leaves[at].data_type.ok_or_else(|| unsupported(&names[at], "a struct, an array or a map"))?;
        io::Result::Ok((names[at].clone(), data_type))
    };
    let found = places.iter().map(|place| place.map(describe).transpose()).collect::<Result<_, _>>()?;
    let fields: Arc<[_]> = places.iter().map(|place| place.map(|at| leaves[at].clone())).collect();
    let pieces = builder.file_metadata().stripe_metadatas().iter().map(|stripe| {
        Piece::Stripe(Stripe {
            rows: stripe.number_of_rows(),
            bytes: stripe.data_length(),
            offset: stripe.offset() as usize,
            fields: fields.clone(),
        })
    });
    Ok(Survey { fields: found, pieces: pieces.collect(), names })
}

fn leaves(fields: &Fields, above: &[String]) -> Vec<Leaf> {
    let mut all = Vec::new();
    for field in fields {
        let path = [above, std::slice::from_ref(field.name())].concat();
        all.push(Leaf { path: path.clone(), data_type: data_type(field.data_type()) });
        if let Arrow::Struct(inner) = field.data_type() {
            all.extend(leaves(inner, &path));
        }
    }
    all
}

fn data_type(arrow: &Arrow) -> Option<DataType> {
    Some(match *arrow {
        Arrow::Boolean => DataType::Boolean,
        Arrow::Int8 => DataType::Byte,
        Arrow::Int16 => DataType::Short,
        Arrow::Int32 => DataType::Int,
        Arrow::Int64 => DataType::Long,
        Arrow::Float32 => DataType::Float,
        Arrow::Float64 => DataType::Double,
        Arrow::Decimal128(precision, scale) => DataType::decimal(precision.into(), scale.into())?,
        Arrow::Date32 => DataType::Date,
        Arrow::Timestamp(..) => DataType::Timestamp,
        Arrow::Utf8 => DataType::String,
        Arrow::Binary => DataType::Binary,
        _ => return None,
    })
}

impl Stripe {
    pub(super) fn read(&self, reading: &Reading, take: Take) -> io::Result<()> {
        let builder = open(reading.table.open(reading.file)?)?;
        let roots: Vec<&str> = self.fields.iter().flatten().map(|leaf| leaf.path[0].as_str()).collect();
        let projection = ProjectionMask::named_roots(builder.file_metadata().root_data_type(), &roots);
        let batches = builder.with_projection(projection).with_file_byte_range(self.offset..self.offset + 1);
        let null = only_null();
        for batch in batches.with_batch_size(BATCH_ROWS).build() {
            let batch = StructArray::from(batch.map_err(invalid)?);
            let column = |(leaf, &wanted): (&Option<Leaf>, _)| match leaf {
                Some(Leaf { path, data_type: Some(stored) }) => {
                    Column::Plain(values(&batch, path, *stored).cast(*stored, wanted))
                }
                _ => Column::repeating(&null, batch.len()),
            };
            take(self.fields.iter().zip(reading.types).map(column).collect(), batch.len());
        }
        Ok(())
    }
}

fn values(batch: &StructArray, path: &[String], data_type: DataType) -> Values {
    let mut array: &dyn Array = batch;
    for name in path {
        array = array.as_struct().column_by_name(name).expect("the schema has it");
    }
    let mut values = Builder::default();
    macro_rules! push_all {
        ($values:expr, $put:ident) => {
            $values.iter().for_each(|it| values.push_with(|bytes| it.map(|it| data_type.$put(it.into(), bytes))))
        };
    }
    match data_type {
        DataType::Boolean => push_all!(array.as_boolean(), put_number),
        DataType::Byte => push_all!(array.as_primitive::<Int8Type>(), put_number),
        DataType::Short => push_all!(array.as_primitive::<Int16Type>(), put_number),
        DataType::Int => push_all!(array.as_primitive::<Int32Type>(), put_number),
        DataType::Long => push_all!(array.as_primitive::<Int64Type>(), put_number),
        DataType::Decimal { .. } => push_all!(array.as_primitive::<Decimal128Type>(), put_number),
        DataType::Date => push_all!(array.as_primitive::<Date32Type>(), put_number),
        DataType::Timestamp => push_all!(array.as_primitive::<TimestampMicrosecondType>(), put_number),
        DataType::Float => push_all!(array.as_primitive::<Float32Type>(), put_real),
        DataType::Double => push_all!(array.as_primitive::<Float64Type>(), put_real),
        DataType::String => array.as_string::<i32>().iter().for_each(|text| values.push(text.map(str::as_bytes))),
        _ => array.as_binary::<i32>().iter().for_each(|bytes| values.push(bytes)),
    }
    values.finish()
}
