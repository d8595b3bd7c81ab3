//! Changes the settings of a command, and leaves the rest of it as it is.

use longpole_model::redact::Redactor;
use longpole_model::{SettingChange, Settings};

use super::command::{Launcher, SWITCHES, launcher, setting_of, split_option, takes_value};

/// The launcher's place among `arguments`.
pub fn find_launcher(arguments: &[String]) -> Option<usize> {
    arguments.iter().position(|argument| launcher(argument).is_some())
}

/// `in_force` has the command's settings and those that it inherits from files. The error is a key that cannot be changed
/// without showing a secret from such a file to everyone who lists processes.
pub fn edit_command(
    arguments: &[String],
    in_force: &Settings,
    changes: &[SettingChange],
) -> Result<Vec<String>, String> {
    let Some(launcher_at) = find_launcher(arguments) else { return Ok(arguments.to_vec()) };
    let is_submit = launcher(&arguments[launcher_at]) == Some(Launcher::Submit);
    let values = resolve(in_force, changes);
    let (mut edited, mut at) = (arguments[..=launcher_at].to_vec(), launcher_at + 1);
    let mut replaced: Vec<&str> = Vec::new();
    while let Some((option, inline)) = arguments.get(at).map(|argument| split_option(argument)) {
        if is_submit && !takes_value(option) && !SWITCHES.contains(&option) {
            break;
        }
        let words = &arguments[at..arguments.len().min(at + 1 + usize::from(takes_value(option) && inline.is_none()))];
        let value = inline.or(words.get(1).map(String::as_str)).unwrap_or_default();
        let key = if ["--conf", "-c"].contains(&option) { value.split('=').next() } else { setting_of(option) };
        match values.iter().find(|(changed, _)| Some(*changed) == key) {
            Some((key, _)) => replaced.push(key),
            None => edited.extend_from_slice(words),
        }
        at += words.len();
    }
    let mut added = Vec::new();
    for (key, value) in values.iter().filter_map(|(key, value)| Some((*key, value.as_ref()?))) {
        let is_merged =
            changes.iter().all(|change| change.key() != key || !matches!(change, SettingChange::Set { .. }));
        if is_merged && !replaced.contains(&key) && Redactor::default().setting(key, value) != *value {
            return Err(key.to_owned());
        }
        // The environment's MASTER would win over a setting, but not over the option.
        added.extend(if key == "spark.master" {
            ["--master".to_owned(), value.clone()]
        } else {
            ["--conf".to_owned(), format!("{key}={value}")]
        });
    }
    // The user's own values for these keys are gone, so the place does not matter, and this one is safe for every launcher.
    edited.splice(launcher_at + 1..launcher_at + 1, added);
    edited.extend_from_slice(&arguments[at..]);
    Ok(edited)
}

/// The final value of each changed key; `None` where it is removed.
pub fn resolve<'a>(in_force: &Settings, changes: &'a [SettingChange]) -> Vec<(&'a str, Option<String>)> {
    let mut values: Vec<(&str, Option<String>)> = Vec::new();
    for change in changes {
        let earlier = values.iter().position(|(key, _)| *key == change.key()).map(|at| values.remove(at).1);
        let flags = earlier.unwrap_or(in_force.get(change.key()).map(str::to_owned)).unwrap_or_default();
        // Split at single spaces, so that a quoted value with several keeps them.
        let without = |flag: &str| flags.split(' ').filter(|own| *own != flag).collect::<Vec<_>>().join(" ");
        let value = match change {
            SettingChange::Set { value, .. } => Some(value.clone()),
            SettingChange::Unset { .. } => None,
            SettingChange::AddJvmFlag { flag, .. } => Some(format!("{} {flag}", without(flag)).trim().to_owned()),
            SettingChange::RemoveJvmFlag { flag, .. } => Some(without(flag)),
        };
        values.push((change.key(), value));
    }
    values
}
