mod conditions;
mod from_log;
pub mod redis;
mod spark;

use std::io::Write;
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use longpole_data::keys::{DataType, Encoding, Request, TextOptions};
use longpole_data::table::{Format, Table};
use longpole_model::keys::{Condition, KeyProfile, USUAL_KEYS};
use longpole_model::redact::printable;
use longpole_report::{Unreadable, keys as report};

use super::{Outcome, TextOrJson};
use crate::access::Access;
use crate::load::unreadable;
use crate::user_spark::UserSpark;
use crate::{side_files, terminal};

const SPARKS_PARTITIONS: u32 = 200;

#[derive(Args)]
#[command(after_help = "Examples:
  longpole keys /warehouse/orders --by customer_id
  longpole keys s3://lake/events --by country,city --where 'day >= 2026-02-01' --sample 1%
  longpole keys --log EVENT_LOG                       do the keys explain the skew finding?
  longpole keys sales.orders --by customer_id --engine spark -- --master yarn
  longpole keys sales.orders --by customer_id --emit  the same job, for a notebook")]
pub struct Arguments {
    /// A file or folder, local or in object storage; on Spark also a table or a query. With no --by, a saved profile
    #[arg(required_unless_present = "log")]
    data: Option<String>,
    /// The key's columns. `a.b` is a field of a struct
    #[arg(long, value_name = "COLUMN[,COLUMN]", value_delimiter = ',')]
    by: Vec<String>,
    /// How many keys to list [default: 20, and in JSON every key with 0.1% of the rows]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=100_000))]
    top: Option<u32>,
    /// Only rows or partition folders like these: "day >= 2026-02-01 AND country IN (DE, FR)"
    #[arg(long = "where", visible_alias = "filter", value_name = "CONDITION", value_parser = conditions::parse)]
    filters: Vec<Vec<Condition>>,
    /// Read this share of the data, such as 0.01 or 1%, and estimate the counts
    #[arg(long, value_name = "SHARE", value_parser = share)]
    sample: Option<f64>,
    /// The job's spark.sql.shuffle.partitions [default: 200]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    partitions: Option<u32>,
    /// The type that the job gives a column, on which its partition depends; may be given several times
    #[arg(long, value_name = "COLUMN=TYPE", value_parser = cast)]
    cast: Vec<(String, DataType)>,
    /// Take the data, columns and filters from this run's first skew finding
    #[arg(long, value_name = "SOURCE")]
    log: Option<PathBuf>,
    /// Take the finding on this stage
    #[arg(long, value_name = "ID", requires = "log")]
    stage: Option<u32>,
    /// The name that queries know the data by [default: its folder's]
    #[arg(long, value_name = "NAME")]
    table: Option<String>,
    #[arg(long, value_enum, default_value = "embedded")]
    engine: Engine,
    /// Print the PySpark job and run nothing
    #[arg(long, conflicts_with = "publish")]
    emit: bool,
    /// Replace a job's hot keys in Redis: redis://HOST:PORT/DB?job=NAME [the password may be in REDISCLI_AUTH]
    #[arg(long, value_name = "URL")]
    publish: Option<String>,
    #[arg(long, value_enum, default_value = "text")]
    format: TextOrJson,
    /// parquet, orc, csv or json; on Spark also delta, avro or any other [default: by the files]
    #[arg(long, value_name = "FORMAT", help_heading = "Files")]
    data_format: Option<String>,
    /// Between CSV fields [default: by the header]
    #[arg(long, value_name = "CHARACTER", value_parser = character, help_heading = "Files")]
    delimiter: Option<u8>,
    /// Before a quote within quotes [default: a backslash in Spark's own files, else a second quote]
    #[arg(long, value_name = "CHARACTER", value_parser = character, help_heading = "Files")]
    escape: Option<u8>,
    /// Of text with no byte order mark, such as gbk or windows-1252 [default: UTF-8]
    #[arg(long, value_name = "NAME", value_parser = encoding, help_heading = "Files")]
    encoding: Option<&'static Encoding>,
    /// Read malformed lines as Spark does, and do not stop at them
    #[arg(long, help_heading = "Files")]
    permissive: bool,
    #[command(flatten)]
    access: Access,
    #[command(flatten)]
    spark: UserSpark,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Engine {
    Embedded,
    Spark,
}

fn share(text: &str) -> Result<f64, &'static str> {
    let (number, whole) = text.strip_suffix('%').map_or((text, 1.0), |percent| (percent, 100.0));
    let share = number.trim().parse::<f64>().ok().map(|number| number / whole);
    share.filter(|&share| share > 0.0 && share <= 1.0).ok_or("give a share above 0 and up to 1, such as 0.01 or 1%")
}

