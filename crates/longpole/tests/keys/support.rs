use arrow_array::{ArrayRef, RecordBatch};
use parquet::arrow::ArrowWriter;
use parquet::file::properties::{WriterProperties, WriterPropertiesBuilder};
use serde_json::Value;

pub use crate::run::Folder;

impl Folder {
    /// The profile, for arguments that are split at spaces.
    #[track_caller]
    pub fn keys(&self, arguments: &str) -> Value {
        self.try_keys(arguments).exits(0).document()
    }

    pub fn try_keys(&self, arguments: &str) -> crate::run::Ran {
        self.json(&["keys"].into_iter().chain(arguments.split(' ')).collect::<Vec<_>>())
    }
}

/// `a:3 NULL:2`, with a key's values joined by `/`.
pub fn counts(profile: &Value) -> String {
    let key = |key: &Value| {
        let values: Vec<_> = key["values"].as_array().unwrap().iter().map(|it| it.as_str().unwrap_or("NULL")).collect();
        format!("{}:{}", values.join("/"), key["count"])
    };
    profile["keys"].as_array().unwrap().iter().map(key).collect::<Vec<_>>().join(" ")
}

pub fn parquet<const N: usize>(columns: [(&str, ArrayRef); N]) -> Vec<u8> {
    parquet_with(WriterProperties::builder(), columns)
}

pub fn parquet_with<const N: usize>(properties: WriterPropertiesBuilder, columns: [(&str, ArrayRef); N]) -> Vec<u8> {
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties.build())).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

pub fn strings<T: AsRef<str>>(values: impl IntoIterator<Item = Option<T>>) -> ArrayRef {
    std::sync::Arc::new(arrow_array::StringArray::from_iter(values))
}

pub fn longs(values: impl IntoIterator<Item = Option<i64>>) -> ArrayRef {
    std::sync::Arc::new(arrow_array::Int64Array::from_iter(values))
}
