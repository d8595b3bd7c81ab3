//! Why a table's keys cannot be counted.

use std::io;

use longpole_model::units::shorten;

use super::DataType;
use crate::table::{Format, Kept};

const NAMES_SHOWN: usize = 30;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}{cause}", path.as_ref().map(|path| format!("{path}: ")).unwrap_or_default())]
    File {
        /// `None` if the table is that one file.
        path: Option<String>,
        cause: io::Error,
    },
    #[error(
        "{} is {}, whose folder also holds dead files, so its files would give wrong counts; add --engine spark",
        .0.root,
        .0.by
    )]
    Kept(Kept),
    #[error("it holds no data files")]
    NoFiles,
    #[error("no partition folder passes {0}")]
    NoPartitions(String),
    #[error("{0} files are read only with --engine spark")]
    Format(Format),
    #[error("the folders {0} and {1} have different partition columns; give the folder of one table")]
    Partitioning(String, String),
    #[error("{}", no_column(wanted, known))]
    NoColumn { wanted: String, known: Vec<String> },
    #[error("{column} is {} in some files and {} in others; choose a type with --cast {column}=TYPE", types[0], types[1])]
    Types { column: String, types: [DataType; 2] },
    #[error("in {condition}, '{value}' is not a value of the column's type, {data_type}")]
    Literal { condition: String, value: String, data_type: DataType },
    #[error("the value {0} is not UTF-8; name the file's encoding, as in --encoding windows-1252 or --encoding gbk")]
    Encoding(String),
}

/// Says that a column is missing, and names the likeliest of those that there are.
pub fn no_column(wanted: &str, known: &[String]) -> String {
    let plain = |name: &str| name.to_lowercase().replace(['_', ' ', '-'], "");
    let likeness = |name: &str| match (plain(name), plain(wanted)) {
        (a, b) if a.len().min(b.len()) > 1 && (a.contains(&b) || b.contains(&a)) => {
            strsim::jaro_winkler(&a, &b).max(0.8)
        }
        (a, b) => strsim::jaro_winkler(&a, &b),
    };
    let mut near: Vec<_> = known.iter().map(|name| (likeness(name), name)).filter(|&(score, _)| score >= 0.8).collect();
    near.sort_by(|a, b| b.0.total_cmp(&a.0));
    let list = |names: Vec<&String>| names.into_iter().map(|name| shorten(name, 60)).collect::<Vec<_>>().join(", ");
    let near = list(near.into_iter().take(5).map(|(_, name)| name).collect());
    let guess = if near.is_empty() { ".".to_owned() } else { format!("; did you mean {near}?") };
    let more = known.len().checked_sub(NAMES_SHOWN + 1).map(|more| format!(" and {} more", more + 1));
    match known {
        [] => format!("there is no column {wanted}"),
        _ => {
            let all = list(known.iter().take(NAMES_SHOWN).collect());
            format!("there is no column {wanted}{guess} The columns are {all}{}", more.unwrap_or_default())
        }
    }
}

pub(super) fn invalid(reason: impl ToString) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, reason.to_string())
}
