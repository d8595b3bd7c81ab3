//! Spreads the hot rows over salts, and gives the rows that they match one copy for each salt.
//!
//! A salt is a hash of the row, so a retried task gives each row the same one. Every other row has salt 0.

use longpole_model::Version;

use super::broadcast::may_fix_order;
use super::carry::Branch;
use super::hot_join::HotJoin;
use crate::edit::Edit;
use crate::hot_keys::backticked;
use crate::syntax::{Reference, Span};
use crate::{DEFAULT_SALTS, TableName};

pub(super) const SALT: &str = "longpole_salt";
/// Of a declared table, how many columns are hashed.
const HASHED_COLUMNS: usize = 8;
const LATERAL: Version = Version(3, 2);
const STAR_EXCEPT: Version = Version(4, 0);
const SHOWN: &str = "a `*` would show the salt; list the columns, or give --spark-version if it is 4.0 or later";

pub(super) struct Salt<'j, 'a> {
    join: &'j HotJoin<'a>,
    partner: usize,
    pub count: u32,
    name: String,
    /// True for the rows to copy.
    copied: String,
}

impl<'j, 'a> Salt<'j, 'a> {
    pub fn new(join: &'j HotJoin<'a>, partner: usize) -> Result<Self, String> {
        let count = join.site.scope.facts.salts.unwrap_or(DEFAULT_SALTS);
        Ok(Self { join, partner, count, name: join.site.fresh(SALT), copied: join.partner_test(partner)? })
    }

    pub fn edits(&self) -> Result<Vec<Edit>, String> {
        if self.join.keeps_other_rows() {
            let other = self.join.site.label(self.partner);
            return Err(format!("the join keeps the rows of {other}, which must not be copied"));
        }
        self.in_subqueries().or_else(|why| self.beside_the_tables().ok_or(why))
    }

    /// A row's salt. Text fits every type, where a map or a variant cannot be hashed.
    fn value(&self) -> String {
        let (site, heat) = (self.join.site, &self.join.heat);
        let (relation, name) = (site.relation(heat.relation), site.name(heat.relation));
        let declared = match relation.query {
            None if !relation.renamed => site.scope.schema.columns(&TableName::of(&relation.table)),
            _ => &[],
        };
        let columns = declared.iter().filter(|column| heat.columns.iter().all(|key| key.column.key != column.name));
        let columns: Vec<_> =
            columns.take(HASHED_COLUMNS).map(|it| format!("{name}.{}", backticked(&it.name))).collect();
        let row = if columns.len() > 1 { columns.join(", ") } else { format!("{name}.*") };
        format!("IF({}, pmod(xxhash64(CAST(struct({row}) AS STRING)), {}), 0)", heat.test(), self.count)
    }

    fn every_salt(&self) -> String {
        format!("sequence(0, {})", self.count - 1)
    }

    fn condition(&self, own: &str, other: &str) -> Option<Edit> {
        let key = self.join.keys[0].equality?;
        Some(Edit::insert(key.span.end, format!("{}AND {own} = {other}", self.join.site.newline(key.span, 1))))
    }

    /// Each side becomes a subquery with the salt as one more column.
    fn in_subqueries(&self) -> Result<Vec<Edit>, String> {
        let (site, hot, name) = (self.join.site, self.join.heat.relation, &self.name);
        site.may_wrap()?;
        let showing =
            |it: &&Reference| it.star && site.qualifier(it).is_some_and(|(at, _)| at == hot || at == self.partner);
        let stars: Vec<_> = site.references(site.select.span).iter().filter(showing).chain(site.bare_stars()).collect();
        let using = self.join.join().using.last();
        let may_except = using.is_some() && site.scope.facts.spark >= Some(STAR_EXCEPT);
        if !stars.iter().all(|star| may_except && site.is_item(star)) {
            return Err(SHOWN.into());
        }
        let line = site.newline(self.join.join().span, 1);
        let salted = |at: usize, salt: &str| {
            site.substitute(at, &format!("{line}SELECT *, {salt} AS {name}{line}FROM {}", site.source(at)))
        };
        let copies = format!("explode(IF({}, {}, array(0)))", self.copied, self.every_salt());
        let mut edits = vec![salted(hot, &self.value()), salted(self.partner, &copies)];
        edits.extend(stars.iter().map(|star| Edit::insert(star.span.end, format!(" EXCEPT ({name})"))));
        edits.extend(using.map(|last| Edit::insert(last.span.end, format!(", {name}"))));
        edits.extend(
            self.condition(&format!("{}.{name}", site.name(hot)), &format!("{}.{name}", site.name(self.partner))),
        );
        Ok(edits)
    }

