//! What each tool does.

use credence_core::{Json, history::Status, reading::next_step, text::quoted};

use super::{
    arguments::Arguments,
    catalog::{Kind, Tool},
    failure::{Failure, STALE},
    listing,
    options::Fixed,
    pool::Pool,
};

type Outcome = Result<String, Failure>;

const NOT_COMPARED: &str = "People's answers and reviews were not compared. read_case shows them.";

pub struct Tools {
    pub pool: Pool,
    pub fixed: Fixed,
}

impl Tools {
    pub async fn call(&self, tool: &Tool, arguments: &str) -> Outcome {
        let given = Arguments::parse(arguments, tool.arguments)?;
        let case_id = || given.case_id(&self.fixed);
        match tool.kind {
            Kind::ListCases => listing::list_cases(&self.pool, &self.fixed, &given).await,
            Kind::ReadCase => self.read_case(&case_id()?).await,
            Kind::RecordChanges => self.record_changes(&case_id()?, &given).await,
            Kind::Propose => self.propose(&case_id()?, &given).await,
            Kind::Decide => self.decide(&case_id()?, &given).await,
            Kind::WhatChanged => self.what_changed(&case_id()?, &given.read()?).await,
        }
    }

    fn meta(&self) -> Option<&str> {
        self.fixed.meta.as_ref().map(Json::as_str)
    }

    fn scope(&self) -> Option<&str> {
        self.fixed.scope.as_ref().map(Json::as_str)
    }

    async fn read_case(&self, case_id: &str) -> Outcome {
        let sql = format!(
            "SELECT reading ->> 'text', reading ->> 'read' FROM {}.credence_read($1, $2::jsonb, $3::jsonb) AS reading",
            self.pool.extension_schema
        );
        let row = self.pool.one(&sql, &[Some(case_id), self.meta(), self.scope()]).await?;
        Ok(format!("{}\nread: {}", row.get::<_, &str>(0), row.get::<_, &str>(1)))
    }

    async fn record_changes(&self, case_id: &str, given: &Arguments<'_>) -> Outcome {
        let (step, changes) = (given.required("step")?, given.json("changes")?);
        // A statement does not see its own step, or the case that it opens.
        let sql = format!(
            "SELECT {0}.apply($1, $2, $3::jsonb)::text, \
                EXISTS (SELECT FROM {0}.steps WHERE (case_id, call, step) = ($1, 'apply', $2)), \
                EXISTS (SELECT FROM {0}.cases WHERE case_id = $1)",
            self.pool.ledger_schema
        );
        let row = self.pool.one(&sql, &[Some(case_id), Some(&step), Some(changes)]).await?;
        let said = match (row.get(1), row.get(2)) {
            (true, _) => "This step was recorded earlier, so nothing was changed now.",
            (false, true) => "Recorded.",
            (false, false) => "Recorded, in a NEW case.",
        };
        let refs: &str = row.get(0);
        Ok(format!("{said} Call read_case before you decide. The refs, in the order first recorded:\n{refs}"))
    }

    async fn propose(&self, case_id: &str, given: &Arguments<'_>) -> Outcome {
        let (step, outcome, read) = (given.required("step")?, given.outcome(&self.fixed)?, given.read()?);
        let (detail, reason) = (given.detail()?, given.optional("reason")?);
        let sql = format!(
            "SELECT proposal::text, (proposal -> 'status')::text, proposal -> 'detail' = coalesce($7::jsonb, 'null') \
             FROM {}.credence_propose($1, $2, $3, $4, $5::jsonb, $6::jsonb, $7::jsonb, $8) AS proposal",
            self.pool.extension_schema
        );
        let (meta, scope) = (self.meta(), self.scope());
        let values = [
            Some(case_id),
            Some(&step),
            Some(&outcome),
            Some(&read),
            meta,
            scope,
            detail.as_deref(),
            reason.as_deref(),
        ];
        let row = self.pool.one(&sql, &values).await?;
        let status: Status = serde_json::from_str(row.get(1)).map_err(|cause| Failure::new("XX000", cause))?;
        let (name, advice, proposal) = (status.name(), next_step(status), row.get::<_, &str>(0));
        let terms = if row.get(2) { "the detail that you sent" } else { "ANOTHER detail than you sent now" };
        Ok(format!("The proposal of this step is {name}, with {terms}. {advice}\n{proposal}"))
    }

    async fn decide(&self, case_id: &str, given: &Arguments<'_>) -> Outcome {
        let (step, outcome, read) = (given.required("step")?, given.outcome(&self.fixed)?, given.read()?);
        let detail = given.detail()?;
        // A model that repeats its step with a capital or a space must not decide twice.
        let sql = format!(
            "SELECT decided::text, decided -> 'replayed' = 'true', decided -> 'mayAct' = 'true', \
                decided -> 'detail' = coalesce($7::jsonb, 'null') \
             FROM {0}.decide($1, \
                coalesce((SELECT step FROM {0}.decisions WHERE case_id = $1 AND credence.folded(step) = credence.folded($2) \
                    ORDER BY step = $2 DESC, step LIMIT 1), $2), \
                $3, $4, $5::jsonb, $6::jsonb, $7::jsonb) AS decided",
            self.pool.ledger_schema
        );
        let values =
            [Some(case_id), Some(&step), Some(&outcome), Some(&read), self.meta(), self.scope(), detail.as_deref()];
        let row = self.pool.one(&sql, &values).await?;
        let said = match (row.get(1), row.get(3)) {
            (false, _) => "Decided, on the state that you read.",
            (true, true) => "This step was decided earlier, and nothing new was recorded.",
            (true, false) => "This step was decided earlier, with ANOTHER detail. Yours was NOT recorded.",
        };
        let advice = match row.get(2) {
            true => "You may act on the outcome and detail below, once.",
            false => "Do NOT act on it: it needs a person's review, or it or its case has changed. Tell a person.",
        };
        Ok(format!("{said} {advice}\n{}", row.get::<_, &str>(0)))
    }

    /// A role that may not freeze stored no read, and can only be told whether the case is still the same.
    async fn what_changed(&self, case_id: &str, read: &str) -> Outcome {
        let sql = format!(
            "SELECT CASE \
                WHEN {0}.credence_hash(now) = $3 THEN {0}.credence_render_diff({0}.credence_diff(now, now)) \
                WHEN EXISTS (SELECT FROM credence.snapshots WHERE (case_id, payload_hash) = ($1, $3)) \
                THEN {0}.credence_render_diff({0}.credence_diff($3, now)) END \
             FROM {0}.credence_current_payload($1, $2::jsonb) AS now",
            self.pool.extension_schema
        );
        let row = self.pool.one(&sql, &[Some(case_id), self.meta(), Some(read)]).await?;
        row.get::<_, Option<&str>>(0).map(|diff| format!("{diff}\n{NOT_COMPARED}")).ok_or_else(|| {
            let case_id = quoted(case_id);
            Failure::new(STALE, format!("case {case_id} differs from that read, which is not stored for comparing"))
        })
    }
}
