//! Who is calling, and which cases they reach.
//!
//! Readers and writers are admitted by EXECUTE on the function. The higher levels are also checked here, so that a
//! `GRANT EXECUTE ON ALL FUNCTIONS` makes nobody an auditor or an administrator.

use std::{cell::OnceCell, collections::HashMap, ffi::CStr};

use credence_core::Hash;

use crate::{
    binding::{Bindings, Cases, FEW, Sight},
    error::{Error, Result, SqlState},
    pg::{self, Oid, catalog, scope},
    store::{self, CaseId, journal},
};

/// Each level, and the function on which only that level and those above it have EXECUTE.
const MARKS: [(&str, &CStr); 5] = [
    ("reader", c"can_see"),
    ("overseer", c"overseer_mark"),
    ("writer", c"writer_mark"),
    ("reviewer", c"reviewer_mark"),
    ("auditor", c"auditor_mark"),
];

pub struct Caller {
    pub role: Oid,
    pub is_administrator: bool,
    is_auditor: bool,
    cases: OnceCell<Cases>,
}

impl Caller {
    pub fn current() -> Self {
        let role = scope::current_role();
        let is_administrator = catalog::has_rights_of(role, store::owner());
        let is_auditor = is_administrator || catalog::may_execute(role, store::SCHEMA, c"auditor_mark");
        Self { role, is_administrator, is_auditor, cases: OnceCell::new() }
    }

    pub fn administrator(action: &str) -> Result<Self> {
        let caller = Self::current();
        let hint = "Only superusers and the extension's owner may.";
        if caller.is_administrator { Ok(caller) } else { Err(denied(action).hint(hint)) }
    }

    /// Checks the level where EXECUTE does not: in functions that PUBLIC may call, and in triggers.
    pub fn with_level(level: &str, action: &str) -> Result<Self> {
        let (caller, mark) = (Self::current(), MARKS.iter().find(|(name, _)| *name == level));
        if caller.is_administrator || mark.is_some_and(|mark| catalog::may_execute(caller.role, store::SCHEMA, mark.1))
        {
            return Ok(caller);
        }
        Err(denied(action).hint(format!("An administrator can allow it with credence_grant(role, '{level}').")))
    }

    /// Refuses a role that has the level agent, even if another of its groups gives it a person's level.
    pub fn require_person(self, action: &str) -> Result<Self> {
        if !self.is_administrator && catalog::may_execute(self.role, store::SCHEMA, c"agent_mark") {
            return Err(denied(action).detail("The role has the level agent."));
        }
        Ok(self)
    }

    pub fn reader(action: &str) -> Result<Self> {
        Self::with_level("reader", action)
    }

    pub fn writer(action: &str) -> Result<Self> {
        Self::with_level("writer", action)
    }

    pub fn auditor(action: &str) -> Result<Self> {
        Self::with_level("auditor", action)
    }

    pub fn sight_to_read(&self) -> Sight {
        if self.is_auditor { Sight::Every } else { Sight::Own }
    }

    /// An auditor who is also a writer freezes only their own cases.
    pub fn sight_to_write(&self) -> Sight {
        if self.is_administrator { Sight::Every } else { Sight::Own }
    }

    pub fn cases(&self) -> Result<&Cases> {
        match self.cases.get() {
            Some(cases) => Ok(cases),
            None => Bindings::load()?.cases().map(|cases| self.cases.get_or_init(|| cases)),
        }
    }

    /// How many cases a tenant sees, if they are few.
    pub fn count_if_few(&self) -> Result<Option<i64>> {
        match self.sight_to_read() {
            Sight::Own => self.cases()?.count_if_few(),
            Sight::Every => Ok(None),
        }
    }

    /// Whether the caller reaches what is stored under this case id.
    pub fn reaches(&self, case_id: &str, sight: Sight) -> Result<bool> {
        Ok(sight == Sight::Every || self.cases()?.find_stored(case_id, sight)?.is_some())
    }

    /// The id under which a case's history is stored. Those who see every case also reach deleted ones.
    pub fn stored_case(&self, text: &str) -> Result<CaseId> {
        let sight = self.sight_to_read();
        let deleted = |text: &str| if sight == Sight::Every { journal::traced_case(text, false) } else { Ok(None) };
        if let Some(case_id) = deleted(text)? {
            return Ok(case_id);
        }
        match self.cases()?.find(text, sight)? {
            Some(case) => Some(case.id),
            None if sight == Sight::Own => None,
            None => self.cases()?.spelling(text)?.map(|respelled| deleted(&respelled)).transpose()?.flatten(),
        }
        .ok_or_else(|| Error::no_such_case(text))
    }

    /// The case of a snapshot that the caller reaches.
    pub fn case_of(&self, id: Hash, sight: Sight) -> Result<CaseId> {
        match store::snapshot_row(id)? {
            Some(row) if self.reaches(&row.case_id, sight)? => return Ok(row.case_id),
            None if sight == Sight::Own => drop(self.cases()?.caller_sees(None)?),
            _ => {}
        }
        Err(Error::no_such_snapshot(id))
    }
}

fn denied(action: &str) -> Error {
    Error::new(SqlState::NOT_ALLOWED, format!("permission denied to {action}"))
}

/// Answers "may the caller read this case?" for any number of cases within one statement.
pub struct Reach {
    pub caller: Caller,
    known: HashMap<String, Result<bool>>,
    knows_all: bool,
}

impl Reach {
    pub fn of(caller: Caller) -> Self {
        Self { caller, known: HashMap::new(), knows_all: false }
    }

    pub fn includes(&mut self, case_id: &str) -> Result<bool> {
        if self.caller.is_auditor {
            return Ok(true);
        }
        if !self.knows_all && self.known.len() >= FEW {
            let all = self.caller.cases()?.all(Sight::Own)?;
            self.known = all.into_iter().map(|(id, outcome)| (id.to_string(), outcome.map(|()| true))).collect();
            self.knows_all = true;
        }
        match self.known.get(case_id) {
            Some(answer) => answer.clone(),
            None if self.knows_all => Ok(false),
            None => {
                let answer = pg::in_scratch_memory(|| self.caller.reaches(case_id, Sight::Own));
                self.known.insert(case_id.into(), answer.clone());
                answer
            }
        }
    }
}