    /// The tables stay as they are, so that each `*` can be written as theirs. The salts are tables of their own.
    fn beside_the_tables(&self) -> Option<Vec<Edit>> {
        let (site, join, name) = (self.join.site, self.join, &self.name);
        if join.matching().values.is_empty() || may_fix_order(site, join.at).is_err() {
            return None;
        }
        let mut edits: Vec<_> = (0..site.select.relations.len()).filter_map(|at| site.naming(at)).collect();
        for star in site.bare_stars() {
            edits.push(Edit::replace(star.span, site.every_column(site.select.from).filter(|_| site.is_item(star))?));
        }
        let copies = format!(
            "LEFT JOIN (SELECT explode({}) AS {name}_copy) {name}_copies ON {}",
            self.every_salt(),
            self.copied
        );
        edits.extend(self.extend_side(join.hot_is_left(), &self.lateral()?));
        edits.extend(self.extend_side(!join.hot_is_left(), &copies));
        edits.push(self.condition(name, &format!("coalesce({name}_copy, 0)"))?);
        Some(edits)
    }

    /// Joins each row to its salt. Spark makes a plain projection of it.
    fn lateral(&self) -> Option<String> {
        let (site, name) = (self.join.site, &self.name);
        let supported = site.scope.facts.spark.is_none_or(|version| version >= LATERAL) && !site.select.correlated;
        supported.then(|| format!("CROSS JOIN LATERAL (SELECT {} AS {name}) {name}_own", self.value()))
    }

    /// Adds a join to one side of the hot one.
    fn extend_side(&self, left: bool, joined: &str) -> Vec<Edit> {
        let (site, at) = (self.join.site, self.join.at);
        let line = site.newline(self.join.join().span, 1);
        if left {
            let before: Span = if at == 0 { site.relation(0).span } else { site.select.joins[at - 1].span };
            return vec![Edit::insert(before.end, line + joined)];
        }
        let right = site.relation(at + 1).span;
        vec![Edit::insert(right.start, "("), Edit::insert(right.end, format!("{line}{joined})"))]
    }

    /// The hot rows of a left join's right side, where the left is a join and so cannot be broadcast. The branch keeps
    /// only the rows that match, so the left may be copied.
    pub fn branch(&self) -> Result<Branch, String> {
        let (site, join, name) = (self.join.site, self.join, &self.name);
        may_fix_order(site, join.at)?;
        let lateral = self.lateral().ok_or("the other side is itself a join, which no hint can name")?;
        let matches = format!("SELECT * FROM {} WHERE {}", site.source(self.partner), self.copied);
        let copies = format!("CROSS JOIN (SELECT explode({}) AS {name}_copy) {name}_copies", self.every_salt());
        let mut edits: Vec<_> =
            site.naming(join.heat.relation).into_iter().chain([site.substitute(self.partner, &matches)]).collect();
        edits.extend([self.extend_side(true, &copies), self.extend_side(false, &lateral)].concat());
        Ok(Branch {
            label: "the hot keys, salted",
            edits,
            filter: Some(format!("{} AND {name} = {name}_copy", join.matching().test())),
            broadcast: vec![format!("{name}_copies")],
            adds_column: true,
        })
    }
}
