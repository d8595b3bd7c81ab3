//! The files that `rewrite` reads.

use std::path::Path;

use longpole_model::keys::KeyProfile;
use longpole_report::Unreadable;
use longpole_sql::{HotKeys, TableName};

use crate::commands::keys::redis;
use crate::load::unreadable;

/// Far above any script, and a guard against being given a data file.
const MAX_FILE_BYTES: u64 = 16 << 20;

pub struct Profile {
    pub hot: HotKeys,
    /// The most that any of its keys needs.
    pub salts: Option<u32>,
}

pub fn name(path: &Path) -> String {
    if path == Path::new("-") { "standard input".into() } else { unreadable(&path.to_string_lossy(), &"").source }
}

pub fn text(path: &Path) -> Result<String, Unreadable> {
    let failed = |error: &dyn std::fmt::Display| unreadable(&name(path), error);
    let bytes = crate::small_file::read(path, MAX_FILE_BYTES).map_err(|error| failed(&error))?;
    let bytes = bytes.ok_or_else(|| failed(&format!("it is over the limit of {} MiB", MAX_FILE_BYTES >> 20)))?;
    let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
    text.ok_or_else(|| failed(&"it is not UTF-8 text, which is what Spark reads; save it as UTF-8"))
}

/// What one `--keys` names: `PROFILE` or `TABLE=PROFILE`.
pub fn profile(argument: &str) -> Result<Profile, Unreadable> {
    let named = argument.split_once('=').filter(|_| !Path::new(argument).exists() && !redis::is_url(argument));
    let named = named.and_then(|(table, place)| Some((table.parse::<TableName>().ok()?, place)));
    let (table, place) = named.map_or((None, argument), |(table, place)| (Some(table), place));
    let (profile, failed) = (read_profile(place)?, |problem: &str| unreadable(place, &problem));
    let folder = || profile.data.rsplit(['/', '\\']).find(|part| !part.is_empty() && !part.contains(['=', '*']));
    let own = || {
        let name = profile.table.as_deref().or_else(|| folder()?.split('.').next())?;
        name.parse().or_else(|_| format!("`{}`", name.replace('`', "``")).parse()).ok()
    };
    let table = table.or_else(own).ok_or_else(|| failed("it does not name its table; give --keys TABLE=PROFILE"))?;
    let hot = HotKeys::of_profile(table, &profile).map_err(|problem| failed(&problem))?;
    Ok(Profile { hot, salts: profile.keys.iter().filter_map(|key| key.salts).max() })
}

fn read_profile(place: &str) -> Result<KeyProfile, Unreadable> {
    if redis::is_url(place) {
        return redis::fetch(place);
    }
    serde_json::from_str(text(Path::new(place))?.trim_start_matches('\u{feff}'))
        .map_err(|error| unreadable(place, &format!("it is not the JSON of `longpole keys --format json`: {error}")))
}
