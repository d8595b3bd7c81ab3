//! Reads JSON that was written before some fields existed, with no help from the types that gained them.

use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{Deserializer, IntoDeserializer, Visitor};
use serde::forward_to_deserialize_any;
use serde_json::{Error, Map, Value, json};

/// A missing field reads as zero, empty, `None` or an enum's first variant.
pub struct Lenient(pub Value);

impl Lenient {
    fn or(self, empty: Value) -> Self {
        if self.0.is_null() { Self(empty) } else { self }
    }
}

macro_rules! missing_reads_as {
    ($empty:tt: $($method:ident)+) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            self.or(json!($empty)).deserialize_any(visitor)
        }
    )+};
}

impl<'de> Deserializer<'de> for Lenient {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.0 {
            Value::Array(items) => SeqDeserializer::new(items.into_iter().map(Self)).deserialize_any(visitor),
            Value::Object(fields) => {
                MapDeserializer::new(fields.into_iter().map(|(key, value)| (key, Self(value)))).deserialize_any(visitor)
            }
            plain => plain.deserialize_any(visitor),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        names: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let mut value = self.or(Map::new().into());
        if let Value::Object(fields) = &mut value.0 {
            for &name in names {
                fields.entry(name).or_insert(Value::Null);
            }
        }
        value.deserialize_any(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.or(json!(variants.first())).0.deserialize_enum(name, variants, visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.0.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &'static str, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, length: usize, visitor: V) -> Result<V::Value, Error> {
        self.or(vec![Value::Null; length].into()).deserialize_any(visitor)
    }

    missing_reads_as!(false: deserialize_bool);
    missing_reads_as!(0: deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_f32 deserialize_f64);
    missing_reads_as!(0: deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64);
    missing_reads_as!("": deserialize_str deserialize_string);
    missing_reads_as!([]: deserialize_seq);
    missing_reads_as!({}: deserialize_map);
    forward_to_deserialize_any!(char bytes byte_buf unit unit_struct tuple_struct identifier ignored_any);
}

impl IntoDeserializer<'_, Error> for Lenient {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}
