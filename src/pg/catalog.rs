//! Look-ups in the system caches, which are always current and cost no query.

use std::{
    ffi::{CStr, CString, c_int},
    ptr,
};

use pgrx::pg_sys::{self, Oid};
pub use pgrx::pg_sys::{
    BOOLOID, BYTEAOID, DATEOID, INT2OID, INT4OID, INT8OID, JSONBOID, JSONOID, TEXTOID, TIMESTAMPOID, TIMESTAMPTZOID,
    UUIDOID, VARCHAROID,
};

use super::{Sql, strings::take_string};

#[derive(Clone, Copy)]
pub struct Column {
    pub number: i16,
    /// For a domain, this is its base type.
    pub base_type: Oid,
    pub is_generated: bool,
    pub is_virtual: bool,
    declared_type: Oid,
    modifier: i32,
    collation: Oid,
}

impl Column {
    /// The text as a value of this column, under its length limit and its domain's constraints.
    pub fn input(self, text: &str) -> Sql<'_> {
        Sql::Input(text, self.declared_type, self.modifier)
    }

    /// A COLLATE clause, if the column's collation takes some different texts for equal.
    pub fn collation(self) -> Option<String> {
        // SAFETY: the collation's row is read before it is released, and both names are new C strings.
        unsafe {
            if self.collation == Oid::INVALID || pg_sys::get_collation_isdeterministic(self.collation) {
                return None;
            }
            let tuple =
                pg_sys::SearchSysCache1(pg_sys::SysCacheIdentifier::COLLOID as c_int, self.collation.to_u32().into());
            let namespace =
                pg_sys::heap_tuple_get_struct::<pg_sys::FormData_pg_collation>(tuple).as_ref()?.collnamespace;
            pg_sys::ReleaseSysCache(tuple);
            let schema = take_string(pg_sys::get_namespace_name(namespace))?;
            Some(format!(
                "COLLATE {}.{}",
                quote(&schema),
                quote(&take_string(pg_sys::get_collation_name(self.collation))?)
            ))
        }
    }

    /// Whether its type is one for text, as `varchar` and `citext` are.
    pub fn is_string(self) -> bool {
        let (mut category, mut is_preferred) = (0, false);
        // SAFETY: this only reads the type's catalog row.
        unsafe { pg_sys::get_type_category_preferred(self.base_type, &mut category, &mut is_preferred) };
        category as u8 == b'S'
    }

    /// As SQL spells it, with any length or precision.
    pub fn type_name(self) -> String {
        // SAFETY: this returns a new C string, or raises an error.
        unsafe { take_string(pg_sys::format_type_with_typemod(self.declared_type, self.modifier)) }.unwrap_or_default()
    }
}

pub(super) fn column(relation: Oid, name: &str) -> Option<Column> {
    let name = CString::new(name).ok()?;
    // SAFETY: the look-up copies the name, and the column's row is read before it is released.
    unsafe {
        let tuple = pg_sys::SearchSysCacheAttName(relation, name.as_ptr());
        let pg_sys::FormData_pg_attribute { attnum, atttypid, atttypmod, attgenerated, attcollation, .. } =
            *pg_sys::heap_tuple_get_struct::<pg_sys::FormData_pg_attribute>(tuple).as_ref()?;
        pg_sys::ReleaseSysCache(tuple);
        (attnum > 0).then(|| Column {
            number: attnum,
            base_type: pg_sys::getBaseType(atttypid),
            is_generated: attgenerated != 0,
            is_virtual: attgenerated as u8 == b'v',
            declared_type: atttypid,
            modifier: atttypmod,
            collation: attcollation,
        })
    }
}

/// None if the schema has no such relation.
pub fn relation_named(schema: &CStr, name: &CStr) -> Option<Oid> {
    // SAFETY: both look-ups copy their names.
    let oid = unsafe { pg_sys::get_relname_relid(name.as_ptr(), pg_sys::get_namespace_oid(schema.as_ptr(), false)) };
    (oid != Oid::INVALID).then_some(oid)
}

