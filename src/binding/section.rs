//! What each section needs of the relation that is bound to it.

use crate::pg::{Oid, catalog};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Section {
    Cases,
    Claims,
    Evidence,
    Relations,
    Findings,
    Obligations,
    Holds,
    Blockers,
    Sources,
}

/// What a column is read as.
#[derive(Clone, Copy)]
pub enum Reading {
    Text,
    Json,
    Boolean,
    Instant,
}

pub struct Wanted {
    pub name: &'static str,
    pub reading: Reading,
    pub is_required: bool,
    /// True for a column that 0.1.0 did not read. A user's table may have an unrelated column of that name, so it is
    /// read only if the binding lists it.
    pub is_new: bool,
}

const fn required(name: &'static str, reading: Reading) -> Wanted {
    Wanted { name, reading, is_required: true, is_new: false }
}

const fn optional(name: &'static str, reading: Reading) -> Wanted {
    Wanted { name, reading, is_required: false, is_new: false }
}

const fn new(name: &'static str, reading: Reading) -> Wanted {
    Wanted { name, reading, is_required: false, is_new: true }
}

impl Section {
    pub const ALL: [Self; 9] = [
        Self::Cases,
        Self::Claims,
        Self::Evidence,
        Self::Relations,
        Self::Findings,
        Self::Obligations,
        Self::Holds,
        Self::Blockers,
        Self::Sources,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Cases => "cases",
            Self::Claims => "claims",
            Self::Evidence => "evidence",
            Self::Relations => "relations",
            Self::Findings => "findings",
            Self::Obligations => "obligations",
            Self::Holds => "holds",
            Self::Blockers => "blockers",
            Self::Sources => "sources",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|section| section.name() == name)
    }

    pub fn is_required(self) -> bool {
        matches!(self, Self::Cases | Self::Claims)
    }

    /// The column by which its rows are found.
    pub fn key(self) -> &'static str {
        if self == Self::Sources { "ref" } else { "case_id" }
    }

    /// The columns that are read from the section's relation, in order.
    pub fn columns(self) -> &'static [Wanted] {
        use Reading::*;
        const REF: Wanted = required("ref", Text);
        match self {
            Self::Cases => const { &[required("case_id", Text), optional("autonomous", Boolean)] },
            Self::Claims => {
                const {
                    &[
                        REF,
                        required("subject", Text),
                        required("key", Text),
                        required("value", Json),
                        required("status", Text),
                        new("detail", Json),
                    ]
                }
            }
            Self::Evidence => const { &[required("claim_ref", Text), required("source_ref", Text)] },
            Self::Relations => {
                const { &[REF, required("kind", Text), required("from_ref", Text), required("to_ref", Text)] }
            }
            Self::Findings => {
                const {
                    &[
                        REF,
                        required("summary", Text),
                        optional("kind", Text),
                        optional("subject", Text),
                        optional("key", Text),
                    ]
                }
            }
            Self::Obligations => {
                const { &[REF, required("description", Text), optional("owed_by", Text), optional("due_at", Instant)] }
            }
            Self::Holds => {
                const {
                    &[
                        REF,
                        required("held_by", Text),
                        required("reason", Text),
                        required("released", Boolean),
                        optional("intervention_point", Text),
                        new("released_by", Text),
                    ]
                }
            }
            Self::Blockers => const { &[required("reason", Text)] },
            Self::Sources => const { &[REF, required("kind", Text), required("uri", Text), optional("meta", Json)] },
        }
    }
}

impl Reading {
    pub fn sql_type(self) -> &'static str {
        match self {
            Self::Text => "text",
            Self::Json => "jsonb",
            Self::Boolean => "boolean",
            Self::Instant => "timestamptz",
        }
    }

    /// The expression that reads a column of this type, or what the type should have been.
    pub fn expression(self, column: &str, base_type: Oid) -> Result<String, &'static str> {
        use catalog::{BOOLOID, DATEOID, JSONBOID, TEXTOID, TIMESTAMPOID, TIMESTAMPTZOID};
        match (self, base_type) {
            (Self::Json, JSONBOID) | (Self::Boolean, BOOLOID) | (Self::Text, TEXTOID) => {}
            (Self::Instant, TIMESTAMPTZOID | TIMESTAMPOID | DATEOID) => {}
            (Self::Text, _) if catalog::is_scalar(base_type) => {}
            (Self::Json, _) => return Ok(format!("pg_catalog.to_jsonb(\"{column}\")")),
            (Self::Text, _) => return Err("text or another scalar type"),
            (Self::Boolean, _) => return Err("boolean"),
            (Self::Instant, _) => return Err("timestamptz, timestamp or date"),
        }
        Ok(format!("\"{column}\"::{}", self.sql_type()))
    }
}