fn cast(text: &str) -> Result<(String, DataType), &'static str> {
    let (column, data_type) = text.rsplit_once('=').ok_or("give COLUMN=TYPE, such as customer_id=bigint")?;
    Ok((conditions::column_name(column), data_type.parse()?))
}

fn character(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        b"\\t" | b"tab" => Ok(b'\t'),
        &[character] if !b"\r\n".contains(&character) => Ok(character),
        _ => Err("give one ASCII character, or \\t"),
    }
}

fn encoding(name: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label_no_replacement(name.as_bytes()).ok_or("give a name such as gbk, shift_jis or windows-1252")
}

/// What to profile, from the arguments and the log together.
struct Subject {
    data: String,
    table: Option<String>,
    /// In lower case.
    data_format: Option<String>,
    request: Request,
    warnings: Vec<String>,
}

impl Arguments {
    fn subject(&self) -> Subject {
        let request = Request {
            columns: self.by.iter().map(|name| conditions::column_name(name)).collect(),
            casts: self.cast.clone(),
            filters: self.filters.concat(),
            top: self.top.map(|top| top as usize),
            partitions: self.partitions.unwrap_or(SPARKS_PARTITIONS),
            sample: self.sample.filter(|&share| share < 1.0),
            format: None,
            text: TextOptions {
                encoding: self.encoding,
                delimiter: self.delimiter,
                escape: self.escape,
                permissive: self.permissive,
            },
        };
        let data_format = self.data_format.as_deref().map(str::to_ascii_lowercase);
        let data = self.data.clone().unwrap_or_default();
        Subject { data, table: self.table.clone(), data_format, request, warnings: Vec::new() }
    }

    fn uses_spark(&self) -> bool {
        self.emit || self.engine == Engine::Spark
    }

    fn list(&self, location: &str) -> std::io::Result<Table> {
        Table::list_through(&self.access.connection.remote().map_err(std::io::Error::other)?, location)
    }
}

pub fn run(arguments: &Arguments) -> Result<Outcome, Unreadable> {
    // A wrong address is better found before hours of reading than after.
    let store = arguments.publish.as_deref().map(redis::Store::reach).transpose()?;
    let mut subject = arguments.subject();
    let shuffle = arguments.log.as_ref().map(|log| from_log::shuffle(arguments, log)).transpose()?;
    let is_saved = arguments.by.is_empty() && (shuffle.is_none() || is_profile(&subject.data));
    let mut profile = if is_saved {
        saved(&subject.data)?
    } else {
        if let Some((shuffle, log)) = shuffle.as_ref().zip(arguments.log.as_ref()) {
            from_log::complete(&mut subject, shuffle, arguments)
                .map_err(|it| unreadable(&log.to_string_lossy(), &it))?;
        }
        let failed = |problem: String| unreadable(&subject.data, &problem);
        check_columns(&subject.request.columns).map_err(failed)?;
        if arguments.emit {
            warn(&subject.warnings);
            let job = spark::Job::new(arguments, &subject).map_err(failed)?;
            return terminal::print(&job.for_notebook(), None).map(|()| Outcome::Done);
        }
        let mut profile = match arguments.engine {
            Engine::Embedded => embedded(arguments, &subject).map_err(failed)?,
            Engine::Spark => spark::Job::new(arguments, &subject).map_err(failed)?.run(&arguments.spark)?,
        };
        profile.warnings.append(&mut subject.warnings);
        profile
    };
    profile.table = subject.table.or(profile.table);
    profile.keys.truncate(subject.request.top.unwrap_or(usize::MAX));

    warn(&profile.warnings);
    let verdict = shuffle.and_then(|shuffle| longpole_analysis::verdict(&shuffle, &profile));
    let shown = subject.request.top.unwrap_or(USUAL_KEYS);
    let report = match arguments.format {
        TextOrJson::Text => report::text(&profile, verdict.as_ref(), shown, terminal::look(false)),
        TextOrJson::Json => report::json(&profile, verdict.as_ref()),
    };
    terminal::print(&report, None)?;
    if let Some(store) = store {
        let _ = writeln!(std::io::stderr(), "{}", printable(&store.publish(&profile)?));
    }
    Ok(Outcome::Done)
}

