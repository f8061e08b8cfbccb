//! What a model reads of a state.

use credence_core::{
    assess::Scope,
    brief::{self, Brief},
};

use super::diff::state_ref;
use crate::{
    access::Caller,
    error::{Error, Result},
    pg::{Call, Reply},
    questions,
};

pub fn brief(call: &Call) -> Result<Reply> {
    Caller::reader("read a brief")?;
    let state = state_ref(call.required(0, "state")?)?;
    let scope = call.optional(1).map(|scope| Ok::<_, Error>(Scope::from_json(&scope.json()?)?)).transpose()?;
    Ok(Reply::json(&questions::brief(&state, scope.as_ref())?))
}

pub fn render(call: &Call) -> Result<Reply> {
    Ok(Reply::Text(Some(brief::render(&Brief::from_json(&call.required(0, "brief")?.json()?)?))))
}
