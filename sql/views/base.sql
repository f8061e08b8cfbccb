-- What the views of credence_reports are made from.
--
-- The views read the store with their owner's rights, since a policy would cost a call for every row. Each keeps to the
-- reader's cases through the foreign tables here. Anyone may call the functions, so each checks the caller itself, and
-- gives nothing for a case that they do not reach.
--
-- A view that scans a table of the store is a security barrier, so that a reader's function never sees another tenant's
-- rows. A view that only looks up each listed case needs no barrier, so a join to a few cases reads only those.

CREATE SCHEMA credence_reports;
COMMENT ON SCHEMA credence_reports IS 'Views of credence_snapshots for BI tools';

-- A view cannot name a relation that is bound later, and the planner passes no filter into a function. A foreign table
-- is told of a filter on case_id, and is asked how many rows it has for this reader.
CREATE FUNCTION credence.list_cases()
RETURNS fdw_handler LANGUAGE c VOLATILE SET search_path = pg_catalog, pg_temp
AS 'MODULE_PATHNAME', 'credence_list_cases';
CREATE FOREIGN DATA WRAPPER credence_cases HANDLER credence.list_cases;
CREATE SERVER credence_cases FOREIGN DATA WRAPPER credence_cases;
CREATE FOREIGN TABLE credence.live_cases (case_id text NOT NULL) SERVER credence_cases;
CREATE FOREIGN TABLE credence.reached_cases (case_id text NOT NULL) SERVER credence_cases;
CREATE FOREIGN TABLE credence.queued_cases (case_id text NOT NULL, is_swept boolean NOT NULL) SERVER credence_cases;
COMMENT ON FUNCTION credence.list_cases IS 'Internal: the handler of the wrapper credence_cases';
COMMENT ON FOREIGN DATA WRAPPER credence_cases IS 'Internal: reads the relation that is bound as cases; no network';
COMMENT ON SERVER credence_cases IS 'Internal: this database';
COMMENT ON FOREIGN TABLE credence.live_cases IS 'Internal: the cases of the ledger that the caller reaches';
COMMENT ON FOREIGN TABLE credence.reached_cases IS 'Internal: the same, and for auditors deleted cases too';
COMMENT ON FOREIGN TABLE credence.queued_cases IS
    'Internal: those of them that may need review, and whether the last sweep''s result still holds for each';

CREATE FUNCTION credence.reads_every_case()
RETURNS boolean LANGUAGE c STABLE SET search_path = pg_catalog, pg_temp
AS 'MODULE_PATHNAME', 'credence_reads_every_case';
COMMENT ON FUNCTION credence.reads_every_case IS
    'Internal: true for auditors and administrators, false for other levels';

-- This is declared IMMUTABLE so that the planner drops the auditors' branch from a tenant's plan. That branch's cost
-- would turn on JIT compilation even for ten rows. The function only picks between plans that are right for everyone,
-- so a kept plan is safe.
CREATE FUNCTION credence.plans_for_every_case()
RETURNS boolean LANGUAGE c IMMUTABLE SET search_path = pg_catalog, pg_temp
AS 'MODULE_PATHNAME', 'credence_plans_for_every_case';
COMMENT ON FUNCTION credence.plans_for_every_case IS 'Internal: reads_every_case, at the time when a query is planned';

CREATE FUNCTION credence.plans_for_few_cases()
RETURNS boolean LANGUAGE c IMMUTABLE SET search_path = pg_catalog, pg_temp
AS 'MODULE_PATHNAME', 'credence_plans_for_few_cases';
COMMENT ON FUNCTION credence.plans_for_few_cases IS 'Internal: likewise, whether the caller is a tenant with few cases';

CREATE FUNCTION credence.live_state(case_id text)
RETURNS TABLE (held boolean, autonomy text, open_unknowns bigint, open_obligations bigint)
LANGUAGE c STABLE COST 1000 ROWS 1 SET search_path = pg_catalog, pg_temp
AS 'MODULE_PATHNAME', 'credence_live_state';
COMMENT ON FUNCTION credence.live_state IS 'Internal: a case as it is now; no row if it cannot be frozen';

CREATE FUNCTION credence.live_answers(case_id text)
RETURNS TABLE (subject text, key text, value jsonb, status text, tied boolean, indeterminate boolean)
LANGUAGE c STABLE COST 1000 ROWS 10 SET search_path = pg_catalog, pg_temp
AS 'MODULE_PATHNAME', 'credence_live_answers';
COMMENT ON FUNCTION credence.live_answers IS 'Internal: a case''s effective answers now';

CREATE FUNCTION credence.frozen_answers(case_id text, snapshot_id text)
RETURNS TABLE (subject text, key text, value jsonb, status text, tied boolean, indeterminate boolean)
LANGUAGE c STABLE COST 1000 ROWS 10 SET search_path = pg_catalog, pg_temp
AS 'MODULE_PATHNAME', 'credence_frozen_answers';
COMMENT ON FUNCTION credence.frozen_answers IS
    'Internal: a snapshot''s effective answers; NULL stands for an erased one';

