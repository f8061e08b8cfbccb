-- Questions about the record. The view is security_invoker, so the policies on the journal apply through it.

CREATE VIEW credence.timeline WITH (security_invoker) AS
SELECT case_id, seq, event, snapshot_id, trigger, actor, at, detail, prev_hash, hash,
    (SELECT earlier.snapshot_id FROM credence.events AS earlier
     WHERE earlier.case_id = this.case_id AND earlier.seq < this.seq AND earlier.event LIKE 'snapshot.%'
     ORDER BY earlier.seq DESC LIMIT 1) AS previous_snapshot_id
FROM credence.events AS this;
COMMENT ON VIEW credence.timeline IS 'The journal, each row with the state that was frozen last before it';

CREATE FUNCTION credence_assess(
    snapshot_id text, meta jsonb DEFAULT NULL, host jsonb DEFAULT NULL, scope jsonb DEFAULT NULL)
RETURNS jsonb LANGUAGE c STABLE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_assess';
COMMENT ON FUNCTION credence_assess(text, jsonb, jsonb, jsonb) IS
    'Whether a snapshot still stands against the live state; writes nothing';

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
