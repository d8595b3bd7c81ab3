//! What every page has: its head, its policy, the bar at the top and the footer.

use base64::prelude::{BASE64_STANDARD, Engine};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use sha2::{Digest, Sha256};

use super::assets::{SCRIPT, STYLE};

/// Who a page is for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sharing {
    Internal,
    /// Its runs were anonymized, which it tells its reader.
    Redacted,
    /// It is one of a server's pages, so it links to the others and may send forms to them.
    Served,
}

pub fn page(title: &str, sharing: Sharing, body: &Markup) -> String {
    // A browser hashes a script after it has turned each CRLF, as a checkout on Windows has them, into LF.
    let [style, script] = [STYLE, SCRIPT].map(|source| source.replace("\r\n", "\n"));
    let [style_hash, script_hash] = [&style, &script].map(|source| BASE64_STANDARD.encode(Sha256::digest(source)));
    let forms = if sharing == Sharing::Served { "self" } else { "none" };
    let policy = format!(
        "default-src 'none'; style-src 'sha256-{style_hash}'; script-src 'sha256-{script_hash}'; img-src data:; \
         base-uri 'none'; form-action '{forms}'; require-trusted-types-for 'script'"
    );
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(policy);
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · longpole" }
                // Without an icon of its own, a served page would ask for one.
                link rel="icon" href="data:,";
                style { (PreEscaped(style)) }
                script { (PreEscaped(script)) }
            }
            body {
                @if sharing == Sharing::Served { nav.site aria-label="Site" { a href="./" { "All jobs" } } }
                (body)
                footer {
                    "Made by longpole " (env!("CARGO_PKG_VERSION")) "."
                    @if sharing == Sharing::Redacted {
                        " Redacted: hosts, users, paths, tables and literals are hidden or replaced by aliases."
                    }
                }
            }
        }
    };
    page.into_string() + "\n"
}

/// `links` are the ids of the page's sections, each with its name.
pub fn bar(links: &[(String, &str)]) -> Markup {
    html! {
        header.bar {
            span.brand {
                svg viewBox="0 0 16 16" aria-hidden="true" {
                    path d="M2 14v-4M6 14v-5M14 14v-3" {}
                    path.long d="M10 14V2" {}
                }
                "longpole"
            }
            nav aria-label="Sections" { @for (id, name) in links { a href={ "#" (id) } { (name) } } }
            button.theme.scripted type="button" data-theme-switch aria-label="Switch between light and dark" {
                svg viewBox="0 0 16 16" aria-hidden="true" {
                    circle cx="8" cy="8" r="6" {}
                    path d="M8 2a6 6 0 0 1 0 12z" {}
                }
            }
        }
    }
}

/// The page's subject, with a line of facts.
pub fn masthead(title: &str, id: Option<&str>, facts: &str) -> Markup {
    html! {
        header.masthead {
            h1 { (title) @if let Some(id) = id { " " small { (id) } } }
            p { (facts) }
        }
    }
}