CREATE FUNCTION credence.frozen_sources(case_id text, snapshot_id text)
RETURNS TABLE (ref_hash bytea, ref text, kind text, uri text, meta jsonb, indeterminate boolean)
LANGUAGE c STABLE COST 1000 ROWS 3 SET search_path = pg_catalog, pg_temp
AS 'MODULE_PATHNAME', 'credence_frozen_sources';
COMMENT ON FUNCTION credence.frozen_sources IS 'Internal: a snapshot''s sources; NULL stands for an erased one';

CREATE FUNCTION credence.frozen_meta(case_id text, snapshot_id text)
RETURNS jsonb LANGUAGE c STABLE COST 1000 SET search_path = pg_catalog, pg_temp
AS 'MODULE_PATHNAME', 'credence_frozen_meta';
COMMENT ON FUNCTION credence.frozen_meta IS 'Internal: a snapshot''s meta; NULL stands for an erased one';

CREATE FUNCTION credence.facts_of(case_id text)
RETURNS SETOF credence.decision_facts
LANGUAGE c STABLE COST 1000 ROWS 1 SET search_path = pg_catalog, pg_temp
AS 'MODULE_PATHNAME', 'credence_facts_of';
COMMENT ON FUNCTION credence.facts_of IS
    'Internal: a case''s rows of credence.decision_facts';

CREATE FUNCTION credence.standing_of(case_id text)
RETURNS TABLE (
    decision_seq bigint, verdict text, reasons text[], answers_changed boolean, sources_changed boolean,
    unknowns_changed boolean, oversight_changed boolean, agent_changed boolean, held_now boolean,
    reviewed_at timestamptz, reviewed_by text, review_verdict text, needs_review boolean)
LANGUAGE c STABLE COST 1000 ROWS 1 SET search_path = pg_catalog, pg_temp
AS 'MODULE_PATHNAME', 'credence_standing_of';
COMMENT ON FUNCTION credence.standing_of IS 'Internal: whether each of a case''s decisions still stands';

CREATE FUNCTION credence.changes_of(case_id text)
RETURNS TABLE (
    seq bigint, at timestamptz, trigger text, section text, change text, subject text, key text, ref text,
    before jsonb, after jsonb, field text, name text)
LANGUAGE c STABLE COST 1000 ROWS 10 SET search_path = pg_catalog, pg_temp
AS 'MODULE_PATHNAME', 'credence_changes_of';
COMMENT ON FUNCTION credence.changes_of IS 'Internal: the diff between each of a case''s freezes and the one before';

CREATE FUNCTION credence.holds_of(case_id text)
RETURNS TABLE (
    ref text, reason text, held_by text, intervention_point text, placed_at timestamptz, placed_by text,
    released boolean, released_by text, released_at timestamptz, released_as text, removed boolean, edited boolean,
    indeterminate boolean)
LANGUAGE c STABLE COST 1000 ROWS 1 SET search_path = pg_catalog, pg_temp
AS 'MODULE_PATHNAME', 'credence_holds_of';
COMMENT ON FUNCTION credence.holds_of IS 'Internal: each wording of each hold in a case''s journal';

CREATE FUNCTION credence.proposals_of(case_id text)
RETURNS TABLE (
    proposal_seq bigint, outcome text, detail jsonb, reason text, status text, proposed_by text, proposed_at timestamptz,
    answered_by text, answered_at timestamptz, note text, decision_seq bigint, scope jsonb)
LANGUAGE c STABLE COST 1000 ROWS 1 SET search_path = pg_catalog, pg_temp
AS 'MODULE_PATHNAME', 'credence_proposals_of';
COMMENT ON FUNCTION credence.proposals_of IS 'Internal: each proposal in a case''s journal, as it stands now';

CREATE FUNCTION credence.reviews_of(case_id text)
RETURNS TABLE (
    review_seq bigint, decision_seq bigint, outcome text, model text, verdict text, note text, reviewed_by text,
    reviewed_at timestamptz, snapshot_id text, latest boolean)
LANGUAGE c STABLE COST 1000 ROWS 1 SET search_path = pg_catalog, pg_temp
AS 'MODULE_PATHNAME', 'credence_reviews_of';
COMMENT ON FUNCTION credence.reviews_of IS 'Internal: each review in a case''s journal';

-- Npgsql, and so Power BI, fails a whole read if one numeric has more than 28 digits or places.
CREATE FUNCTION credence.as_number(value jsonb, may_round boolean DEFAULT true) RETURNS numeric
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    exact constant numeric := CASE jsonb_typeof(value) WHEN 'number' THEN value::numeric END;
    rounded constant numeric := CASE WHEN abs(exact) < 1e28 - 0.5
        THEN trim_scale(round(exact, 28 - length(ltrim(trunc(abs(exact))::text, '0')))) END;
BEGIN
    RETURN CASE WHEN may_round OR rounded = exact THEN rounded END;
END $$;
COMMENT ON FUNCTION credence.as_number IS 'Internal: a JSON number in at most 28 digits; NULL for any other value';
