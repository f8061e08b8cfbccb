//! A relation bound to a section, and read whole as its owner.

use std::{borrow::Cow, cell::OnceCell};

use credence_core::text::quoted;

use super::{
    rewrite::{require_locked_tables_unrewritten, require_unrewritten},
    section::Section,
    session::reader_of_session,
};
use crate::{
    error::{Error, Result, SqlState},
    pg::{self, Kind, Oid, Relation, Row, Sql, catalog, scope},
    store::{self, CaseId},
};

pub struct Binding {
    pub section: Section,
    pub relation: Relation,
    pub name: String,
    /// What the relation reads, if it is a view.
    pub underlying: Vec<Relation>,
    /// The users' functions that those views call, and that may read further tables.
    pub functions: Vec<Function>,
    pub key_type: Oid,
    /// SQL that compares the section's key column, up to the value that it is compared with.
    pub key_is: String,
    /// Those of the section's optional columns that are read.
    pub optional_columns: Vec<&'static str>,
    /// The section's columns for the key `$1`.
    pub(super) select: String,
    /// For evidence: a query like `select` that is limited to the claims `$2`. None if no index serves it.
    pub(super) select_some: OnceCell<Option<String>>,
}

pub struct Function {
    pub name: String,
    pub owner: Oid,
}

/// The functions through which a view may read other tables. IMMUTABLE ones are left out, since they promise to read
/// none. So are built-in ones, on which PostgreSQL records no dependency.
fn functions_called_by(view: &Relation) -> Result<Vec<Function>> {
    let sql = "SELECT DISTINCT called.oid::regprocedure::text, proowner FROM pg_rewrite \
        JOIN pg_depend ON classid = 'pg_rewrite'::regclass AND objid = pg_rewrite.oid \
        LEFT JOIN pg_operator ON refclassid = 'pg_operator'::regclass AND pg_operator.oid = refobjid \
        JOIN pg_proc AS called ON called.oid = CASE refclassid WHEN 'pg_proc'::regclass THEN refobjid ELSE oprcode END \
        WHERE ev_class = $1 AND provolatile <> 'i'";
    let read = |row: &pg::Row| Ok(Function { name: row.at(0).string(), owner: row.at(1).oid() });
    scope::at(scope::Instant::Latest, || store::as_owner(|| pg::query_all(sql, &[Sql::Oid(view.oid)], read)))
}

impl Binding {
    /// Names every way in which the relation does not fit. `admits` says which of the new columns to read.
    pub fn new(section: Section, relation: Relation, admits: impl Fn(&str) -> bool) -> Result<Self> {
        let name = relation.name();
        let misfit = || Error::bad_argument(format!("{name} cannot serve as the {} relation", section.name()));
        if relation.kind == Kind::Other || relation.is_temporary {
            return Err(
                misfit().detail("Only a table or view that is not temporary can be read by everyone at one instant.")
            );
        }
        let mut faults = Vec::new();
        let key = section.key();
        let key_type = relation.column(key).map(|column| column.base_type);
        let equality = key_type.filter(|key_type| catalog::is_scalar(*key_type)).and_then(catalog::equality);
        if equality.is_none() {
            faults.push(fault(key, key_type, "a scalar type with equality, such as text, uuid or bigint"));
        }
        let (mut expressions, mut optional_columns) = (Vec::new(), Vec::new());
        for wanted in section.columns() {
            let column = relation.column(wanted.name).filter(|_| !wanted.is_new || admits(wanted.name));
            optional_columns.extend(column.filter(|_| !wanted.is_required).map(|_| wanted.name));
            match column.map(|column| column.base_type) {
                _ if wanted.name == key && equality.is_none() => {}
                None if wanted.is_required => faults.push(fault(wanted.name, None, "")),
                None => expressions.push(format!("NULL::{}", wanted.reading.sql_type())),
                Some(found) => match wanted.reading.expression(wanted.name, found) {
                    Ok(expression) => expressions.push(expression),
                    Err(expected) => faults.push(fault(wanted.name, Some(found), expected)),
                },
            }
        }
        let (Some(key_type), Some(equality), true) = (key_type, equality, faults.is_empty()) else {
            let mut error = misfit().hint("Bind a view that renames, casts or supplies these columns.");
            error.message = format!("{}: {}", error.message, faults.join("; "));
            return Err(error);
        };
        let underlying = relation.underlying();
        // Whatever a view calls runs with the rights of the role that reads it, not those of the view's owner.
        let would_gain =
            |view: &&Relation| view.kind == Kind::View && !catalog::has_rights_of(view.owner, relation.owner);
        if let Some(view) = underlying.iter().find(would_gain) {
            let (view, author) = (view.name(), catalog::quote(&catalog::role_name(view.owner)));
            return Err(misfit()
                .detail(format!(
                    "It reads the view {view}, whose SQL would run with rights that its owner {author} lacks."
                ))
                .hint(format!("Give both views one owner: ALTER VIEW {name} OWNER TO {author}")));
        }
        let mut functions = Vec::new();
        for view in std::iter::once(&relation).chain(&underlying).filter(|view| view.kind == Kind::View) {
            if let Some(reader) = reader_of_session(view)? {
                return Err(misfit()
                    .detail(format!(
                        "{reader} reads a setting or session_user, so it may hide rows from some connections."
                    ))
                    .hint("Let the view show every row. Keep tenants apart with row-level security on cases."));
            }
            functions.extend(functions_called_by(view)?);
        }
        let key_is = format!("{key} {equality}");
        let select = format!("SELECT {} FROM {name} WHERE {key_is} $1", expressions.join(", "));
        let select_some = OnceCell::new();
        Ok(Self {
            section,
            underlying,
            functions,
            relation,
            name,
            key_type,
            key_is,
            optional_columns,
            select,
            select_some,
        })
    }

