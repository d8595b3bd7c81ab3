//! `compare` for Flink jobs.

use longpole_flink::Job;
use longpole_report::{Unreadable, flink as report, html};

use super::{Arguments, Format};
use crate::terminal;

/// The report, and whether it is of a regression. `None` if a side is empty.
pub(super) fn report(
    arguments: &Arguments,
    format: Format,
    sides: [&[(Job, String)]; 2],
    ignore: &[String],
    errors: &[Unreadable],
) -> Option<(String, bool)> {
    let contrast = longpole_flink::compare(sides, arguments.threshold, ignore)?;
    let (sheet, errors) = (report::compare(&contrast, arguments.verbose), arguments.redaction.errors(errors));
    let report = match format {
        Format::Text => sheet.text(terminal::look(arguments.verbose)),
        Format::Json => report::json(&contrast, &errors),
        Format::Html => html::sheet(&sheet, &errors, arguments.redaction.sharing()),
        Format::Markdown => sheet.markdown(),
    };
    Some((report, contrast.regression))
}
