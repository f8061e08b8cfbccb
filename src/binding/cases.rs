//! The `cases` relation, which says what cases there are and who may see each.

use std::{
    collections::{BTreeSet, HashSet},
    rc::Rc,
};

use credence_core::text::quoted;

use super::{Binding, relation::with_search_path_hint, require_unrewritten};
use crate::{
    error::{Error, Result, SqlState},
    pg::{self, Kind, Sql, catalog, scope},
    store::{self, CaseId},
};

/// Up to this many cases, asking for each costs less than one query about all.
pub const FEW: usize = 500;

/// Which cases the caller reaches.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sight {
    Every,
    /// The cases whose rows the caller can select.
    Own,
}

pub struct Case {
    pub id: CaseId,
    pub autonomous: Option<bool>,
}

#[derive(Clone)]
pub struct Cases(pub(super) Rc<Binding>);

impl Cases {
    pub fn new(binding: Rc<Binding>) -> Self {
        Self(binding)
    }

    pub fn has_row_security(&self) -> bool {
        self.0.all_relations().any(|relation| relation.has_row_security)
    }

    /// Returns None if the case does not exist, and also if the caller cannot see it.
    pub fn find(&self, case_id: &str, sight: Sight) -> Result<Option<Case>> {
        scope::with_settings(scope::PLAIN_FORMATS, || {
            let seen = sight == Sight::Own;
            if seen && !self.caller_sees(Some(case_id))? {
                return Ok(None);
            }
            match self.read(case_id)? {
                None if seen => Err(self.hidden_from_owner(case_id)),
                case => Ok(case),
            }
        })
    }

    /// The case whose history is stored under exactly this text. A type such as `citext` also finds a case that is
    /// spelled otherwise, and that is another case.
    pub fn find_stored(&self, stored_id: &str, sight: Sight) -> Result<Option<Case>> {
        Ok(self.find(stored_id, sight)?.filter(|case| *case.id == *stored_id))
    }

    /// The id of the case that this text names, or else the id that a new case would get from it.
    pub fn spelling(&self, text: &str) -> Result<Option<CaseId>> {
        if let Some(case) = self.find(text, Sight::Every)? {
            return Ok(Some(case.id));
        }
        scope::with_settings(scope::PLAIN_FORMATS, || match self.0.parameter(text)? {
            Some((_, spelled)) => Ok(Some(CaseId::exact(&spelled))),
            None => Ok(None),
        })
    }

    /// Whether the text is a way to write this id, even if the case has been deleted.
    pub fn is_spelling_of(&self, text: &str, case_id: &CaseId) -> Result<bool> {
        // The branch that yields no row gives the comparison the column's collation.
        let Binding { name, key_is, .. } = &*self.0;
        let sql = format!(
            "SELECT 1 FROM (SELECT case_id FROM {name} WHERE false UNION ALL SELECT $1) AS given WHERE {key_is} $2"
        );
        scope::with_settings(scope::PLAIN_FORMATS, || match self.0.parameter(text)?.zip(self.0.parameter(case_id)?) {
            Some(((given, _), (stored, _))) => self.0.as_its_owner(|| pg::has_rows(&sql, &[given, stored])),
            None => Ok(false),
        })
    }

    /// The caller must have pinned the settings that change how an id is printed.
    fn read(&self, case_id: &str) -> Result<Option<Case>> {
        let mut found = None;
        let Some((parameter, _)) = self.0.parameter(case_id)? else { return Ok(None) };
        self.0.read_where(parameter, |row| {
            let case = Case { id: CaseId::found(row, 0), autonomous: row.get(1).map(|flag| flag.bool()) };
            found.replace(case).map_or(Ok(()), |_| Err(self.repeated(case_id)))
        })?;
        Ok(found)
    }

    /// Without an id, this makes the same checks and finds nothing. So an error does not reveal which cases exist.
    pub fn caller_sees(&self, case_id: Option<&str>) -> Result<bool> {
        let Binding { name, key_is, key_type, .. } = &*self.0;
        let case = case_id.map(|case_id| self.0.parameter(case_id)).transpose()?.flatten().map(|found| found.0);
        let sql = format!("SELECT 1 FROM {name} WHERE {key_is} $1 LIMIT 1");
        self.as_caller(|| pg::has_rows(&sql, &[case.unwrap_or(Sql::Null(*key_type))]))
    }

