//! Changes to text, by position.

use crate::syntax::Span;

#[derive(Clone, Debug)]
pub(crate) struct Edit {
    pub span: Span,
    pub text: String,
}

impl Edit {
    pub fn replace(span: Span, text: impl Into<String>) -> Self {
        Self { span, text: text.into() }
    }

    pub fn insert(at: usize, text: impl Into<String>) -> Self {
        Self::replace(Span { start: at, end: at }, text)
    }
}

/// Edits in the order of the text. Insertions at one place keep their order.
pub(crate) fn ordered(edits: &[Edit]) -> Vec<&Edit> {
    let mut ordered: Vec<_> = edits.iter().collect();
    ordered.sort_by_key(|edit| (edit.span.start, edit.span.end));
    ordered
}

/// The text of `span` after `edits`, which lie within it and do not overlap.
pub(crate) fn edited(text: &str, span: Span, edits: &[Edit]) -> String {
    let (mut result, mut at) = (String::new(), span.start);
    for edit in ordered(edits) {
        result.extend([&text[at..edit.span.start], &edit.text]);
        at = edit.span.end;
    }
    result + &text[at..span.end]
}
