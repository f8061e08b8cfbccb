//! Reads a case into a payload.

use std::{borrow::Cow, cell::Cell};

use credence_core::{
    Json,
    canonical::MAX_VALUE_BYTES,
    history::Holds,
    interrupt,
    payload::{
        ClaimSet, Finding, Hold, MAX_PAYLOAD_BYTES, Obligation, Oversight, Payload, PayloadBuilder, Relation, Status,
    },
    text::quoted,
    time,
};

use super::{Binding, Ledger, Sight, Source, host};
use crate::{
    error::{Error, Result, SqlState},
    pg::{
        Row, Value,
        scope::{self, Instant},
    },
    store::{CaseId, history},
};

/// What the caller adds to the ledger's state.
#[derive(Clone, Default)]
pub struct Provenance {
    pub meta: Option<Json>,
    /// If this is None, the capture function supplies it, if there is one.
    pub host: Option<Json>,
}

pub struct Live {
    pub payload: Payload,
    pub oversight: Option<Oversight>,
    /// None if holds are not recorded.
    pub holds: Option<CaseHolds>,
}

/// All the holds of a case, including released ones.
pub struct CaseHolds {
    pub rows: Vec<HoldRow>,
    pub journalled: Holds,
}

impl CaseHolds {
    pub fn of(case_id: &CaseId, rows: Vec<HoldRow>) -> Result<Self> {
        Ok(Self { rows, journalled: history::holds(case_id)? })
    }

    /// How many of the journal's holds no row shows any more, because the row was deleted or reused.
    pub fn vanished(&self) -> usize {
        let rows = self.rows.iter().map(|row| (&*row.hold.reference, !row.is_released));
        self.journalled.count_with(rows).saturating_sub(self.rows.len())
    }
}

#[derive(Clone, PartialEq)]
pub struct HoldRow {
    pub hold: Hold,
    pub is_released: bool,
    pub released_by: Option<String>,
}

impl Ledger {
    /// Every query runs at the active snapshot. None if the case does not exist then.
    pub fn read(&self, case_id: &CaseId, provenance: Provenance) -> Result<Option<Live>> {
        let meta = PayloadBuilder::meaningful_meta(provenance.meta)?;
        let Some(case) = self.cases.find_stored(case_id, Sight::Every)? else { return Ok(None) };
        let reader = Reader::of(case_id);
        scope::with_settings(scope::PLAIN_FORMATS, || {
            let records_sources = !matches!(self.evidence, Source::NotRecorded);
            let mut claims = reader.claims(&self.claims, records_sources)?;
            if let Source::Bound(evidence) = &self.evidence {
                reader.link(evidence, &mut claims)?;
            }
            let holds = self.case_holds(case_id)?;
            let oversight = self.oversight(&reader, holds.as_ref(), case.autonomous)?;
            let builder = PayloadBuilder {
                source_refs: records_sources.then(|| claims.source_refs()),
                claims,
                findings: reader.list(&self.findings, finding)?,
                obligations: reader.list(&self.obligations, obligation)?,
                relations: reader.list(&self.relations, relation)?,
                oversight: oversight.clone(),
                meta,
                host: provenance.host.map_or_else(|| host::capture(case_id), |host| Ok(Some(host)))?,
                case_id: case_id.to_string(),
            };
            Ok(Some(Live { payload: builder.finish()?, oversight, holds }))
        })
    }

    /// The oversight alone, or None if it is not recorded.
    pub fn current_oversight(&self, case_id: &CaseId) -> Result<Option<Oversight>> {
        let autonomous = self.cases.find_stored(case_id, Sight::Every)?.and_then(|case| case.autonomous);
        let holds = self.case_holds(case_id)?;
        scope::with_settings(scope::PLAIN_FORMATS, || self.oversight(&Reader::of(case_id), holds.as_ref(), autonomous))
    }

    pub fn holds(&self, case_id: &CaseId) -> Result<Option<Vec<HoldRow>>> {
        read_holds(&self.holds, case_id)
    }

    /// As [`Self::holds`], but also None if the case was deleted, since its holds may have gone with it.
    pub fn holds_unless_deleted(&self, case_id: &CaseId) -> Result<Option<Vec<HoldRow>>> {
        self.cases.find_stored(case_id, Sight::Every)?.map_or(Ok(None), |_| self.holds(case_id))
    }