    /// Every case that the caller sees. A case that cannot be read comes with the reason.
    pub fn all(&self, sight: Sight) -> Result<Vec<(CaseId, Result<()>)>> {
        self.0.all_relations().try_for_each(require_unrewritten)?;
        let name = &self.0.name;
        let ids = |sql: String| pg::query_all(&sql, &[], |row| Ok(CaseId::found(row, 0)));
        let every = format!("SELECT case_id::text FROM {name} WHERE case_id IS NOT NULL");
        scope::with_settings(scope::PLAIN_FORMATS, || {
            let mut seen = match sight {
                Sight::Own => self.as_caller(|| ids(every))?,
                Sight::Every => self.0.as_its_owner(|| ids(every))?,
            };
            let is_unique = self.has_unique_index()?;
            if !is_unique {
                seen = Vec::from_iter(BTreeSet::from_iter(seen));
            }
            if is_unique || sight == Sight::Every {
                return Ok(seen.into_iter().map(|id| (id, Ok(()))).collect());
            }
            let unique = format!("SELECT min(case_id::text) FROM {name} GROUP BY case_id HAVING count(case_id) = 1");
            let unique = (seen.len() > FEW).then(|| self.0.as_its_owner(|| ids(unique)));
            let unique: HashSet<CaseId> = unique.transpose()?.into_iter().flatten().collect();
            let check = |id: &CaseId| if unique.contains(id) { Ok(()) } else { self.find(id, Sight::Own).map(drop) };
            Ok(seen.into_iter().map(|id| (check(&id), id)).map(|(outcome, id)| (id, outcome)).collect())
        })
    }

    /// Those of the stored ids that the caller sees. None if the relation may repeat an id, since each must then be
    /// checked separately.
    pub fn among(&self, ids: &[&str]) -> Result<Option<HashSet<String>>> {
        if !self.has_unique_index()? {
            return Ok(None);
        }
        require_unrewritten(&self.0.relation)?;
        let (Binding { name, key_is, .. }, key_type) = (&*self.0, catalog::type_name(self.0.key_type));
        let sql = format!("SELECT case_id::text FROM {name} WHERE {key_is} ANY ($1::{key_type}[])");
        scope::with_settings(scope::PLAIN_FORMATS, || {
            let possible = ids.iter().filter_map(|id| self.0.parameter(id).map(|it| it.map(|_| *id)).transpose());
            let possible = possible.collect::<Result<Vec<_>>>()?;
            let seen =
                self.as_caller(|| pg::query_all(&sql, &[Sql::Texts(&possible)], |row| Ok(row.at(0).string())))?;
            Ok(Some(HashSet::from_iter(seen)))
        })
    }

    /// How many cases the caller sees, if they are few.
    pub fn count_if_few(&self) -> Result<Option<i64>> {
        let sql = format!("SELECT count(*) FROM (SELECT case_id FROM {} LIMIT {FEW}) AS first", self.0.name);
        let count = self.as_caller(|| pg::query_one(&sql, &[], |row| Ok(row.at(0).bigint())))?;
        Ok(count.filter(|count| *count < FEW as i64))
    }

    /// Whether the relation is a table that cannot have an id twice, and shows all its rows to its owner.
    fn has_unique_index(&self) -> Result<bool> {
        let sql = "SELECT 1 FROM pg_class JOIN pg_index ON indrelid = pg_class.oid \
            JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[0] AND attcollation = indcollation[0] \
            WHERE pg_class.oid = $1 AND (relkind = 'p' OR NOT relhassubclass) AND NOT relforcerowsecurity \
                AND attname = 'case_id' AND indisunique AND indisvalid AND indimmediate AND indnkeyatts = 1 \
                AND indpred IS NULL";
        store::as_owner(|| pg::has_rows(sql, &[Sql::Oid(self.0.relation.oid)]))
    }

    fn as_caller<T>(&self, body: impl FnOnce() -> Result<T>) -> Result<T> {
        self.require_policies_apply()?;
        let remedy = || {
            let cases = &self.0.name;
            format!("A role reaches the cases that it can select from {cases}: grant it SELECT, and schema USAGE.")
        };
        let explain = |error: Error| match error.code {
            SqlState::NOT_ALLOWED => error.hint(remedy()),
            _ => with_search_path_hint(error),
        };
        pg::reworded(|| scope::as_caller(body), explain)
    }

    /// A plain view applies row-level security as its owner, and so would show every tenant's cases to each.
    pub fn require_policies_apply(&self) -> Result<()> {
        let plain_views = self.0.all_relations().filter(|view| view.kind == Kind::View && !view.is_security_invoker);
        for view in plain_views {
            if let Some(table) = view.underlying().iter().find(|table| table.has_row_security) {
                let (view, table) = (view.name(), table.name());
                return Err(Error::wrong_state(format!(
                    "the cases view {view} bypasses the row-level security of {table}"
                ))
                .hint(format!("ALTER VIEW {view} SET (security_invoker = true)")));
            }
        }
        Ok(())
    }

    pub fn repeated(&self, case_id: &str) -> Error {
        Error::wrong_state(format!("case id {} is not unique in {}", quoted(case_id), self.0.name))
            .hint("A case id must name one case across all tenants. Put the tenant in the id.")
    }

    fn hidden_from_owner(&self, case_id: &str) -> Error {
        Error::wrong_state(format!(
            "{} shows case {} to the caller, but not to its owner",
            self.0.name,
            quoted(case_id)
        ))
        .hint("Keep tenants apart with row-level security, not with a filter on current_user in the view.")
    }
}
