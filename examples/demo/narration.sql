-- The functions that print the demo's story. They are temporary, and an application needs none of them.

-- Sets what the extension says apart from the story.
CREATE FUNCTION pg_temp.shown(words text) RETURNS text
RETURN E'\n' || regexp_replace(words, '^', '    ', 'gn') || E'\n';

-- Freezes the case and says what changed since the freeze before.
CREATE FUNCTION pg_temp.freeze_and_explain(occasion text, meta jsonb) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    earlier text := credence_as_of('loan-7', clock_timestamp());
    later text := credence_snapshot('loan-7', occasion, meta) ->> 'id';
BEGIN
    RETURN pg_temp.shown(credence_render_diff(credence_diff(earlier, later)));
END $$;

-- Runs a statement of the agent's, and says why it was refused, or on which snapshot it decided.
CREATE FUNCTION pg_temp.attempt(statement text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    snapshot_id text;
    detail text;
    hint text;
BEGIN
    EXECUTE statement INTO STRICT snapshot_id;
    RETURN pg_temp.shown('Approved on snapshot ' || snapshot_id);
EXCEPTION WHEN SQLSTATE 'CR001' OR SQLSTATE 'CR002' OR insufficient_privilege THEN
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL, hint = PG_EXCEPTION_HINT;
    RETURN pg_temp.shown(concat_ws(E'\n', format('Refused (%s): %s', SQLSTATE, SQLERRM), detail, hint));
END $$;

CREATE FUNCTION pg_temp.review_queue() RETURNS text
RETURN pg_temp.shown(coalesce(
    (SELECT string_agg(
         array_to_string(format('Decision %s of %s: %s', decision_seq, case_id, verdict) || reasons, E'\n  '), E'\n')
     FROM credence_reports.review_queue),
    'The review queue is empty.'));
