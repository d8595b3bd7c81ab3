//! What `check` found in settings that have not run yet.

use longpole_model::units::counted;
use longpole_model::{Finding, Severity};
use serde_json::json;

use crate::page::{BOLD, GOOD, Page, severity_style, styled};
use crate::{Look, SCHEMA, finding, pretty};

pub struct Checked {
    pub source: String,
    pub settings: usize,
    /// Each with the line that it is on.
    pub findings: Vec<(Option<usize>, Finding)>,
}

impl Checked {
    pub fn severity(&self) -> Option<Severity> {
        self.findings.iter().map(|(_, finding)| finding.severity).max()
    }
}

pub fn text(checked: &Checked, look: Look) -> String {
    let mut page = Page::new(look);
    for (line, found) in &checked.findings {
        let line = line.map(|line| format!(":{line}")).unwrap_or_default();
        let severity = styled(severity_style(found.severity), found.severity.name());
        page.line(&format!("{severity}  {}  {}{line}", styled(BOLD, found.rule), checked.source));
        page.paragraph("  ", &found.summary);
        for fix in &found.fixes {
            page.paragraph(
                &format!("  {} ", styled(BOLD, "Fix")),
                &[fix.text.clone()].into_iter().chain(finding::saved_state(fix)).collect::<Vec<_>>().join(" "),
            );
            fix.settings.iter().for_each(|change| page.code(6, &finding::setting(change)));
        }
        page.gap();
    }
    let found = match checked.findings.len() {
        0 => styled(GOOD, "No problem"),
        problems => counted(problems as u64, "problem"),
    };
    page.line(&format!("{found} in {}.", counted(checked.settings as u64, "setting")));
    page.finish()
}

pub fn json(checked: &Checked) -> String {
    let findings = checked.findings.iter().map(|(line, found)| {
        let mut value = finding::json(found);
        value["line"] = json!(line);
        value
    });
    let findings: Vec<_> = findings.collect();
    pretty(&json!({"schema": SCHEMA, "source": checked.source, "settings": checked.settings, "findings": findings}))
}