    /// The relation and everything under it.
    pub fn all_relations(&self) -> impl Iterator<Item = &Relation> {
        std::iter::once(&self.relation).chain(&self.underlying)
    }

    /// Whether the relation is known to read this table.
    pub fn reads(&self, table: Oid) -> bool {
        self.all_relations().any(|relation| relation.includes(table))
    }

    /// Converts the text to the key's type, so that an index on the key can be used, and also returns how that type
    /// spells the value. None if no row could have this id.
    pub(super) fn parameter<'a>(&self, text: &'a str) -> Result<Option<(Sql<'a>, Cow<'a, str>)>> {
        Ok(match self.key_type {
            catalog::TEXTOID | catalog::VARCHAROID => Some((Sql::Text(text), text.into())),
            other => pg::respell(text, other)?.map(|spelled| (Sql::Input(text, other, -1), spelled.into())),
        })
    }

    /// Gives `each` every row of the case, with the section's columns in their order.
    pub fn read(&self, case_id: &CaseId, each: impl FnMut(&Row) -> Result<()>) -> Result<()> {
        self.read_where(self.key_of(case_id)?, each)
    }

    pub(super) fn key_of<'a>(&self, case_id: &'a CaseId) -> Result<Sql<'a>> {
        // Two different case ids could become the same value once they are read as a uuid or a number.
        let Some((case, _)) = self.parameter(case_id)?.filter(|(_, spelled)| **spelled == **case_id) else {
            let (name, key_type) = (&self.name, catalog::type_name(self.key_type));
            let message = format!("case_id of {name} has type {key_type}, and cannot hold {}", quoted(case_id));
            return Err(Error::wrong_state(message).hint("Give case_id one type in every bound relation."));
        };
        Ok(case)
    }

    pub(super) fn read_where(&self, key: Sql, each: impl FnMut(&Row) -> Result<()>) -> Result<()> {
        self.reading(|| pg::query(&self.select, &[key], each))
    }

    pub(super) fn reading<T>(&self, query: impl FnOnce() -> Result<T>) -> Result<T> {
        self.all_relations().try_for_each(require_unrewritten)?;
        let read = self.as_its_owner(query)?;
        if self.functions.is_empty() { Ok(read) } else { require_locked_tables_unrewritten().map(|()| read) }
    }

    /// Runs as the relation's owner, so that a view gains no rights from the caller and no caller's policy hides a row.
    pub fn as_its_owner<T>(&self, body: impl FnOnce() -> T) -> T {
        pg::reworded(
            || scope::as_role(self.relation.owner, &[], body),
            |error| match error.code {
                SqlState::NOT_ALLOWED => Error::wrong_state(format!(
                    "the {} relation {} cannot be read whole",
                    self.section.name(),
                    self.name
                ))
                .detail(format!("Read as its owner: {}.", error.message))
                .hint("Give it an owner who may read all that it reads, and whom no row-level security binds."),
                _ => with_search_path_hint(error),
            },
        )
    }
}

pub(super) fn with_search_path_hint(error: Error) -> Error {
    if !error.code.is_unknown_name() {
        return error;
    }
    error.hint("Only pg_catalog is on the search path here. Qualify the names in functions of views and policies.")
}

fn fault(column: &str, found: Option<Oid>, expected: &str) -> String {
    match found {
        None => format!("column {column} is missing"),
        Some(found) => format!("column {column} has type {}, and must be {expected}", catalog::type_name(found)),
    }
}
