//! Datums coming in, as [`Value`], and going out, as [`Sql`].

use std::{borrow::Cow, cell::RefCell, marker::PhantomData, ptr};

use credence_core::{
    Json,
    canonical::{MAX_VALUE_BYTES, check_limits},
};
use pgrx::{
    pg_sys::{self, Datum, Oid},
    varlena,
};

use super::{
    attempt,
    jsonb::{self, Canonicalizer},
    strings::{c_string, take_string},
};
use crate::error::{Error, Result, SqlState};

/// The most that one datum can hold.
const MAX_DATUM_BYTES: usize = (1 << 30) - 8;

thread_local! {
    static CANONICALIZER: RefCell<Canonicalizer> = RefCell::default();
}

/// A datum that is not NULL, with its type. Reading it as another type is a bug, and panics.
#[derive(Clone, Copy)]
pub struct Value<'a> {
    datum: Datum,
    type_oid: Oid,
    memory: PhantomData<&'a ()>,
}

impl<'a> Value<'a> {
    /// # Safety
    /// `datum` must be of the type `type_oid`, and stay valid for `'a`.
    #[inline]
    pub(super) unsafe fn new(datum: Datum, type_oid: Oid) -> Self {
        Self { datum, type_oid, memory: PhantomData }
    }

    pub fn is_jsonb(self) -> bool {
        self.type_oid == pg_sys::JSONBOID
    }

    #[inline]
    pub fn is_text(self) -> bool {
        matches!(self.type_oid, pg_sys::TEXTOID | pg_sys::VARCHAROID)
    }

    fn expect(self, type_oid: Oid) -> usize {
        assert_eq!(self.type_oid, type_oid, "a datum has another type than expected");
        self.datum.value()
    }

    pub fn bool(self) -> bool {
        self.expect(pg_sys::BOOLOID) as u8 != 0
    }

    pub fn bigint(self) -> i64 {
        self.expect(pg_sys::INT8OID) as i64
    }

    /// Microseconds since 2000-01-01 UTC.
    pub fn timestamp(self) -> i64 {
        self.expect(pg_sys::TIMESTAMPTZOID) as i64
    }

    /// Whether this `xid` is the current transaction, or one of its subtransactions that has not been rolled back.
    pub fn is_own_transaction(self) -> bool {
        // SAFETY: any transaction id may be asked about.
        unsafe { pg_sys::TransactionIdIsCurrentTransactionId((self.expect(pg_sys::XIDOID) as u32).into()) }
    }

    pub fn oid(self) -> Oid {
        assert!(matches!(self.type_oid, pg_sys::OIDOID | pg_sys::REGCLASSOID | pg_sys::REGPROCOID), "expected an oid");
        Oid::from(self.datum.value() as u32)
    }

