-- Questions about the record. The views are security_invoker, so the policies on the journal apply through them.

CREATE VIEW credence.timeline WITH (security_invoker) AS
SELECT case_id, seq, event, snapshot_id, trigger, actor, at, detail, prev_hash, hash,
    (SELECT earlier.snapshot_id FROM credence.events AS earlier
     WHERE earlier.case_id = this.case_id AND earlier.seq < this.seq AND earlier.event LIKE 'snapshot.%'
     ORDER BY earlier.seq DESC LIMIT 1) AS previous_snapshot_id
FROM credence.events AS this;
COMMENT ON VIEW credence.timeline IS 'The journal, each row with the state that was frozen last before it';

-- A window pairs each decision with its deletion. As a join, that took quadratic time whenever statistics were stale.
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

CREATE FUNCTION credence_assess(
    snapshot_id text, meta jsonb DEFAULT NULL, host jsonb DEFAULT NULL, scope jsonb DEFAULT NULL)
RETURNS jsonb LANGUAGE c STABLE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_assess';
COMMENT ON FUNCTION credence_assess(text, jsonb, jsonb, jsonb) IS
    'Whether a snapshot still stands against the live state; writes nothing';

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

CREATE FUNCTION credence_diff_rows(diff jsonb)
RETURNS TABLE (section text, change text, subject text, key text, ref text, before jsonb, after jsonb, field text)
LANGUAGE c IMMUTABLE PARALLEL SAFE ROWS 20 SET search_path = pg_catalog, pg_temp
AS 'MODULE_PATHNAME', 'credence_diff_rows';
COMMENT ON FUNCTION credence_diff_rows(jsonb) IS 'A diff as a row for each change and each flag';

CREATE FUNCTION credence_as_of(case_id text, at timestamptz)
RETURNS text LANGUAGE c STABLE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_as_of';
COMMENT ON FUNCTION credence_as_of(text, timestamptz) IS 'The id of the state last frozen at that time, or NULL';

CREATE FUNCTION credence_history(case_id text, subject text, key text, after_seq bigint DEFAULT 0)
RETURNS TABLE (seq bigint, at timestamptz, snapshot_id text, status text, value jsonb, tied boolean)
LANGUAGE c STABLE ROWS 20 SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_history';
COMMENT ON FUNCTION credence_history(text, text, text, bigint) IS
    'Each frozen change of the effective answer for a subject and key';

CREATE FUNCTION credence_event_content(case_id text, seq bigint)
RETURNS jsonb LANGUAGE c STABLE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_event_content';
COMMENT ON FUNCTION credence_event_content(text, bigint) IS
    'What people and applications wrote for an event; NULL if it has no content';
