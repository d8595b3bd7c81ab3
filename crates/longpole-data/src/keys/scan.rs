//! A reading of a table's key columns that can be repeated.

use std::sync::Arc;

use longpole_model::keys::Condition;
use longpole_source::Progress;

use super::count::Tally;
use super::files::{self, PartitionColumn};
use super::filter::Filter;
use super::read::{self, Observations, Piece, Reading, Survey, position};
use super::threads::share_out;
use super::value::{Column, DataType};
use super::{Error, Request, sample};
use crate::table::{DataFile, Format, Table};

/// The columns of this many files are kept, to suggest in place of a missing one.
const FILES_NAMED: usize = 100;

/// Where a key column's values come from.
enum Source {
    /// An index into the fields that are read from the files.
    Field(usize),
    Folder(usize),
}

/// A column that is read from the files.
struct Field {
    name: String,
    data_type: DataType,
    is_cast: bool,
    is_found: bool,
}

pub(super) struct Scan<'a> {
    table: &'a Table,
    request: &'a Request,
    pub format: Format,
    partition_columns: Vec<PartitionColumn>,
    fields: Vec<Field>,
    /// The files' columns, if they lack a field.
    other_names: Vec<String>,
    keys: Vec<Source>,
    /// Each with its field.
    conditions: Vec<(usize, &'a Condition)>,
    pieces: Vec<(&'a DataFile, Piece)>,
    /// Of the data, in the pieces.
    pub share: f64,
    pub warnings: Vec<String>,
}

impl<'a> Scan<'a> {
    pub(super) fn plan(table: &'a Table, request: &'a Request, threads: usize) -> Result<Self, Error> {
        let format = request.format.map_or_else(|| files::data_format(table), Ok)?;
        if format == Format::Avro {
            return Err(Error::Format(format));
        }
        let (partition_columns, mut warnings) = (PartitionColumn::all(table, request)?, Vec::new());
        let mut files = files::choose(table, format, &partition_columns, request, &mut warnings)?;
        let wanted_share = request.sample.unwrap_or(1.0);
        let share_of_files = sample::thin(&mut files, wanted_share, sample::MIN_FILES, |file| file.size);

        let mut names: Vec<&str> = Vec::new();
        let mut source = |name: &'a str| match position(partition_columns.iter().map(|it| it.name.as_str()), name) {
            Some(at) => Source::Folder(at),
            None => Source::Field(names.iter().position(|&known| known == name).unwrap_or_else(|| {
                names.push(name);
                names.len() - 1
            })),
        };
        let keys = request.columns.iter().map(|name| source(name)).collect();
        let conditions = request.filters.iter().filter_map(|condition| match source(&condition.column) {
            Source::Field(at) => Some((at, condition)),
            Source::Folder(_) => None,
        });
        let conditions = conditions.collect();
        if format == Format::Csv && names.is_empty() {
            warnings.push("each file is taken to have a header, unless its name starts with part-".to_owned());
        }

        let mut found: Vec<Vec<(usize, Survey)>> = (0..threads).map(|_| Vec::new()).collect();
        share_out(&mut found, files.len(), |found, at| {
            let survey = |file| read::survey(table, file, format, &names, request);
            let survey = read::guarded(table, files[at], survey)?;
            found.push((at, if at < FILES_NAMED { survey } else { Survey { names: Vec::new(), ..survey } }));
            Ok(())
        })?;
        let mut surveys: Vec<_> = found.into_iter().flatten().collect();
        surveys.sort_by_key(|&(at, _)| at);

        let field = |name: &&str| {
            let cast = request.cast_of(name);
            let data_type = cast.unwrap_or(DataType::Void);
            Field { name: (*name).to_owned(), data_type, is_cast: cast.is_some(), is_found: false }
        };
        let (fields, other_names, pieces) = (names.iter().map(field).collect(), Vec::new(), Vec::new());
        let mut scan = Self {
            table,
            request,
            format,
            partition_columns,
            fields,
            other_names,
            keys,
            conditions,
            pieces,
            share: share_of_files,
            warnings,
        };
        for (at, survey) in surveys {
            scan.learn(survey.fields)?;
            scan.other_names.extend(survey.names);
            scan.pieces.extend(survey.pieces.into_iter().map(|piece| (files[at], piece)));
        }
        let share_left = wanted_share / share_of_files;
        scan.share *= sample::thin(&mut scan.pieces, share_left, sample::MIN_PIECES, |(_, piece)| piece.weight());
        // In JSON, a field may first turn up on any line.
        if format != Format::Json {
            scan.check_found()?;
        }
        Ok(scan)
    }

    /// Takes in the names and types that some file has for the fields. Gives whether a type changed.
    pub(super) fn learn(&mut self, found: Vec<Option<(String, DataType)>>) -> Result<bool, Error> {
        let mut changed = false;
        for (field, found) in self.fields.iter_mut().zip(found) {
            let Some((name, other)) = found else { continue };
            let known = field.data_type;
            field.data_type = match self.format {
                _ if field.is_cast => known,
                Format::Json => known.inferred_with(other),
                _ => known.widest(other).ok_or_else(|| Error::Types { column: name.clone(), types: [known, other] })?,
            };
            changed |= field.data_type != known;
            if !field.is_found {
                (field.name, field.is_found) = (name, true);
            }
        }
        Ok(changed)
    }

    pub(super) fn check_found(&self) -> Result<(), Error> {
        let Some(missing) = self.fields.iter().find(|field| !field.is_found) else { return Ok(()) };
        let mut seen = std::collections::HashSet::new();
        let names = self.other_names.iter().chain(self.partition_columns.iter().map(|column| &column.name));
        let known = names.filter(|&name| seen.insert(name)).cloned().collect();
        Err(Error::NoColumn { wanted: missing.name.clone(), known })
    }

    pub(super) fn key_columns(&self) -> Vec<(&str, DataType)> {
        let describe = |source: &Source| match *source {
            Source::Field(at) => (self.fields[at].name.as_str(), self.fields[at].data_type),
            Source::Folder(at) => (self.partition_columns[at].name.as_str(), self.partition_columns[at].data_type),
        };
        self.keys.iter().map(describe).collect()
    }

    /// Gives each row that passes the filters to one of the tallies.
    pub(super) fn read(
        &self,
        tallies: &mut [Tally],
        observations: &Observations,
        progress: &Progress,
    ) -> Result<(), Error> {
        let filter = |&(at, condition): &(usize, &Condition)| {
            let field = &self.fields[at];
            Ok((at, Filter::new(condition, field.data_type, self.format == Format::Csv && !field.is_cast)?))
        };
        let filters = self.conditions.iter().map(filter).collect::<Result<Vec<_>, Error>>()?;
        let types: Vec<_> = self.fields.iter().map(|field| field.data_type).collect();
        self.pieces.iter().for_each(|(_, piece)| piece.rewind());
        progress.expect(self.pieces.iter().map(|(_, piece)| piece.bytes()).sum());
        let jobs = self.jobs(tallies.len());
        share_out(tallies, jobs.len(), |tally, job| {
            let (file, piece) = &self.pieces[jobs[job]];
            let in_folder: Vec<_> =
                self.partition_columns.iter().map(|it| Arc::new(it.value_in(&file.folder))).collect();
            let mut take = |fields: Vec<Column>, rows: usize| {
                let mut kept = vec![true; if filters.is_empty() { 0 } else { rows }];
                filters.iter().for_each(|(at, filter)| filter.apply(&fields[*at], &mut kept));
                let mut fields: Vec<_> = fields.into_iter().map(Some).collect();
                let column = |source: &Source| match *source {
                    Source::Field(at) => fields[at].take().expect("no key is named twice"),
                    Source::Folder(at) => Column::repeating(&in_folder[at], rows),
                };
                let mut keys: Vec<_> = self.keys.iter().map(column).collect();
                let dropped = kept.iter().filter(|&&kept| !kept).count();
                if dropped > 0 {
                    keys.iter_mut().for_each(|column| column.retain(&kept));
                }
                tally.add(&keys, rows - dropped);
            };
            let reading =
                Reading { table: self.table, file, request: self.request, types: &types, observations, progress };
            read::guarded(self.table, file, |_| piece.read(&reading, &mut take))
        })
    }

    /// Every piece, and then the largest again, so that threads with nothing left to do help with those.
    fn jobs(&self, threads: usize) -> Vec<usize> {
        let mut shared: Vec<_> = (0..self.pieces.len()).filter(|&at| self.pieces[at].1.can_be_shared()).collect();
        shared.sort_by_key(|&at| std::cmp::Reverse(self.pieces[at].1.weight()));
        let again = shared.into_iter().take(threads).flat_map(|at| std::iter::repeat_n(at, threads - 1));
        (0..self.pieces.len()).chain(again).collect()
    }
}