    pub fn case_holds(&self, case_id: &CaseId) -> Result<Option<CaseHolds>> {
        self.holds(case_id)?.map(|rows| CaseHolds::of(case_id, rows)).transpose()
    }

    /// Fails with 40001 if a change of oversight has committed that the transaction's snapshot is too old to see. The
    /// case's lock already does that for changes that passed a fence; this catches the others.
    pub fn require_latest_oversight(&self, case_id: &CaseId, seen: Option<&Oversight>) -> Result<()> {
        let Some(seen) = seen.filter(|_| scope::keeps_one_snapshot()) else { return Ok(()) };
        let what = match scope::at(Instant::Latest, || self.current_oversight(case_id))? {
            Some(latest) if latest == *seen => return Ok(()),
            Some(latest) if latest.hold_count == seen.hold_count && latest.holds == seen.holds => "autonomy",
            _ => "holds",
        };
        let message =
            format!("the {what} of case {} changed after this transaction's snapshot was taken", quoted(case_id));
        Err(Error::retry(message))
    }

    fn oversight(
        &self,
        reader: &Reader,
        holds: Option<&CaseHolds>,
        autonomous: Option<bool>,
    ) -> Result<Option<Oversight>> {
        let blocker = |row: &Cells| row.kept(0)?.ok_or_else(|| row.null(0));
        let Some((holds, blockers)) = holds.zip(reader.list(&self.blockers, blocker)?) else { return Ok(None) };
        let those = |released| {
            holds.rows.iter().filter(|row| row.is_released == released).map(|row| row.hold.clone()).collect()
        };
        let mut oversight = Oversight::of(those(true), those(false), blockers, autonomous)?;
        if let vanished @ 1.. = holds.vanished() {
            let uncounted = history::uncounted_holds(reader.case_id)?.unwrap_or(vanished);
            oversight.hold_count += vanished.saturating_sub(uncounted) as u32;
        }
        Ok(Some(oversight))
    }
}

/// Every hold of the case, in the order of their refs. None if holds are not recorded.
pub fn read_holds(holds: &Source, case_id: &CaseId) -> Result<Option<Vec<HoldRow>>> {
    let Some(mut rows) = scope::with_settings(scope::PLAIN_FORMATS, || Reader::of(case_id).list(holds, hold))? else {
        return Ok(None);
    };
    interrupt::sort_by(&mut rows, |a, b| a.hold.reference.cmp(&b.hold.reference));
    match rows.windows(2).find(|pair| pair[0].hold.reference == pair[1].hold.reference) {
        Some(pair) => Err(Error::bad_argument(format!("hold ref {} is repeated", quoted(&pair[0].hold.reference)))),
        None => Ok(Some(rows)),
    }
}

/// One reading of one case.
struct Reader<'a> {
    case_id: &'a CaseId,
    /// The text copied out of rows so far, apart from the claims, which count their own.
    kept_bytes: Cell<usize>,
}

impl<'a> Reader<'a> {
    fn of(case_id: &'a CaseId) -> Self {
        Self { case_id, kept_bytes: Cell::new(0) }
    }

    fn for_each(&self, binding: &Binding, mut each: impl FnMut(&Cells) -> Result<()>) -> Result<()> {
        binding.read(self.case_id, |row| each(&Cells { row, binding, reader: self }))
    }

    fn list<T>(&self, source: &Source, item: impl Fn(&Cells) -> Result<T>) -> Result<Option<Vec<T>>> {
        let mut items = Vec::new();
        match source {
            Source::NotRecorded => return Ok(None),
            Source::Empty => {}
            Source::Bound(binding) => self.for_each(binding, |row| item(row).map(|item| items.push(item)))?,
        }
        Ok(Some(items))
    }

    fn claims(&self, binding: &Binding, records_sources: bool) -> Result<ClaimSet> {
        let (mut claims, mut value) = (ClaimSet::default(), Vec::new());
        self.for_each(binding, |row| {
            let (reference, subject, key, status) = (row.text(0)?, row.text(1)?, row.text(2)?, row.text(4)?);
            let status = Status::parse(&status).ok_or_else(|| {
                row.refuse(&format!("the unknown status {}", quoted(&status)))
                    .hint("A status is assumed, inferred, reported or verified. Map others in the view.")
            })?;
            value.clear();
            match row.row.get(3) {
                Some(jsonb) => jsonb.write_canonical(&mut value, MAX_VALUE_BYTES),
                None => value.extend_from_slice(b"null"),
            }
            claims.add(&reference, (&subject, &key), status, &value, records_sources)?;
            if let Some(detail) = row.row.get(5) {
                value.clear();
                detail.write_canonical(&mut value, MAX_VALUE_BYTES);
                claims.set_detail(&value)?;
            }
            Ok(())
        })?;
        Ok(claims)
    }