/// An identifier as SQL must spell it, whatever `quote_all_identifiers` says.
pub fn quote(identifier: &str) -> String {
    let name = CString::new(identifier).unwrap_or_default();
    // SAFETY: the flag is a plain global, put back at once. The result is `name` itself or a new C string.
    unsafe {
        let quote_all = ptr::replace(&raw mut pg_sys::quote_all_identifiers, false);
        let quoted = pg_sys::quote_identifier(name.as_ptr());
        pg_sys::quote_all_identifiers = quote_all;
        CStr::from_ptr(quoted).to_string_lossy().into_owned()
    }
}

/// A type as SQL spells it, with no length limit implied.
pub fn type_name(type_oid: Oid) -> String {
    // SAFETY: this returns a new C string, or raises an error.
    unsafe { take_string(pg_sys::format_type_with_typemod(type_oid, -1)) }.unwrap_or_default()
}

/// Not an array, a row or JSON: its text form is a plain name or number.
pub fn is_scalar(type_oid: Oid) -> bool {
    // SAFETY: both only read the type's catalog row.
    !matches!(type_oid, JSONOID | JSONBOID)
        && unsafe { !pg_sys::type_is_array(type_oid) && !pg_sys::type_is_rowtype(type_oid) }
}

/// The type's own equality, which its indexes serve, spelled so that no search path can change it.
pub fn equality(type_oid: Oid) -> Option<String> {
    // SAFETY: type cache entries are never freed, and the operator's row is read before it is released.
    unsafe {
        let operator = (*pg_sys::lookup_type_cache(type_oid, pg_sys::TYPECACHE_EQ_OPR as c_int)).eq_opr;
        let tuple = pg_sys::SearchSysCache1(pg_sys::SysCacheIdentifier::OPEROID as c_int, operator.to_u32().into());
        let namespace = pg_sys::heap_tuple_get_struct::<pg_sys::FormData_pg_operator>(tuple).as_ref()?.oprnamespace;
        pg_sys::ReleaseSysCache(tuple);
        let schema = take_string(pg_sys::get_namespace_name(namespace))?;
        Some(format!("OPERATOR({}.{})", quote(&schema), take_string(pg_sys::get_opname(operator))?))
    }
}

pub(super) fn argument_type(function: Oid, position: usize) -> Oid {
    let (mut types, mut count) = (ptr::null_mut(), 0);
    // SAFETY: this returns a new array of `count` types.
    unsafe {
        pg_sys::get_func_signature(function, &mut types, &mut count);
        let type_oid = std::slice::from_raw_parts(types, count as usize)[position];
        pg_sys::pfree(types.cast());
        type_oid
    }
}

pub fn role_name(role: Oid) -> String {
    // SAFETY: this returns a new C string, or raises an error.
    unsafe { take_string(pg_sys::GetUserNameFromId(role, false)) }.unwrap_or_default()
}

/// This is also true for superusers.
pub fn has_rights_of(member: Oid, role: Oid) -> bool {
    // SAFETY: this only reads the catalog.
    unsafe { pg_sys::has_privs_of_role(member, role) }
}

/// Whether the role may execute a function that has no overloads.
pub fn may_execute(role: Oid, schema: &CStr, function: &CStr) -> bool {
    // SAFETY: the name is a list of two strings, which the look-up only reads, and the privilege function takes two
    // oids and a text.
    unsafe {
        let name = [schema, function].iter().fold(ptr::null_mut(), |list, part| {
            pg_sys::lappend(list, pg_sys::makeString(part.as_ptr().cast_mut()).cast())
        });
        let function = pg_sys::LookupFuncName(name, -1, ptr::null(), false);
        let execute = pg_sys::cstring_to_text(c"EXECUTE".as_ptr());
        let arguments = [role.to_u32().into(), function.to_u32().into(), execute.into()].map(Some);
        pgrx::direct_function_call::<bool>(pg_sys::has_function_privilege_id_id, &arguments) == Some(true)
    }
}

/// One type for all that write a value alike: `text` for `varchar` too, and `bigint` for every integer.
pub fn type_family(type_oid: Oid) -> Oid {
    match type_oid {
        VARCHAROID => TEXTOID,
        INT2OID | INT4OID => INT8OID,
        other => other,
    }
}
