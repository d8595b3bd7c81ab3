//! The listings of S3 and Azure.

use roxmltree::{Document, Node};

use crate::Error;

/// Gives `read` the top element, which must have this name.
pub(super) fn listing<T>(text: &str, name: &str, read: impl FnOnce(Node<'_, '_>) -> Option<T>) -> Result<T, Error> {
    let document = Document::parse(text.trim_start_matches('\u{feff}'));
    let document =
        document.map_err(|_| Error::passing("the listing is cut short, or is no XML; check the endpoint"))?;
    let top = Some(document.root_element()).filter(|top| top.has_tag_name(name));
    top.and_then(read).ok_or_else(|| Error::new("the answer is not a listing; check the endpoint"))
}

pub(super) fn child<'a, 'x>(node: Node<'a, 'x>, name: &str) -> Option<Node<'a, 'x>> {
    node.children().find(|child| child.has_tag_name(name))
}

pub(super) fn text<'a>(node: Node<'a, '_>, name: &str) -> Option<&'a str> {
    child(node, name)?.text()
}