    fn link(&self, binding: &Binding, claims: &mut ClaimSet) -> Result<()> {
        binding.read_evidence(self.case_id, claims, |claims, row| {
            let cells = Cells { row, binding, reader: self };
            match (cells.text(0)?, row.get(1)) {
                (claim, Some(source)) => Ok(claims.link(&claim, &source.text())?),
                // Evidence of a claim that is not in force is not always read, so a NULL in it must not be an error.
                (claim, None) if !claims.has(&claim)? => Ok(false),
                (_, None) => Err(cells.null(1)),
            }
        })
    }
}

/// A row, with what an error message needs to identify it.
struct Cells<'a> {
    row: &'a Row<'a>,
    binding: &'a Binding,
    reader: &'a Reader<'a>,
}

impl<'a> Cells<'a> {
    #[inline]
    fn required(&self, column: usize) -> Result<Value<'a>> {
        self.row.get(column).ok_or_else(|| self.null(column))
    }

    #[cold]
    fn null(&self, column: usize) -> Error {
        self.refuse(&format!("a NULL {}", self.binding.section.columns()[column].name))
    }

    #[inline]
    fn text(&self, column: usize) -> Result<Cow<'a, str>> {
        self.required(column).map(Value::text)
    }

    /// A copy of a column's text, unless the copies would then be too large for a payload.
    fn kept(&self, column: usize) -> Result<Option<String>> {
        let text = self.row.get(column).map(Value::text);
        // Even an empty or NULL column takes a few bytes of the payload.
        let bytes = self.reader.kept_bytes.get() + 4 + text.as_ref().map_or(0, |text| text.len());
        if bytes > MAX_PAYLOAD_BYTES {
            return Err(Error::new(SqlState::PAST_LIMIT, "the payload is larger than 2 GiB"));
        }
        self.reader.kept_bytes.set(bytes);
        Ok(text.map(Cow::into_owned))
    }

    fn reference(&self) -> Result<String> {
        self.kept(0)?.ok_or_else(|| self.null(0))
    }

    #[cold]
    fn refuse(&self, fault: &str) -> Error {
        let columns = self.binding.section.columns().iter().filter(|column| !column.is_new);
        let cells = columns.enumerate().map(|(position, column)| {
            format!("{} = {}", column.name, self.row.get(position).map_or("NULL".into(), |value| quoted(&value.text())))
        });
        let reference = self.row.string(0).map(|reference| format!(" {}", quoted(&reference))).unwrap_or_default();
        let (relation, case_id) = (&self.binding.name, quoted(self.reader.case_id));
        Error::bad_argument(format!("row{reference} of {relation} has {fault}"))
            .detail(format!("The row is in case {case_id}, and has {}.", cells.collect::<Vec<_>>().join(", ")))
    }
}

fn finding(row: &Cells) -> Result<Finding> {
    let (summary, kind, subject, key) = (row.kept(1)?, row.kept(2)?, row.kept(3)?, row.kept(4)?);
    Ok(Finding { reference: row.reference()?, summary, kind, subject, key })
}

fn obligation(row: &Cells) -> Result<Obligation> {
    let due_at = row.row.get(3).map(Value::timestamp);
    if due_at.is_some_and(|due_at| !time::FOUR_DIGIT_YEARS.contains(&due_at)) {
        return Err(row.refuse("a due_at outside the years 1 to 9999"));
    }
    let (description, owed_by) = (row.kept(1)?, row.kept(2)?);
    Ok(Obligation { reference: row.reference()?, description, owed_by, due_at: due_at.map(time::utc) })
}

fn relation(row: &Cells) -> Result<Relation> {
    Ok(Relation { reference: row.reference()?, kind: row.kept(1)?, from: row.kept(2)?, to: row.kept(3)? })
}

fn hold(row: &Cells) -> Result<HoldRow> {
    let (by, reason, intervention_point) = (row.kept(1)?, row.kept(2)?, row.kept(4)?);
    let hold = Hold { reference: row.reference()?, by, reason, intervention_point };
    Ok(HoldRow { hold, is_released: row.required(3)?.bool(), released_by: row.kept(5)? })
}
