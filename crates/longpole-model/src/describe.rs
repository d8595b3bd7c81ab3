//! Reads what a person needs out of the text of operators: keys, join types, tables.

use crate::units::shorten;
use crate::{Operator, OperatorKind, Run, Stage};

/// Expressions whose values depend on how rows are partitioned.
const PARTITION_DEPENDENT: [&str; 11] = [
    "rand(",
    "randn(",
    "random(",
    "randstr(",
    "uniform(",
    "shuffle(",
    "monotonically_increasing_id(",
    "spark_partition_id(",
    "SPARK_PARTITION_ID(",
    "uuid(",
    "Sample ",
];

/// The name of such an expression in a plan's text.
pub fn partition_dependent(text: &str) -> Option<&'static str> {
    let found = PARTITION_DEPENDENT.into_iter().find(|expression| text.contains(expression));
    found.map(|expression| expression.trim_end_matches(['(', ' ']))
}

/// Splits at the commas that are outside all brackets.
pub fn split_arguments(text: &str) -> Vec<&str> {
    let (mut parts, mut depth, mut start) = (Vec::new(), 0_i32, 0);
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            b'(' | b'[' => depth += 1,
            b')' | b']' => depth -= 1,
            b',' if depth == 0 => {
                parts.push(text[start..at].trim());
                start = at + 1;
            }
            _ => {}
        }
    }
    parts.push(text[start..].trim());
    parts.retain(|part| !part.is_empty());
    parts
}

/// What stands between `opening`, which ends in a bracket, and the bracket that closes it.
pub fn enclosed<'a>(text: &'a str, opening: &str) -> Option<&'a str> {
    let inner = text.split_once(opening)?.1;
    let mut depth = 0;
    let end = inner.bytes().position(|byte| {
        depth += i32::from(matches!(byte, b'(' | b'[')) - i32::from(matches!(byte, b')' | b']'));
        depth < 0
    });
    Some(&inner[..end.unwrap_or(inner.len())])
}

/// `(id#12L % 4)` becomes `(id % 4)`.
pub fn without_ids(text: &str) -> String {
    let mut pieces = text.split('#');
    let mut clean = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.trim_start_matches(|c: char| c.is_ascii_digit()) {
            _ if clean.ends_with('=') => clean.push_str(piece),
            rest if rest.len() == piece.len() => clean.extend(["#", rest]),
            rest => clean.push_str(rest.strip_prefix('L').unwrap_or(rest)),
        }
    }
    clean
}

/// The columns that an expression reads, as `name#id`.
pub fn columns(expression: &str) -> impl Iterator<Item = &str> {
    let words = expression.split(|c: char| !(c.is_alphanumeric() || c == '_' || c == '#'));
    words.filter(|word| {
        word.split_once('#').is_some_and(|(name, id)| !name.is_empty() && id.starts_with(|c: char| c.is_ascii_digit()))
    })
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JoinType {
    Inner,
    Cross,
    LeftOuter,
    RightOuter,
    FullOuter,
    LeftSemi,
    LeftAnti,
    Existence,
}

impl JoinType {
    pub fn name(self) -> &'static str {
        match self {
            Self::Inner => "inner",
            Self::Cross => "cross",
            Self::LeftOuter => "left outer",
            Self::RightOuter => "right outer",
            Self::FullOuter => "full outer",
            Self::LeftSemi => "left semi",
            Self::LeftAnti => "left anti",
            Self::Existence => "existence",
        }
    }
}

