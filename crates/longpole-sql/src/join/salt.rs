//! Spreads the hot rows over salts, and gives the rows that they match one copy for each salt.
//!
//! A salt is a hash of the row, so a retried task gives each row the same one. Every other row has salt 0.

use longpole_model::Version;

use super::hot_join::HotJoin;
use crate::{DEFAULT_SALTS, TableName};
use crate::edit::Edit;
use crate::hot_keys::backticked;
use crate::site::Site;
use crate::syntax::Reference;

pub(super) const SALT: &str = "longpole_salt";
/// Of a declared table, how many columns are hashed.
const HASHED_COLUMNS: usize = 8;
const STAR_EXCEPT: Version = Version(4, 0);

/// The edits, and the number of salts.
pub(super) fn rewrite(join: &HotJoin<'_>, partner: usize) -> Result<(Vec<Edit>, u32), String> {
    let site = join.site;
    if join.keeps_other_rows() {
        return Err(format!("the join keeps the rows of {}, which must not be copied", site.label(partner)));
    }
    let count = site.scope.facts.salts.unwrap_or(DEFAULT_SALTS);
    let salt = Salt {
        join,
        partner,
        name: site.fresh(SALT),
        value: format!("IF({}, pmod(xxhash64({}), {count}), 0)", join.heat.test(), hashed(join)),
        copied: join.partner_test(partner)?,
        last: count - 1,
    };
    let edits = salt.in_subqueries().or_else(|why| salt.in_place().map_err(|also| also.unwrap_or(why)))?;
    Ok((edits, count))
}

/// What varies among the rows of one key. Text fits every type, where a map or a variant cannot be hashed.
fn hashed(join: &HotJoin<'_>) -> String {
    let (site, name) = (join.site, join.site.name(join.heat.relation));
    let relation = site.relation(join.heat.relation);
    let is_key = |column: &str| join.heat.columns.iter().any(|key| key.column.key == column);
    let declared = match relation.query {
        None if !relation.renamed => site.scope.schema.columns(&TableName::of(&relation.table)),
        _ => &[],
    };
    let columns = declared.iter().filter(|column| !is_key(&column.name)).take(HASHED_COLUMNS);
    let columns: Vec<_> = columns.map(|column| format!("{name}.{}", backticked(&column.name))).collect();
    format!("CAST(struct({}) AS STRING)", if columns.len() > 1 { columns.join(", ") } else { format!("{name}.*") })
}

struct Salt<'j, 'a> {
    join: &'j HotJoin<'a>,
    partner: usize,
    name: String,
    value: String,
    /// True for the rows to copy.
    copied: String,
    last: u32,
}

impl Salt<'_, '_> {
    /// Each side becomes a subquery with the salt as one more column.
    fn in_subqueries(&self) -> Result<Vec<Edit>, String> {
        let (site, hot, name) = (self.join.site, self.join.heat.relation, &self.name);
        site.may_wrap()?;
        let showing = |it: &&Reference| it.star && site.qualifier(it).is_some_and(|(at, _)| at == hot || at == self.partner);
        let stars: Vec<_> = site.references(site.select.span).iter().filter(showing).chain(site.bare_stars()).collect();
        let using = self.join.join().using.last();
        if !stars.is_empty() && (using.is_none() || site.scope.facts.spark < Some(STAR_EXCEPT) || !stars.iter().all(|it| site.is_item(it))) {
            return Err("a `*` would show the salt; list the columns, or give --spark-version if it is 4.0 or later".into());
        }
        let line = site.newline(self.join.join().span, 1);
        let salted = |at: usize, salt: &str| site.substitute(at, &format!("{line}SELECT *, {salt} AS {name}{line}FROM {}", site.source(at)));
        let copies = format!("explode(IF({}, sequence(0, {}), array(0)))", self.copied, self.last);
        let mut edits = vec![salted(hot, &self.value), salted(self.partner, &copies)];
        edits.extend(stars.iter().map(|star| Edit::insert(star.span.end, format!(" EXCEPT ({name})"))));
        edits.push(match using {
            Some(last) => Edit::insert(last.span.end, format!(", {name}")),
            None => self.condition(&format!("{}.{name}", site.name(hot)), &format!("{}.{name}", site.name(self.partner))),
        });
        Ok(edits)
    }

    fn condition(&self, own: &str, other: &str) -> Edit {
        let key = self.join.keys[0].equality.expect("a join without USING has equalities");
        Edit::insert(key.span.end, format!("{}AND {own} = {other}", self.join.site.newline(key.span, 1)))
    }

    /// The tables stay as they are, so that each `*` can be written as theirs. The salts are a table of their own.
    fn in_place(&self) -> Result<Vec<Edit>, Option<String>> {
        let (site, join, name) = (self.join.site, self.join, &self.name);
        let stars = site.bare_stars();
        let merges_columns = site.select.joins.iter().any(|join| join.natural || !join.using.is_empty());
        if !join.join().using.is_empty() || !stars.is_empty() && merges_columns || join.matching().values.is_empty() {
            return Err(None);
        }
        if !stars.iter().all(|star| site.is_item(star)) {
            return Err(Some("a `*` inside a function would take in the salt".into()));
        }
        let line = site.newline(join.join().span, 1);
        let salts = format!(
            "{line}LEFT JOIN (SELECT explode(sequence(0, {})) AS {name}) {name}_all ON {}",
            self.last, self.copied
        );
        let mut edits: Vec<_> = (0..site.select.relations.len()).filter_map(|at| site.naming(at)).collect();
        if join.hot_is_left() {
            let span = site.relation(self.partner).span;
            edits.extend([Edit::insert(span.start, "("), Edit::insert(span.end, salts + ")")]);
        } else {
            let before = if join.at == 0 { site.relation(0).span } else { site.select.joins[join.at - 1].span };
            edits.push(Edit::insert(before.end, salts));
        }
        edits.extend(stars.iter().map(|star| Edit::replace(star.span, every_column(site))));
        edits.push(self.condition(&self.value, &format!("coalesce({name}, 0)")));
        Ok(edits)
    }
}

/// What `*` stands for, table by table.
fn every_column(site: Site<'_>) -> String {
    let shown = (0..site.select.relations.len()).filter(|&at| at == 0 || site.select.joins[at - 1].kind.shows_right());
    let views = site.select.views.iter().map(|view| site.text(view.span).to_owned());
    shown.map(|at| site.name(at)).chain(views).map(|name| name + ".*").collect::<Vec<_>>().join(", ")
}