    #[inline]
    pub fn bytes(self) -> Cow<'a, [u8]> {
        use pg_sys::{BPCHAROID, BYTEAOID, JSONBOID, JSONOID, TEXTOID, VARCHAROID};
        assert!(
            matches!(self.type_oid, TEXTOID | JSONBOID | BYTEAOID | VARCHAROID | BPCHAROID | JSONOID),
            "expected bytes"
        );
        let stored = self.datum.cast_mut_ptr::<pg_sys::varlena>();
        // SAFETY: these types are varlenas. An inline one lives for 'a; any other is expanded into a copy, freed here.
        unsafe {
            if !varlena::varatt_is_1b_e(stored) && (varlena::varatt_is_1b(stored) || varlena::varatt_is_4b_u(stored)) {
                return Cow::Borrowed(varlena::varlena_to_byte_slice(stored));
            }
            let expanded = pg_sys::pg_detoast_datum_packed(stored);
            let bytes = varlena::varlena_to_byte_slice(expanded).to_vec();
            pg_sys::pfree(expanded.cast());
            Cow::Owned(bytes)
        }
    }

    /// The text form, whatever the type.
    #[inline]
    pub fn text(self) -> Cow<'a, str> {
        if !self.is_text() {
            return Cow::Owned(self.printed());
        }
        // SAFETY: the extension installs only in UTF-8 databases, where PostgreSQL validates all text on its way in.
        unsafe {
            match self.bytes() {
                Cow::Borrowed(bytes) => Cow::Borrowed(str::from_utf8_unchecked(bytes)),
                Cow::Owned(bytes) => Cow::Owned(String::from_utf8_unchecked(bytes)),
            }
        }
    }

    pub fn string(self) -> String {
        self.text().into_owned()
    }

    /// As `::text` gives it, which for `inet`, `boolean` and `character` is not what the output function gives.
    /// A user's own cast is not run.
    fn printed(self) -> String {
        use pg_sys::{CoercionContext::COERCION_EXPLICIT, CoercionPathType::COERCION_PATH_FUNC, TEXTOID};
        let (mut function, mut is_varlena) = (Oid::INVALID, false);
        // SAFETY: a built-in cast to text takes one datum of its type. So does a type's output function, which returns
        // a C string that is ours to free.
        unsafe {
            if pg_sys::find_coercion_pathway(TEXTOID, self.type_oid, COERCION_EXPLICIT, &mut function)
                == COERCION_PATH_FUNC
                && function.to_u32() < pg_sys::FirstNormalObjectId
            {
                return Self::new(pg_sys::OidFunctionCall1Coll(function, Oid::INVALID, self.datum), TEXTOID).string();
            }
            pg_sys::getTypeOutputInfo(self.type_oid, &mut function, &mut is_varlena);
            take_string(pg_sys::OidOutputFunctionCall(function, self.datum)).unwrap_or_default()
        }
    }

    /// Appends the canonical form of a jsonb, but stops soon after `out` has more than `most` bytes.
    #[inline]
    pub fn write_canonical(self, out: &mut Vec<u8>, most: usize) {
        self.expect(pg_sys::JSONBOID);
        // The reader is taken out while it works, so that a cancellation does not leave a half-used stack in it.
        let (bytes, mut canonicalizer) = (self.bytes(), CANONICALIZER.take());
        canonicalizer.write(&bytes, out, most);
        if bytes.len() < 1 << 16 {
            CANONICALIZER.set(canonicalizer);
        }
    }

    pub fn canonical(self) -> Vec<u8> {
        let mut out = Vec::new();
        self.write_canonical(&mut out, usize::MAX);
        out
    }

    pub fn json(self) -> Result<Json> {
        Ok(Json::from_canonical(&self.canonical())?)
    }

    /// A jsonb or json that is within the limits of a value, and that can be returned as jsonb. `name` is for errors.
    pub fn limited_json(self, name: &str) -> Result<Json> {
        let mut canonical = Vec::new();
        if self.is_jsonb() {
            self.write_canonical(&mut canonical, MAX_VALUE_BYTES);
        } else {
            canonical = credence_core::canonical::canonicalize(&self.text())?;
        }
        check_limits(&canonical, || name.into())?;
        if !self.is_jsonb() {
            attempt(|| jsonb::encode(&canonical))
                .map_err(|cause| Error::bad_argument(format!("{name} cannot be stored as jsonb: {cause}")))?;
        }
        Ok(Json::from_canonical(&canonical)?)
    }
}

/// How a type writes the value that this text stands for, such as `7` for ` 007`. None if it is no such value.
pub fn respell(text: &str, type_oid: Oid) -> Result<Option<String>> {
    let respelled = attempt(|| {
        let datum = Sql::Input(text, type_oid, -1).datum()?;
        // SAFETY: a type's input function returns a datum of that type, which is read here and not kept.
        Ok(datum.map(|datum| unsafe { Value::new(datum, type_oid) }.string()))
    });
    respelled.or_else(|error| if error.code.is_bad_data() { Ok(None) } else { Err(error) })
}