/// How a shuffle places rows.
#[derive(Clone, Debug, PartialEq)]
pub enum Partitioning<'a> {
    Hash(Vec<&'a str>),
    Range(Vec<&'a str>),
    RoundRobin,
    Single,
    Unknown,
}

impl Operator {
    /// The text after the operator's name and any `(skew=true)`.
    pub fn arguments(&self) -> Vec<&str> {
        split_arguments(self.text.split_once(' ').map_or("", |(_, arguments)| arguments))
    }

    /// The items of the `index`th argument that is a `[list]`.
    pub fn list(&self, index: usize) -> Vec<&str> {
        let mut lists = self.arguments().into_iter().filter(|argument| argument.starts_with('['));
        lists.nth(index).and_then(|list| enclosed(list, "[")).map(split_arguments).unwrap_or_default()
    }

    pub fn join_type(&self) -> Option<JoinType> {
        if self.name.contains("Cartesian") {
            return Some(JoinType::Cross);
        }
        self.arguments().into_iter().find_map(|argument| match argument {
            "Inner" => Some(JoinType::Inner),
            "Cross" => Some(JoinType::Cross),
            "LeftOuter" => Some(JoinType::LeftOuter),
            "RightOuter" => Some(JoinType::RightOuter),
            "FullOuter" => Some(JoinType::FullOuter),
            "LeftSemi" => Some(JoinType::LeftSemi),
            "LeftAnti" => Some(JoinType::LeftAnti),
            _ => argument.starts_with("ExistenceJoin").then_some(JoinType::Existence),
        })
    }

    /// A join's condition beyond equal keys.
    pub fn join_condition(&self) -> Option<&str> {
        let is_condition = |argument: &&str| {
            !argument.starts_with('[') && !argument.starts_with("ExistenceJoin") && argument.contains('#')
        };
        self.arguments().into_iter().rfind(is_condition)
    }

    pub fn partitioning(&self) -> Partitioning<'_> {
        let keys = |opening: &str| {
            let keys = split_arguments(enclosed(&self.text, opening)?);
            Some(keys.into_iter().filter(|key| key.contains('#')).collect())
        };
        match (keys("hashpartitioning("), keys("rangepartitioning(")) {
            (Some(keys), _) => Partitioning::Hash(keys),
            (_, Some(keys)) => Partitioning::Range(keys),
            _ if self.text.to_ascii_lowercase().contains("roundrobin") => Partitioning::RoundRobin,
            _ if self.text.to_ascii_lowercase().contains("singlepartition") => Partitioning::Single,
            _ => Partitioning::Unknown,
        }
    }

    /// A shuffle's partition count, unless Spark cut it from the text.
    pub fn partition_count(&self) -> Option<u32> {
        split_arguments(enclosed(&self.text, "artitioning(")?).last()?.parse().ok()
    }

    /// The user asked for this shuffle, with `repartition` or `DISTRIBUTE BY`.
    pub fn is_user_shuffle(&self) -> bool {
        self.kind == OperatorKind::Shuffle && self.text.contains("REPARTITION")
    }

    /// The first path that a scan reads.
    pub fn path(&self) -> Option<&str> {
        self.paths().next()
    }

    /// As many as Spark lists.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        let location = self.meta("Location").or_else(|| Some(self.text.split_once("Location: ")?.1));
        let listed = location.and_then(|location| location.split_once('[')?.1.split(']').next());
        listed.unwrap_or_default().split(',').map(str::trim).filter(|path| !path.is_empty())
    }

    /// `delta` or `hudi`, whose folders also hold dead files and must not be read as plain Parquet.
    pub fn table_format(&self) -> Option<&'static str> {
        let index = self.meta("Location")?.split(['(', '[']).next()?;
        [("Delta", "delta"), ("Tahoe", "delta"), ("Hoodie", "hudi")]
            .into_iter()
            .find(|(mark, _)| index.contains(mark))
            .map(|(_, format)| format)
    }

    /// The catalog or JDBC table that a scan reads.
    pub fn catalog_table(&self) -> Option<&str> {
        if self.kind != OperatorKind::Scan {
            return None;
        }
        let is_name = |name: &&str| name.chars().all(|c| c.is_alphanumeric() || "._`".contains(c));
        let last_word = self.name.rsplit_once(' ').map(|(_, word)| word);
        let from_name = last_word.filter(|word| word.contains('.')).filter(is_name);
        let table = from_name.or_else(|| enclosed(&self.name, "JDBCRelation("))?;
        Some(table.strip_prefix("spark_catalog.").unwrap_or(table))
    }

    /// What to call a scan's table: its name, or its folder's.
    pub fn table(&self) -> Option<&str> {
        self.catalog_table()
            .or_else(|| self.path()?.rsplit('/').find(|part| !part.is_empty() && !part.contains(['=', '*'])))
    }

    /// The name, with the keys or table that tell it from others of its kind.
    pub fn label(&self) -> String {
        let keys = match self.kind {
            OperatorKind::Scan => {
                return self.table().map_or_else(|| self.name.to_string(), |table| format!("Scan {table}"));
            }
            OperatorKind::ShuffleJoin | OperatorKind::BroadcastJoin => self.list(0),
            OperatorKind::Aggregate => enclosed(&self.text, "keys=[")
                .or(enclosed(&self.text, "key=["))
                .map(split_arguments)
                .unwrap_or_default(),
            OperatorKind::Window => self.window_keys(),
            _ => Vec::new(),
        };
        let (unnamed, mut keys): (Vec<_>, Vec<_>) =
            keys.into_iter().partition(|key| key.starts_with("_groupingexpression"));
        keys.extend(unnamed.first().map(|_| if unnamed.len() == 1 { "an expression" } else { "expressions" }));
        let name = self.name.trim_start_matches("Execute ");
        if keys.is_empty() {
            name.to_owned()
        } else {
            format!("{name} on {}", shorten(&without_ids(&keys.join(", ")), 60))
        }
    }

    /// A window's `PARTITION BY`. Spark leaves out empty lists, so only the missing sort directions tell it from `ORDER BY`.
    pub fn window_keys(&self) -> Vec<&str> {
        let keys = self.list(1);
        if keys.iter().any(|key| key.contains(" NULLS ")) { Vec::new() } else { keys }
    }
}

