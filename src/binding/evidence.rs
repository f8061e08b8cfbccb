//! Finds the evidence of the claims in force.
//!
//! Evidence outlives its claim, so in an old case most of it may belong to withdrawn claims. If a read of the case
//! meets too many such rows, it stops, and the evidence is looked up claim by claim.

use std::borrow::Cow;

use credence_core::payload::ClaimSet;

use super::Binding;
use crate::{
    error::Result,
    pg::{self, Row, Sql, catalog, scope},
    store::CaseId,
};

/// Reading this many rows costs about as much as starting a second query.
const SPARE_ROWS: usize = 50;
/// With more claims than this, their evidence is quicker to read in the order of the table than in that of an index.
const MOST_LOOKED_UP: usize = 2000;

impl Binding {
    /// Calls `link` at least once for each row that names one of the claims or has a NULL claim, and perhaps for other
    /// rows. `link` returns whether the row named one of the claims.
    pub(super) fn read_evidence(
        &self,
        case_id: &CaseId,
        claims: &mut ClaimSet,
        link: impl Fn(&mut ClaimSet, &Row) -> Result<bool>,
    ) -> Result<()> {
        let (case, count) = (self.key_of(case_id)?, claims.refs().len());
        if count <= MOST_LOOKED_UP {
            let mut unlinked = 0;
            let goes_on = |row: &Row| {
                unlinked += usize::from(!link(claims, row)?);
                Ok(unlinked <= count + SPARE_ROWS)
            };
            // Plans are cached by their text, so the SQL comment gives this query a plan apart from that of a whole
            // read.
            let sql = format!("{} -- may stop early", self.select);
            if self.reading(|| scope::without_bitmap_scans(|| pg::query_while(&sql, &[case], goes_on)))? {
                return Ok(());
            }
            if let Some(sql) = self.select_by_claim()? {
                let refs: Vec<String> = claims.refs().map(Cow::into_owned).collect();
                let refs: Vec<&str> = refs.iter().map(String::as_str).collect();
                let about = [case, Sql::Texts(&refs)];
                return self.reading(|| pg::query(sql, &about, |row| link(claims, row).map(drop)));
            }
        }
        self.read_where(case, |row| link(claims, row).map(drop))
    }

    /// The query that looks evidence up claim by claim. None if no index serves it, since it would then read the whole
    /// case for each claim.
    fn select_by_claim(&self) -> Result<Option<&str>> {
        if let Some(known) = self.select_some.get() {
            return Ok(known.as_deref());
        }
        let by_claim = |select: &str, claims: &str| {
            format!(
                "SELECT found.* FROM unnest({claims}) AS wanted, \
                LATERAL ({select} AND claim_ref::text = wanted.wanted OFFSET 0) AS found"
            )
        };
        let any_case =
            format!("{}(SELECT NULL::{})", self.select.trim_end_matches("$1"), catalog::type_name(self.key_type));
        let explain = format!("EXPLAIN (FORMAT JSON) {}", by_claim(&any_case, "ARRAY(SELECT NULL::text)"));
        let look_ups = include_str!("../../sql/queries/look_ups.sql");
        let is_indexed = self.about_plan(look_ups, &self.explained(&explain)?, |_| Ok(()))?.is_some();
        let sql = format!("{} UNION ALL {} AND claim_ref::text IS NULL", by_claim(&self.select, "$2"), self.select);
        Ok(self.select_some.get_or_init(|| is_indexed.then_some(sql)).as_deref())
    }
}
