//! Converts JSON text that this extension wrote to jsonb. `jsonb_in` gives the same bytes, but is slow: it would take a
//! fifth of the time of a small diff, and two thirds of that of reading a payload.

use std::borrow::Cow;

use credence_core::interrupt;
use pgrx::pg_sys;

use super::{CONTAINER, FALSE, HAS_OFFSET, IS_ARRAY, IS_OBJECT, IS_SCALAR, NULL, NUMERIC, SIZE_MASK, STRING, TRUE};
use crate::{
    error::{Error, Result, SqlState},
    pg::strings::c_string,
};

/// One entry in this many has an offset instead of a length.
const OFFSET_STRIDE: usize = 32;

/// A value in the text. Its children, if it has any, are the tokens that follow it.
#[derive(Clone, Copy)]
struct Token {
    first_byte: u8,
    has_escapes: bool,
    start: u32,
    /// Where a scalar ends in the text, or the first token past a container.
    end: u32,
}

/// The datum without its varlena header. `json` must be well-formed, and name no member twice.
pub fn encode(json: &[u8]) -> Result<Vec<u8>> {
    let mut writer =
        Writer { json, tokens: tokens(json), children: Vec::new(), out: Vec::with_capacity(2 * json.len()) };
    if matches!(writer.tokens[0].first_byte, b'[' | b'{') {
        writer.container(0)?;
    } else {
        writer.children.push(0);
        writer.entries(IS_ARRAY | IS_SCALAR | 1, 0)?;
    }
    Ok(writer.out)
}

fn tokens(json: &[u8]) -> Vec<Token> {
    let (mut tokens, mut open, mut at) = (Vec::<Token>::with_capacity(json.len() / 12), Vec::new(), 0);
    while let Some(&first_byte) = json.get(at) {
        let (start, mut has_escapes) = (at as u32, false);
        at += 1;
        interrupt::check();
        match first_byte {
            b',' | b':' | ..=b' ' => continue,
            b']' | b'}' => {
                let opening: usize = open.pop().expect("brackets are balanced");
                tokens[opening].end = tokens.len() as u32;
                continue;
            }
            b'[' | b'{' => open.push(tokens.len()),
            b'"' => loop {
                at += memchr::memchr2(b'"', b'\\', &json[at..]).expect("a string has an end") + 1;
                if json[at - 1] == b'"' {
                    break;
                }
                (at, has_escapes) = (at + 1, true);
            },
            _ => at += json[at..].iter().take_while(|byte| !matches!(byte, b',' | b']' | b'}' | ..=b' ')).count(),
        }
        tokens.push(Token { first_byte, has_escapes, start, end: at as u32 });
    }
    assert!(open.is_empty(), "brackets are balanced");
    tokens
}

impl Token {
    #[inline]
    fn string(self, json: &[u8]) -> Result<Cow<'_, [u8]>> {
        let quoted = &json[self.start as usize..self.end as usize];
        if !self.has_escapes {
            return Ok(Cow::Borrowed(&quoted[1..quoted.len() - 1]));
        }
        unescape(quoted).map(Cow::Owned)
    }
}

#[cold]
fn unescape(quoted: &[u8]) -> Result<Vec<u8>> {
    let text: String = serde_json::from_slice(quoted).expect("a string is well-formed");
    Ok(c_string(text)?.into_bytes())
}

struct Writer<'a> {
    json: &'a [u8],
    tokens: Vec<Token>,
    /// The tokens of each open container's children, in the order of their entries.
    children: Vec<u32>,
    out: Vec<u8>,
}

impl Writer<'_> {
    fn container(&mut self, index: u32) -> Result<()> {
        // Each open container has at least one child waiting, so few children mean a shallow stack.
        if self.children.len() > credence_core::canonical::MAX_DEPTH {
            // SAFETY: this only raises an error if the stack is nearly used up.
            unsafe { pg_sys::check_stack_depth() };
        }
        let Self { json, tokens, children, .. } = self;
        let (container, first) = (tokens[index as usize], children.len());
        let after = |index: u32| match tokens[index as usize] {
            Token { first_byte: b'[' | b'{', end, .. } => end,
            _ => index + 1,
        };
        let (is_object, mut child) = (container.first_byte == b'{', index + 1);
        while child < container.end {
            children.push(child);
            child = after(child + u32::from(is_object));
        }
        let count = children.len() - first;
        if is_object {
            let name = |index: &u32| tokens[*index as usize].string(json).unwrap_or_default();
            interrupt::sort_by(&mut children[first..], |a, b| {
                let (a, b) = (name(a), name(b));
                a.len().cmp(&b.len()).then_with(|| a.cmp(&b))
            });
            children.extend_from_within(first..);
            children[first + count..].iter_mut().for_each(|value| *value += 1);
        }
        self.entries(count as u32 | if is_object { IS_OBJECT } else { IS_ARRAY }, first)
    }

    /// Writes a header and the children from `first` on.
    fn entries(&mut self, header: u32, first: usize) -> Result<()> {
        self.out.extend_from_slice(&header.to_ne_bytes());
        let (entries, count) = (self.out.len(), self.children.len() - first);
        let data = entries + 4 * count;
        self.out.resize(data, 0);
        for position in 0..count {
            interrupt::check();
            let start = self.out.len();
            let kind = self.value(self.children[first + position])?;
            if self.out.len() > SIZE_MASK as usize {
                return Err(too_large());
            }
            let (from, flag) = if position % OFFSET_STRIDE == 0 { (data, HAS_OFFSET) } else { (start, 0) };
            let entry = u32::from(kind) << 28 | flag | (self.out.len() - from) as u32;
            self.out[entries + 4 * position..][..4].copy_from_slice(&entry.to_ne_bytes());
        }
        self.children.truncate(first);
        Ok(())
    }

    /// Returns the entry's type.
    #[inline]
    fn value(&mut self, index: u32) -> Result<u8> {
        let token = self.tokens[index as usize];
        match token.first_byte {
            b'"' => token.string(self.json).map(|text| self.out.extend_from_slice(&text)).map(|()| STRING),
            b'f' => Ok(FALSE),
            b't' => Ok(TRUE),
            b'n' => Ok(NULL),
            aligned => {
                self.out.resize(self.out.len().next_multiple_of(4), 0);
                match aligned {
                    b'[' | b'{' => self.container(index).map(|()| CONTAINER),
                    _ => self.numeric(token).map(|()| NUMERIC),
                }
            }
        }
    }

    fn numeric(&mut self, token: Token) -> Result<()> {
        let digits = c_string(&self.json[token.start as usize..token.end as usize])?;
        // SAFETY: numeric's input function takes a C string, and returns a plain varlena that is ours to free.
        unsafe {
            let numeric =
                pg_sys::OidInputFunctionCall(pg_sys::F_NUMERIC_IN.into(), digits.as_ptr().cast_mut(), 0.into(), -1);
            let size = pgrx::varlena::varsize_4b(numeric.cast_mut_ptr());
            self.out.extend_from_slice(std::slice::from_raw_parts(numeric.cast_mut_ptr(), size));
            pg_sys::pfree(numeric.cast_mut_ptr());
        }
        Ok(())
    }
}

fn too_large() -> Error {
    Error::new(SqlState::PAST_LIMIT, "the result is too large for jsonb, which holds 256 MB")
        .hint("Freezing, hashing, diffing by id and exporting do not build the payload as jsonb.")
}
