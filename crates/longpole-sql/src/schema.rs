//! The columns of tables, from `CREATE TABLE` statements or from a plan's scans.

use crate::TableName;
use crate::syntax::{self, Parser, Script, StatementKind, SyntaxError};

#[derive(Clone, Debug, Default)]
pub struct Schema {
    tables: Vec<Table>,
    /// Those that the script itself makes, which may be in another database than one of the same short name.
    own: Vec<Table>,
}

#[derive(Clone, Debug, PartialEq)]
struct Table {
    name: TableName,
    columns: Vec<Column>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Column {
    /// In lower case, as is the type.
    pub name: String,
    pub data_type: String,
}

/// The types whose equality is plain enough to reason about.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Type {
    Integer,
    Decimal(u32, u32),
    Float,
    /// Neither padded nor collated.
    String,
    Date,
    Boolean,
}

impl Column {
    pub fn plain_type(&self) -> Option<Type> {
        let words: Vec<_> = self.data_type.split(['(', ',', ')', ' ']).filter(|word| !word.is_empty()).collect();
        Some(match words[..] {
            ["tinyint" | "byte" | "smallint" | "short" | "int" | "integer" | "bigint" | "long"] => Type::Integer,
            ["decimal" | "dec" | "numeric", ref sizes @ ..] => {
                let size = |at: usize, default| sizes.get(at).map_or(Some(default), |size| size.parse().ok());
                Type::Decimal(size(0, 10)?, size(1, 0)?)
            }
            ["float" | "real" | "double"] => Type::Float,
            ["string"] | ["varchar", _] => Type::String,
            ["date"] => Type::Date,
            ["boolean"] => Type::Boolean,
            _ => return None,
        })
    }
}

impl Schema {
    /// Adds the tables that `text` creates. Its other statements are passed over.
    pub fn read(&mut self, text: &str) -> Result<(), SyntaxError> {
        let script = syntax::parse(text)?;
        let mut declared = 0;
        for table in tables(&script) {
            let table = table?;
            declared += table.columns.len();
            self.tables.push(table);
        }
        match declared {
            0 => Err(SyntaxError::at(text, 0, "there is no CREATE TABLE with a list of columns")),
            _ => Ok(()),
        }
    }

    /// Adds what a scan read of a table, as `struct<name:type,…>`, unless the table is declared.
    pub fn learn(&mut self, name: &TableName, read: &str) {
        let Ok(mut parser) = Parser::new(read) else { return };
        let mut columns = Vec::new();
        while (parser.eat("struct <") || parser.eat(",")) && parser.is_any(1, ":") {
            let Ok(column) = parser.name() else { break };
            parser.eat(":");
            // A plan calls a padded CHAR column a string, so that word says too little.
            let data_type = parser.data_type().ok().filter(|read| read != "string").unwrap_or_default();
            columns.push(Column { name: column.key, data_type });
        }
        match self.tables.iter_mut().find(|table| table.name.matches(name)) {
            Some(table) if table.name == *name => {
                columns.retain(|column| table.columns.iter().all(|known| known.name != column.name));
                table.columns.extend(columns);
            }
            Some(table) if table.name.0.len() < name.0.len() => {}
            _ => self.tables.push(Table { name: name.clone(), columns }),
        }
    }

    /// This schema with the tables that a script makes or alters.
    pub(crate) fn with(&self, script: &Script<'_>) -> Self {
        let switches_database = script
            .statements
            .iter()
            .skip_while(|it| it.kind != StatementKind::Table)
            .any(|it| it.kind == StatementKind::Use);
        let mut own: Vec<_> = tables(script).flatten().collect();
        own.iter_mut()
            .filter(|table| switches_database && table.name.0.len() == 1)
            .for_each(|table| table.columns.clear());
        Self { tables: self.tables.clone(), own }
    }

    /// Empty unless every table that the name may mean has the same columns.
    pub(crate) fn columns(&self, name: &TableName) -> &[Column] {
        let given = self.tables.iter().find(|table| table.name.matches(name));
        let columns =
            given.or(self.own.iter().find(|table| table.name == *name)).map_or(&[][..], |table| &table.columns);
        let mut candidates = self.tables.iter().chain(&self.own).filter(|table| table.name.matches(name));
        if candidates.all(|other| other.columns == columns) { columns } else { &[] }
    }
}

fn tables<'a>(script: &'a Script<'_>) -> impl Iterator<Item = Result<Table, SyntaxError>> + 'a {
    let defines = |statement: &&syntax::Statement| match statement.kind {
        StatementKind::Table => true,
        StatementKind::TemporaryView => statement.query.is_none(),
        _ => false,
    };
    script.statements.iter().filter(defines).map(|statement| {
        let after = statement.target.last().map_or(statement.span.end, |name| name.span.end);
        let rest = &script.text[after..statement.span.end];
        let columns = if statement.query.is_some() || statement.unread.is_some() {
            Ok(Vec::new())
        } else {
            declared_columns(rest)
        };
        let columns = columns.map_err(|(at, problem)| SyntaxError::at(script.text, after + at, problem))?;
        Ok(Table { name: TableName::of(&statement.target), columns })
    })
}

/// The columns in what follows a table's name. An error has its offset.
fn declared_columns(text: &str) -> Result<Vec<Column>, (usize, &'static str)> {
    let mut parser = Parser::new(text).map_err(|_| (0, "the columns cannot be read"))?;
    let (mut columns, mut collated) = (Vec::new(), false);
    let mut list = parser.sees("(");
    while parser.kind(0).is_some() {
        if list && parser.eat("(") {
            while !parser.eat(")") {
                let at = parser.here().start;
                let constraint = parser.is_any(0, "constraint check unique") || parser.is_any(1, "key");
                if !constraint && parser.sees_name(1) {
                    let read = parser.name().and_then(|name| Ok((name.key, parser.data_type()?)));
                    let (name, data_type) = read.map_err(|_| (at, "a column's name and type were expected"))?;
                    columns.push(Column { name, data_type });
                } else if !constraint && !parser.sees_name(0) {
                    return Err((at, "a column's name and type were expected"));
                }
                while !parser.sees(")") && !parser.eat(",") {
                    parser.skip();
                }
            }
            list = false;
        } else if parser.eat("partitioned by") {
            list = parser.sees("(");
        } else if parser.sees("create table") {
            return Err((parser.here().start, "a semicolon is missing before this statement"));
        } else {
            collated |= parser.sees("collation");
            parser.skip();
        }
    }
    for column in columns.iter_mut().filter(|column| collated && column.plain_type() == Some(Type::String)) {
        column.data_type.clear();
    }
    Ok(columns)
}
