-- What the console reads besides the views. Anyone may call these, so each checks the caller's level and tenancy.

-- A reader can already read every event, content and payload of a case that they reach. This gives them all at once.
CREATE FUNCTION credence.record_of(case_id text)
RETURNS SETOF text LANGUAGE c STABLE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_record_of';
COMMENT ON FUNCTION credence.record_of IS 'Internal: the bundle of a case that the caller reaches';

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
