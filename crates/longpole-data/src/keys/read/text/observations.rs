//! What the readers of text notice in one pass.

use std::collections::BTreeMap;
use std::sync::Mutex;

use longpole_model::units::counted;

use super::chunks::Chunk;
use crate::keys::value::DataType;
use crate::table::DataFile;

/// The name in the file and the type of each wanted field that has been seen.
pub(super) type Seen = Vec<Option<(String, DataType)>>;

#[derive(Default)]
pub(crate) struct Observations {
    types: Mutex<Seen>,
    /// For each kind of odd line, how many there are, and where one is.
    oddities: Mutex<BTreeMap<&'static str, (u64, String)>>,
}

impl Observations {
    pub(super) fn saw_types(&self, fields: Seen) {
        let mut types = self.types.lock().expect("no holder panics");
        types.resize(fields.len(), None);
        for (known, (name, found)) in types.iter_mut().zip(fields).filter_map(|(known, found)| Some((known, found?))) {
            let (_, known) = known.get_or_insert((name, found));
            *known = known.inferred_with(found);
        }
    }

    pub(super) fn saw_odd_line(&self, oddity: &'static str, file: &DataFile, offset: usize, chunk: &Chunk) {
        let place = || (0, format!("line {} of {}", chunk.line_at(offset), file.path()));
        self.oddities.lock().expect("no holder panics").entry(oddity).or_insert_with(place).0 += 1;
    }

    /// The fields' types, and warnings.
    pub(crate) fn finish(self) -> (Seen, Vec<String>) {
        let warning = |(oddity, (lines, place))| format!("{} {oddity}, such as {place}", counted(lines, "line"));
        let oddities = self.oddities.into_inner().expect("no holder panics");
        (self.types.into_inner().expect("no holder panics"), oddities.into_iter().map(warning).collect())
    }
}