impl Run {
    /// The operator that says most about what a stage does.
    pub fn main_operator<'a>(&'a self, stage: &'a Stage) -> Option<&'a Operator> {
        use OperatorKind::*;
        const BY_INTEREST: [OperatorKind; 12] = [
            NestedLoopJoin,
            ShuffleJoin,
            Python,
            GroupedFunction,
            Window,
            Scan,
            Aggregate,
            Write,
            BroadcastJoin,
            Generate,
            Sort,
            CacheScan,
        ];
        let ranked = self
            .operators_of(stage)
            .filter_map(|(_, it)| Some((BY_INTEREST.iter().position(|&kind| kind == it.kind)?, it)));
        ranked.min_by_key(|&(rank, operator)| (rank, std::cmp::Reverse(operator.rows()))).map(|(_, operator)| operator)
    }

    pub fn stage_label(&self, stage: &Stage) -> String {
        let site = || stage.call_site.as_ref().unwrap_or(&stage.name).to_string();
        self.main_operator(stage).map_or_else(site, Operator::label)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn operator(kind: OperatorKind, name: &str, text: &str) -> Operator {
        let (metadata, metrics, partition_bytes) = Default::default();
        Operator {
            kind,
            name: name.into(),
            text: text.into(),
            metadata,
            metrics,
            partition_bytes,
            parent: None,
            end: 1,
        }
    }

    #[test]
    fn a_join_gives_its_keys_type_and_condition() {
        let text = "SortMergeJoin(skew=true) [coalesce(a#1, 0), 城市#2], [c#3L, d#4], LeftOuter, (x#5 < y#6)";
        let join = operator(OperatorKind::ShuffleJoin, "SortMergeJoin", text);
        assert_eq!(join.label(), "SortMergeJoin on coalesce(a, 0), 城市");
        assert_eq!(join.list(1), ["c#3L", "d#4"]);
        assert_eq!((join.join_type(), join.join_condition()), (Some(JoinType::LeftOuter), Some("(x#5 < y#6)")));
    }

    #[test]
    fn a_cut_key_list_hides_the_partition_count() {
        let whole =
            operator(OperatorKind::Shuffle, "Exchange", "Exchange hashpartitioning(a#1, 200), ENSURE_REQUIREMENTS");
        let cut = operator(OperatorKind::Shuffle, "Exchange", "Exchange hashpartitioning(a#1, ... 3 more fields)");
        assert_eq!((whole.partition_count(), cut.partition_count()), (Some(200), None));
        assert_eq!(cut.partitioning(), Partitioning::Hash(vec!["a#1"]));
    }

    #[test]
    fn a_window_with_only_an_order_has_no_keys() {
        let window = |text| operator(OperatorKind::Window, "Window", text).label();
        assert_eq!(window("Window [rank(a#1) AS r#2], [a#1 ASC NULLS FIRST]"), "Window");
        assert_eq!(window("Window [rank(a#1) AS r#2], [k#3], [a#1 ASC NULLS FIRST]"), "Window on k");
    }
}
