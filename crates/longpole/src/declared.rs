//! Settings as files and commands declare them.

use std::path::Path;

use longpole_report::Unreadable;
use longpole_settings::{Declared, ReadError};

use crate::load::unreadable;

/// Far above any settings file, and a guard against being given a data file.
const MAX_FILE_BYTES: u64 = 16 << 20;

pub fn of_file(path: &Path) -> Result<Result<Vec<Declared>, ReadError>, Unreadable> {
    Ok(longpole_settings::read_file(&text_of(path)?))
}

pub fn text_of(path: &Path) -> Result<String, Unreadable> {
    let failed = |error: &dyn std::fmt::Display| unreadable(&path.to_string_lossy(), error);
    let bytes = crate::small_file::read(path, MAX_FILE_BYTES).map_err(|error| failed(&error))?;
    let bytes = bytes
        .ok_or_else(|| failed(&format!("it is over the limit of {} MiB for a settings file", MAX_FILE_BYTES >> 20)))?;
    // Spark reads these files as UTF-8 too, and trips over a byte order mark, so that is left in.
    String::from_utf8(bytes).map_err(|_| failed(&"it is not UTF-8, which is what Spark reads; save it as UTF-8"))
}

/// With what it inherits from the properties files that it names.
pub fn of_command(command: &[String]) -> Result<Declared, Unreadable> {
    let mut declared = longpole_settings::read_command(command).map_err(|error| unreadable("the command", &error))?;
    declared.properties_files.clone().iter().try_for_each(|path| inherit(&mut declared, Path::new(path)))?;
    Ok(declared)
}

pub fn inherit(declared: &mut Declared, properties: &Path) -> Result<(), Unreadable> {
    if properties.metadata().is_ok_and(|file| !file.is_file() && !file.is_dir()) {
        return Err(unreadable(
            &properties.to_string_lossy(),
            &"it is a pipe, so reading it would leave nothing for Spark",
        ));
    }
    match of_file(properties)? {
        Ok(defaults) => defaults.into_iter().for_each(|defaults| declared.inherit(defaults)),
        Err(ReadError::Empty) => {}
        Err(error) => return Err(unreadable(&properties.to_string_lossy(), &error)),
    }
    Ok(())
}
