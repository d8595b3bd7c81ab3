//! How PySpark and Scala spell the parts of a fix.

use longpole_model::job_fix::KeyColumn;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dialect {
    Python,
    Scala,
}

impl Dialect {
    pub(super) fn pick<T>(self, python: T, scala: T) -> T {
        if self == Self::Python { python } else { scala }
    }

    /// Scala 2 expands `\u` even in comments, so no backslash goes into one.
    pub(super) fn comment(self, text: &str) -> String {
        let lead = self.pick("# ", "// ");
        let options = textwrap::Options::new(110).initial_indent(lead).subsequent_indent(lead).break_words(false);
        textwrap::fill(&text.replace(['\\', '\r', '\n'], " "), options) + "\n"
    }

    pub(super) fn list(self, items: impl IntoIterator<Item = String>) -> String {
        let items = Vec::from_iter(items).join(", ");
        self.pick(format!("[{items}]"), format!("Seq({items})"))
    }

    /// From a key's position to a SQL literal.
    pub(super) fn hot_key(self, values: &[(usize, &str)]) -> String {
        let entry =
            |(at, literal): &(usize, &str)| format!("{at}{}F.expr({})", self.pick(": ", " -> "), string(literal));
        let entries = values.iter().map(entry).collect::<Vec<_>>().join(", ");
        self.pick(format!("{{{entries}}}"), format!("Map({entries})"))
    }
}

/// JSON's escapes are Python's and Scala's too.
pub(super) fn string(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

pub(super) fn key(key: &KeyColumn) -> String {
    let casts = key.casts.iter().map(|to| format!(".cast({})", string(to)));
    format!("column({}){}", string(&key.name), casts.collect::<String>())
}