/// A parameter, a result or a column of a result.
#[derive(Clone, Copy)]
pub enum Sql<'a> {
    Null(Oid),
    Bool(bool),
    Integer(i32),
    Bigint(i64),
    Timestamp(i64),
    Oid(Oid),
    Text(&'a str),
    /// Well-formed JSON text, as jsonb.
    Jsonb(&'a [u8]),
    Bytes(&'a [u8]),
    /// A bytea, compressed now by the given method if that saves space. PostgreSQL leaves rows under 2 kB alone.
    Compressed(&'a [u8], std::ffi::c_char),
    Texts(&'a [&'a str]),
    Strings(&'a [String]),
    Oids(&'a [Oid]),
    Value(Value<'a>),
    /// Text for a type's input function, with the type and its modifier. A domain's constraints are checked.
    Input(&'a str, Oid, i32),
}

unsafe extern "C-unwind" {
    fn toast_compress_datum(value: Datum, method: std::ffi::c_char) -> Datum;
}

impl<'a> Sql<'a> {
    pub fn text_or_null(text: Option<&'a str>) -> Self {
        text.map_or(Self::Null(pg_sys::TEXTOID), Self::Text)
    }

    pub fn bool_or_null(flag: Option<bool>) -> Self {
        flag.map_or(Self::Null(pg_sys::BOOLOID), Self::Bool)
    }

    pub fn bigint_or_null(number: Option<i64>) -> Self {
        number.map_or(Self::Null(pg_sys::INT8OID), Self::Bigint)
    }

    pub fn timestamp_or_null(micros: Option<i64>) -> Self {
        micros.map_or(Self::Null(pg_sys::TIMESTAMPTZOID), Self::Timestamp)
    }

    /// A timestamptz, from a time as the journal spells it.
    pub fn utc_or_null(time: Option<&'a str>) -> Self {
        time.map_or(Self::Null(pg_sys::TIMESTAMPTZOID), |time| Self::Input(time, pg_sys::TIMESTAMPTZOID, -1))
    }

    pub fn json(json: &'a Json) -> Self {
        Self::Jsonb(json.as_bytes())
    }

    pub fn json_or_null(json: Option<&'a Json>) -> Self {
        json.map_or(Self::Null(pg_sys::JSONBOID), Self::json)
    }

    pub(super) fn type_oid(&self) -> Oid {
        match self {
            Self::Null(type_oid) | Self::Value(Value { type_oid, .. }) | Self::Input(_, type_oid, _) => *type_oid,
            Self::Integer(_) => pg_sys::INT4OID,
            Self::Bool(_) => pg_sys::BOOLOID,
            Self::Bigint(_) => pg_sys::INT8OID,
            Self::Timestamp(_) => pg_sys::TIMESTAMPTZOID,
            Self::Oid(_) => pg_sys::OIDOID,
            Self::Text(_) => pg_sys::TEXTOID,
            Self::Jsonb(_) => pg_sys::JSONBOID,
            Self::Bytes(_) | Self::Compressed(..) => pg_sys::BYTEAOID,
            Self::Texts(_) | Self::Strings(_) => pg_sys::TEXTARRAYOID,
            Self::Oids(_) => pg_sys::OIDARRAYOID,
        }
    }

    /// Appends the canonical form of what `to_jsonb` gives for this, but stops soon after `out` has `most` bytes.
    pub fn write_as_json(&self, out: &mut Vec<u8>, most: usize) -> Result<()> {
        let Some(datum) = self.datum()? else {
            out.extend_from_slice(b"null");
            return Ok(());
        };
        let (to_jsonb, none, mut function) = (Oid::from(pg_sys::F_TO_JSONB), Oid::INVALID, pg_sys::FmgrInfo::default());
        // SAFETY: to_jsonb takes one argument of any type, which it learns from the expression, and returns a jsonb.
        unsafe {
            let arguments = pg_sys::lappend(ptr::null_mut(), pg_sys::makeNullConst(self.type_oid(), -1, none).cast());
            pg_sys::fmgr_info(to_jsonb, &mut function);
            let form = pg_sys::CoercionForm::COERCE_EXPLICIT_CALL;
            function.fn_expr = pg_sys::makeFuncExpr(to_jsonb, pg_sys::JSONBOID, arguments, none, none, form).cast();
            Value::new(pg_sys::FunctionCall1Coll(&mut function, none, datum), pg_sys::JSONBOID)
                .write_canonical(out, most);
        }
        Ok(())
    }

    /// Allocates in the current memory context. None is NULL.
    pub(super) fn datum(&self) -> Result<Option<Datum>> {
        Ok(Some(match *self {
            Self::Null(_) => return Ok(None),
            Self::Bool(flag) => flag.into(),
            Self::Bigint(number) | Self::Timestamp(number) => number.into(),
            Self::Oid(oid) => oid.to_u32().into(),
            Self::Text(text) => varlena_of(text.as_bytes())?,
            Self::Bytes(bytes) => varlena_of(bytes)?,
            Self::Value(value) => value.datum,
            Self::Integer(number) => number.into(),
            Self::Input(text, type_oid, modifier) => {
                let (text, mut function, mut parameter) = (c_string(text)?, Oid::INVALID, Oid::INVALID);
                // SAFETY: a type's input function takes a C string, which it only reads.
                unsafe {
                    pg_sys::getTypeInputInfo(type_oid, &mut function, &mut parameter);
                    pg_sys::OidInputFunctionCall(function, text.as_ptr().cast_mut(), parameter, modifier)
                }
            }
            Self::Jsonb(text) => varlena_of(&jsonb::encode(fitting(text)?)?)?,
            Self::Compressed(bytes, method) => {
                let plain = varlena_of(bytes)?;
                // SAFETY: `plain` is an inline, uncompressed varlena. The result is null if nothing was saved.
                let compressed = unsafe { pg_sys::ffi::pg_guard_ffi_boundary(|| toast_compress_datum(plain, method)) };
                if compressed.is_null() { plain } else { compressed }
            }
            Self::Oids(oids) => {
                let mut elements: Vec<Datum> = oids.iter().map(|oid| oid.to_u32().into()).collect();
                let (count, align) = (elements.len() as i32, pg_sys::TYPALIGN_INT as _);
                // SAFETY: the elements are oid datums, described here as pg_type describes oid.
                unsafe { pg_sys::construct_array(elements.as_mut_ptr(), count, pg_sys::OIDOID, 4, true, align).into() }
            }
            Self::Strings(texts) => return Sql::Texts(&texts.iter().map(String::as_str).collect::<Vec<_>>()).datum(),
            Self::Texts(texts) => {
                let mut elements = texts.iter().map(|text| varlena_of(text.as_bytes())).collect::<Result<Vec<_>>>()?;
                let (count, align) = (elements.len() as i32, pg_sys::TYPALIGN_INT as _);
                // SAFETY: the elements are text datums, described here as pg_type describes text.
                unsafe {
                    pg_sys::construct_array(elements.as_mut_ptr(), count, pg_sys::TEXTOID, -1, false, align).into()
                }
            }
        }))
    }
}

fn fitting(bytes: &[u8]) -> Result<&[u8]> {
    if bytes.len() > MAX_DATUM_BYTES {
        return Err(Error::new(SqlState::PAST_LIMIT, "the result is too large for one PostgreSQL value"));
    }
    Ok(bytes)
}

fn varlena_of(bytes: &[u8]) -> Result<Datum> {
    let bytes = fitting(bytes)?;
    // SAFETY: this copies that many bytes behind a varlena header, which is all that text, bytea and jsonb are.
    Ok(unsafe { pg_sys::cstring_to_text_with_len(bytes.as_ptr().cast(), bytes.len() as i32) }.into())
}
