//! The user's functions that capture and compare host state. They run with the caller's rights.

use std::ffi::CString;

use credence_core::{Json, text::quoted};

use crate::{
    error::{Error, Result},
    pg::{self, Oid, Sql, scope},
    store,
};

#[derive(Clone, Copy)]
pub enum Purpose {
    Capture,
    Compare,
}

impl Purpose {
    pub fn name(self) -> &'static str {
        match self {
            Self::Capture => "capture",
            Self::Compare => "compare",
        }
    }
}

pub struct HostFunction {
    schema: String,
    name: String,
}

impl HostFunction {
    /// Refuses a function that does not have the purpose's signature.
    pub fn checked(function: Oid, purpose: Purpose) -> Result<Self> {
        let sql = "SELECT schema_name, function_name FROM credence.checked_host_function($1, $2)";
        let read = |row: &pg::Row| Ok(Self { schema: row.at(0).string(), name: row.at(1).string() });
        let found = store::as_owner(|| pg::query_one(sql, &[Sql::Oid(function), Sql::Text(purpose.name())], read))?;
        Ok(found.expect("the check returns a row or raises an error"))
    }

    /// The function that `credence_set_host` named. One that is gone is an error, never "no host state".
    pub fn configured(purpose: Purpose) -> Result<Option<Self>> {
        if store::was_never_written(c"host") {
            return Ok(None);
        }
        let named = "SELECT schema_name, function_name, schema_name || '.' || function_name || arguments \
            FROM credence.host WHERE purpose = $1";
        let fits = "SELECT 1 FROM pg_proc \
            WHERE oid = to_regprocedure($1) AND prorettype = 'jsonb'::regtype AND NOT proretset";
        store::as_owner(|| {
            pg::query_one(named, &[Sql::Text(purpose.name())], |row| {
                let function = Self { schema: row.at(0).string(), name: row.at(1).string() };
                if pg::has_rows(fits, &[Sql::Value(row.at(2))])? {
                    return Ok(function);
                }
                Err(Error::wrong_state(format!("the host {} function {function} is gone", purpose.name()))
                    .hint("Create it again, or call credence_set_host with another, or with NULL."))
            })
        })
    }

    /// The search path is the function's own schema, so that the caller's cannot change a hash.
    fn call(&self, placeholders: &str, arguments: &[Sql]) -> Result<Option<Json>> {
        let path = CString::new(format!("pg_catalog, {}, pg_temp", self.schema)).unwrap_or_default();
        let sql = format!("SELECT {self}({placeholders})");
        let settings = [scope::PLAIN_FORMATS, &[(c"search_path", path.as_c_str())]].concat();
        let read =
            |row: &pg::Row| row.get(0).map(|result| result.limited_json("the result of a host function")).transpose();
        Ok(scope::with_settings(&settings, || pg::query_one(&sql, arguments, read))?.flatten())
    }
}

impl std::fmt::Display for HostFunction {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}.{}", self.schema, self.name)
    }
}

/// None if no capture function is set.
pub(super) fn capture(case_id: &str) -> Result<Option<Json>> {
    let Some(function) = HostFunction::configured(Purpose::Capture)? else { return Ok(None) };
    function.call("$1", &[Sql::Text(case_id)])?.map(Some).ok_or_else(|| {
        Error::bad_argument(format!("the host capture function {function} returned NULL for case {}", quoted(case_id)))
            .hint("Return a JSON value for every case, such as '{}'.")
    })
}

/// A comparator for the diff: the given function, else the configured one, else none.
pub fn comparator(given: Option<HostFunction>) -> impl Fn(&Json, &Json) -> Option<Json> {
    let compare = move |from: &Json, to: &Json| {
        let configured = if given.is_none() { HostFunction::configured(Purpose::Compare)? } else { None };
        let Some(function) = given.as_ref().or(configured.as_ref()) else { return Ok(None) };
        Ok(Some(function.call("$1, $2", &[Sql::json(from), Sql::json(to)])?.unwrap_or_else(Json::null)))
    };
    move |from, to| compare(from, to).unwrap_or_else(|error| pg::raise(error))
}
