-- What repeats a part of a view of credence_reports, for programs that were written before those.

CREATE FUNCTION credence.decisions_of(case_id text)
RETURNS TABLE (
    decision_table text, decision_key jsonb, snapshot_id text, decided_at timestamptz, decided_by text, held boolean,
    deleted_at timestamptz)
LANGUAGE c STABLE COST 1000 ROWS 1 SET search_path = pg_catalog, pg_temp
AS 'MODULE_PATHNAME', 'credence_decisions_of';
COMMENT ON FUNCTION credence.decisions_of IS 'Internal: a case''s rows of credence.decisions';

CREATE VIEW credence.decisions WITH (security_invoker) AS
SELECT * FROM (SELECT DISTINCT case_id FROM credence.events WHERE event LIKE 'decision.%') AS decided,
    credence.decisions_of(case_id);
COMMENT ON VIEW credence.decisions IS
    'Every decision ever recorded; held is its snapshot''s, and NULL where oversight was not recorded';

CREATE FUNCTION credence_assess_decisions(case_id text DEFAULT NULL)
RETURNS TABLE (
    case_id text, decision_table text, decision_key jsonb, snapshot_id text, decided_at timestamptz, decided_by text,
    held boolean, verdict text, reasons text[], not_compared text[], held_now boolean, deleted_at timestamptz)
LANGUAGE c STABLE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_assess_decisions';
COMMENT ON FUNCTION credence_assess_decisions(text) IS
    'Whether each decision of one case, or of every case, still stands';

CREATE FUNCTION credence_decisions_on_source(source_ref text, include_indeterminate boolean DEFAULT false)
RETURNS TABLE (
    case_id text, decision_table text, decision_key jsonb, snapshot_id text, decided_at timestamptz, decided_by text,
    held boolean, indeterminate boolean, deleted_at timestamptz)
LANGUAGE c STABLE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_decisions_on_source';
COMMENT ON FUNCTION credence_decisions_on_source(text, boolean) IS 'The decisions whose snapshot rested on a source';
