-- What repeats a part of a view of credence_reports, for programs that were written before those.

-- A window pairs each decision with its deletion. A join would take quadratic time whenever statistics are stale.
CREATE VIEW credence.decisions WITH (security_invoker) AS
SELECT case_id, detail ->> 'table' AS decision_table, detail -> 'key' AS decision_key, snapshot_id, at AS decided_at,
    actor AS decided_by, (detail ->> 'held')::boolean AS held, deleted_at
FROM (
    SELECT *, min(at) FILTER (WHERE event = 'decision.deleted') OVER same_decision AS deleted_at
    FROM credence.events
    WHERE event LIKE 'decision.%'
    WINDOW same_decision AS (PARTITION BY case_id, snapshot_id, coalesce((detail ->> 'recordedSeq')::bigint, seq))
) AS paired
WHERE event = 'decision.recorded';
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
