//! The conditions that pick out the rows of hot keys.
//!
//! With no schema a key's type is unknown. A typed literal could then raise an error under ANSI rules, and the same
//! literal could pick `42` on one side of a join and miss the `'042'` that equals it on the other. So the hot side is
//! tested as text, which fits any type, and the other side is compared with a hot row's own value.

use crate::hot_keys::{HotKeys, KeyValue, backticked, quoted};
use crate::schema::Type;
use crate::scope::Bound;
use crate::site::Site;
use crate::syntax::{Expr, Span};

/// What a sample calls its one column.
pub(crate) const SAMPLE: &str = "longpole_hot";

/// How one column of a hot key is compared with the other side of a join.
pub(crate) struct Compared<'a> {
    /// The other side, as written.
    pub other: &'a str,
    pub other_type: Option<Type>,
    pub is_column: bool,
    /// The hot side, if it is more than the column.
    pub computed: Option<Span>,
    pub null_safe: bool,
}

#[derive(Clone)]
pub(crate) struct Heat<'a> {
    pub site: Site<'a>,
    pub relation: usize,
    /// The key's columns, all of `relation`.
    pub columns: Vec<Bound<'a>>,
    pub values: Vec<&'a KeyValue>,
    keys: &'a HotKeys,
}

impl<'a> Heat<'a> {
    pub fn new(site: Site<'a>, columns: Vec<Bound<'a>>, keys: &'a HotKeys) -> Self {
        Self { site, relation: columns[0].relation, columns, values: keys.values.iter().collect(), keys }
    }

    pub fn only(&self, keep: impl Fn(&KeyValue) -> bool) -> Self {
        Self { values: self.values.iter().copied().filter(|value| keep(value)).collect(), ..self.clone() }
    }

    /// The key's columns, qualified.
    pub fn spelled(&self) -> Vec<String> {
        let name = self.site.name(self.relation);
        self.columns.iter().map(|bound| format!("{name}.{}", self.site.text(bound.column.span))).collect()
    }

    /// As the user named it.
    pub fn label(&self) -> String {
        self.keys.to_string()
    }

    fn type_of(&self, column: usize) -> Option<Type> {
        self.site.scope.type_of(self.site.relation(self.relation), &self.columns[column].column.key)
    }

    /// The column's values can be written as literals of its own type.
    fn is_typed(&self, column: usize) -> bool {
        let mut values = self.values.iter().filter_map(|value| value[column].as_ref());
        match self.type_of(column) {
            Some(Type::String) => true,
            Some(Type::Integer) => values.all(|value| value.parse::<i64>().is_ok()),
            Some(Type::Decimal(precision, scale)) => values.all(|value| {
                let (whole, fraction) = value.split_once('.').unwrap_or((value, ""));
                let fits = whole.len() as u32 + scale <= precision && fraction.len() as u32 <= scale;
                fits && whole.parse::<i128>().is_ok() && fraction.bytes().all(|digit| digit.is_ascii_digit())
            }),
            _ => false,
        }
    }

    /// True for the hot rows, and for no others.
    pub fn test(&self) -> String {
        self.test_on(&self.spelled())
    }

    pub fn cold_test(&self) -> String {
        match &self.values[..] {
            [only] if **only == [None] => format!("{} IS NOT NULL", self.spelled()[0]),
            _ => format!("({}) IS NOT TRUE", self.test()),
        }
    }

    /// The same test on other columns of the same types.
    fn test_on(&self, columns: &[String]) -> String {
        let is_among = |column: usize, values: Vec<&String>| {
            let (typed, name) = (self.is_typed(column), &columns[column]);
            let number = typed && self.type_of(column) != Some(Type::String);
            let mut literals: Vec<_> = values.iter().map(|&it| if number { it.clone() } else { quoted(it) }).collect();
            // Given `k = 'n/a'`, Spark puts that text in k's place in a join with a number, and under ANSI rules fails to
            // cast it while planning, even if the query filters such rows out. It does not do so for a list.
            if matches!(values[..], [only] if !number && only.parse::<i32>().is_err()) {
                literals.push("NULL".into());
            }
            let subject = if typed { name.clone() } else { format!("CAST({name} AS STRING)") };
            one_of(&subject, &literals)
        };
        if let [column] = columns {
            let known: Vec<_> = self.values.iter().filter_map(|value| value[0].as_ref()).collect();
            let null = (known.len() < self.values.len()).then(|| format!("{column} IS NULL"));
            return any((!known.is_empty()).then(|| is_among(0, known)).into_iter().chain(null));
        }
        any(self.values.iter().map(|value| {
            all(value.iter().enumerate().map(|(at, part)| match part {
                Some(part) => is_among(at, vec![part]),
                None => format!("{} IS NULL", columns[at]),
            }))
        }))
    }

    /// A subquery for what one column, or `computed` from it, is in a row of that key; NULL if there is none. Spark
    /// stops at the first such row, which for a hot key comes at once.
    fn sample(&self, value: &KeyValue, column: usize, computed: Option<Span>) -> Result<String, String> {
        let (site, script) = (self.site, self.site.scope.script);
        let (own, one) = (site.relation(self.relation), self.only(|other| other == value));
        let repeatable = script.repeatable(own.span);
        let through_base = computed.is_none() && !value.contains(&None);
        if let Some((table, columns)) =
            self.base().filter(|_| through_base && (repeatable.is_err() || script.is_costly(own.span)))
        {
            return Ok(format!(
                "(SELECT {} AS {SAMPLE} FROM {table} WHERE {} LIMIT 1)",
                columns[column],
                one.test_on(&columns)
            ));
        }
        repeatable?;
        let selected = computed.map_or_else(|| self.spelled().remove(column), |span| site.copy(span, &[]));
        let filter = all(self.own_filters().into_iter().chain([one.test()]));
        Ok(format!("(SELECT {selected} AS {SAMPLE} FROM {} WHERE {filter} LIMIT 1)", site.source(self.relation)))
    }