fn warn(warnings: &[String]) {
    warnings.iter().for_each(|warning| drop(writeln!(std::io::stderr(), "warning: {}", printable(warning))));
}

fn check_columns(columns: &[String]) -> Result<(), String> {
    match columns.iter().enumerate().find(|&(at, name)| name.is_empty() || columns[..at].contains(name)) {
        Some((_, name)) if name.is_empty() => Err("--by has an empty column name".to_owned()),
        Some((_, name)) => Err(format!("--by names {name} twice")),
        None => Ok(()),
    }
}

fn embedded(arguments: &Arguments, subject: &Subject) -> Result<KeyProfile, String> {
    let table = arguments.list(&subject.data).map_err(|error| match error.kind() {
        std::io::ErrorKind::NotFound if arguments.data.is_none() => {
            format!("{error} on this machine. Give the path of a copy as DATA, or add --engine spark")
        }
        std::io::ErrorKind::NotFound if !subject.data.contains('/') => {
            format!("{error}. For a catalog table or a query, add --engine spark")
        }
        _ => error.to_string(),
    })?;
    let known =
        |name: &str| [Format::Parquet, Format::Orc, Format::Csv, Format::Json].into_iter().find(|it| it.name() == name);
    let format = subject
        .data_format
        .as_deref()
        .map(|name| known(name).ok_or(format!("{name} is read only with --engine spark")));
    let request = Request { format: format.transpose()?, ..subject.request.clone() };
    let profile = terminal::with_progress(|progress| longpole_data::keys::profile(&table, &request, progress));
    let profile = profile.map_err(|error| error.to_string())?;
    Ok(KeyProfile { table: table_name(&profile.data), ..profile })
}

/// `orders`, of `/data/orders/day=1` or of `orders.csv.gz`.
fn table_name(path: &str) -> Option<String> {
    let is_name = |part: &&str| !part.is_empty() && !part.contains(['=', '*']) && !part.starts_with("part-");
    let name = path.rsplit(std::path::is_separator).find(is_name)?.split('.').next()?;
    (!name.is_empty()).then(|| name.to_owned())
}

fn is_profile(data: &str) -> bool {
    data == "-" || redis::is_url(data) || saved(data).is_ok()
}

/// As `--format json` or an emitted job printed it, or as it was published.
fn saved(source: &str) -> Result<KeyProfile, Unreadable> {
    if redis::is_url(source) {
        return redis::fetch(source);
    }
    let profile = match source {
        "-" => serde_json::from_reader(std::io::stdin().lock()).ok(),
        _ => side_files::read(Path::new(source), serde_json::from_reader).ok(),
    };
    profile.ok_or_else(|| {
        unreadable(source, &"name the key's columns with --by; without it, DATA must be a saved profile")
    })
}
