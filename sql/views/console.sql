-- What the console reads besides the views. Anyone may call these, so each checks the caller's level and tenancy.

-- A reader can already read every event, content and payload of a case that they reach. This gives them all at once.
CREATE FUNCTION credence.record_of(case_id text)
RETURNS SETOF text LANGUAGE c STABLE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_record_of';
COMMENT ON FUNCTION credence.record_of IS 'Internal: the bundle of a case that the caller reaches';

-- crates/core/src/excerpt.rs has the questions. The answer is JSON.
CREATE FUNCTION credence.about_case(case_id text, question jsonb)
RETURNS text LANGUAGE c STABLE COST 1000 SET search_path = pg_catalog, pg_temp
AS 'MODULE_PATHNAME', 'credence_about_case';
COMMENT ON FUNCTION credence.about_case IS 'Internal: what a page shows of a case that the caller reaches';

-- A scan of credence_reports.proposals replays every case. This reads one index, once.
CREATE FUNCTION credence.waiting_proposals(of_case text)
RETURNS TABLE (case_id text, seq bigint, at timestamptz, outcome text, snapshot_id text)
LANGUAGE c STABLE ROWS 100 SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_waiting_proposals';
COMMENT ON FUNCTION credence.waiting_proposals IS
    'Internal: the proposals that are neither answered nor erased, in one of the caller''s cases, or for NULL in all';

-- A scan of credence_reports.cases reads every case's ledger. This reads one bound relation, once.
CREATE FUNCTION credence.cases_that_are(state text)
RETURNS SETOF text LANGUAGE c STABLE SET search_path = pg_catalog, pg_temp
AS 'MODULE_PATHNAME', 'credence_cases_that_are';
COMMENT ON FUNCTION credence.cases_that_are IS
    'Internal: the caller''s cases that are live, held or overdue; an error if the ledger does not record that';

CREATE FUNCTION credence.queue_lags()
RETURNS text LANGUAGE c STABLE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_queue_lags';
COMMENT ON FUNCTION credence.queue_lags IS
    'Internal: NULL if the review queue follows every change at once; else whether the last sweep is recent or old';