    /// The table that the key comes from, if its name means the same here, with the key's names in it.
    fn base(&self) -> Option<(&'a str, Vec<String>)> {
        let (site, script) = (self.site, self.site.scope.script);
        let base = |bound: &Bound<'a>| site.scope.lineage(site.relation(self.relation), &bound.column.key).base;
        let bases = self.columns.iter().map(base).collect::<Option<Vec<_>>>()?;
        let table = bases[0].0;
        let usable = bases.iter().all(|(other, _)| other.span == table.span)
            && site.statement.span.holds(table.span)
            && !(table.table.len() == 1 && script.cte_names.contains(&table.table[0].key))
            && script.repeatable(table.span).is_ok();
        let name = site.text(table.name()?.span);
        let columns = bases.iter().map(|(_, column)| format!("{name}.{}", backticked(column))).collect();
        usable.then(|| (site.text(table.span), columns))
    }

    /// The parts of `WHERE` that concern only the hot relation. They let a sample skip the partitions that the query does.
    fn own_filters(&self) -> Vec<String> {
        let site = self.site;
        let is_own = |part: &&Expr| {
            let bound = |reference| site.scope.bind(site.select, reference, usize::MAX);
            let references = site.references(part.span);
            references.iter().all(|reference| bound(reference).is_some_and(|it| it.relation == self.relation))
                && !site.has_subquery(part.span)
                && site.scope.script.repeatable(part.span).is_ok()
        };
        let pushable = !site.is_null_extended(self.relation, usize::MAX);
        let parts = site.select.filter.iter().filter(|_| pushable).flat_map(Expr::conjuncts);
        parts.filter(is_own).map(|part| format!("({})", site.copy(part.span, &[]))).collect()
    }

    /// True for every row of a join's other side that a hot row can match, and for few more.
    pub fn matches(&self, keys: &[Compared<'_>]) -> Result<String, String> {
        let alike = |(at, key): (usize, &Compared<'_>)| {
            key.computed.is_none()
                && key.other_type == self.type_of(at)
                && key.other_type.is_some_and(|it| it != Type::Float)
        };
        if keys.iter().enumerate().all(alike) {
            return Ok(self.test_on(&keys.iter().map(|key| key.other.to_owned()).collect::<Vec<_>>()));
        }
        let matches = |value: &KeyValue| {
            let part = |(at, key): (usize, &Compared<'_>)| {
                let operator = if key.null_safe { "<=>" } else { "=" };
                let equal = format!("{} {operator} {}", key.other, self.sample(value, at, key.computed)?);
                // Spark pads two CHAR columns to one length to compare them, but not a column and a subquery.
                let padded = value[at].as_ref().filter(|_| key.computed.is_none() && key.is_column).map(|text| {
                    format!("rtrim(CAST({} AS STRING)) = {}", key.other, quoted(text.trim_end_matches(' ')))
                });
                Ok(any(padded.into_iter().chain([equal])))
            };
            keys.iter().enumerate().map(part).collect::<Result<Vec<_>, String>>().map(all)
        };
        self.values.iter().map(|value| matches(value)).collect::<Result<Vec<_>, _>>().map(any)
    }

    /// Like [`Self::test`], but also true for whatever the key's type calls equal, as `-0.0` and `0.0` are.
    pub fn test_by_equality(&self) -> Result<String, String> {
        if (0..self.columns.len()).all(|column| self.is_typed(column)) {
            return Ok(self.test());
        }
        let equals = |value: &KeyValue| {
            let part = |(at, column): (usize, String)| match value[at] {
                Some(_) => Ok(format!("{column} = {}", self.sample(value, at, None)?)),
                None => Ok(format!("{column} IS NULL")),
            };
            self.spelled().into_iter().enumerate().map(part).collect::<Result<Vec<_>, String>>().map(all)
        };
        self.values.iter().map(|value| equals(value)).collect::<Result<Vec<_>, _>>().map(any)
    }
}

fn one_of(subject: &str, literals: &[String]) -> String {
    match literals {
        [only] => format!("{subject} = {only}"),
        _ => format!("{subject} IN ({})", literals.join(", ")),
    }
}

pub(crate) fn all(conditions: impl IntoIterator<Item = String>) -> String {
    conditions.into_iter().collect::<Vec<_>>().join(" AND ")
}

/// In brackets if need be, so that it can stand beside `AND`.
pub(crate) fn any(conditions: impl IntoIterator<Item = String>) -> String {
    match &conditions.into_iter().collect::<Vec<_>>()[..] {
        [] => "false".into(),
        [only] => only.clone(),
        several => format!("({})", several.join(" OR ")),
    }
}

impl<'a> Site<'a> {
    /// The hot key, if all of its columns are among `keys`.
    pub fn hot_key<'k>(&self, hot: usize, keys: impl IntoIterator<Item = &'k Expr>) -> Option<Heat<'a>> {
        let columns: Vec<_> = keys.into_iter().filter_map(|key| self.scope.column(self.select, key)).collect();
        let is = |column: usize, bound: &Bound<'a>| {
            self.scope.lineage(self.relation(bound.relation), &bound.column.key).hot.contains(&(hot, column))
        };
        let keys = &self.scope.facts.hot[hot];
        let found = (0..keys.columns.len()).map(|column| columns.iter().copied().find(|bound| is(column, bound)));
        let found =
            found.collect::<Option<Vec<_>>>().filter(|all| all.iter().all(|it| it.relation == all[0].relation))?;
        Some(Heat::new(*self, found, keys))
    }
}
