-- What ledger.correct does. src/oversight/correction.rs freezes the case between these two steps, and after the second.

CREATE FUNCTION credence.begin_correction(schema_name text, case_id text, changes jsonb) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$ BEGIN
    PERFORM credence.require_changes(changes);
    PERFORM set_config('search_path', format('%I, pg_temp', schema_name), true);
    -- Every insert for the case shares this row's lock through its foreign key, so no batch of the agent's comes between.
    PERFORM FROM cases WHERE cases.case_id = $2 FOR UPDATE;
    IF EXISTS (SELECT FROM steps WHERE (steps.case_id, call) = ($2, 'erase_case')) THEN
        RAISE EXCEPTION 'case % was erased', to_json(case_id)
            USING ERRCODE = '55000', HINT = 'Nothing more is recorded for it. New work needs a new case.';
    END IF;
END $$;
COMMENT ON FUNCTION credence.begin_correction IS 'Internal: checks a correction, and waits for the case''s other writers';

-- Unlike an agent, a person may lower a claim's status, and replaces claims of any strength.
CREATE FUNCTION credence.write_correction(schema_name text, case_id text, changes jsonb, OUT refs jsonb, OUT items jsonb)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    asserted jsonb;
    withdrawn jsonb;
    statuses jsonb;
BEGIN
    PERFORM credence.require_level('overseer', 'correct a case');
    PERFORM set_config('search_path', format('%I, pg_temp', schema_name), true);
    refs := credence.refs_of_changes(changes);
    SELECT jsonb_agg(item - 'replace' || jsonb_build_object('status', status) ORDER BY place),
        jsonb_object_agg(refs -> 'claims' ->> place::int, status ORDER BY place)
    INTO asserted, statuses
    FROM credence.items_of(changes -> 'claims'), coalesce(credence.claim_status(item ->> 'status'), 'verified') AS status;
    SELECT coalesce(nullif(changes -> 'withdraw', 'null'), '[]') || coalesce(jsonb_agg(ref), '[]') INTO withdrawn FROM claims
    WHERE claims.case_id = $2 AND withdrawn_at IS NULL AND NOT statuses ? ref
        AND (credence.folded(subject), credence.folded(key)) IN (
            SELECT credence.folded(item ->> 'subject'), credence.folded(item ->> 'key')
            FROM credence.items_of(changes -> 'claims') WHERE item -> 'replace' = 'true');
    UPDATE claims SET status = statuses ->> ref WHERE claims.case_id = $2 AND withdrawn_at IS NULL AND statuses ? ref;
    PERFORM credence.write_changes(
        schema_name, case_id, changes || jsonb_build_object('claims', asserted, 'withdraw', withdrawn), refs);

    WITH named AS MATERIALIZED (
        SELECT kind, item #>> '{}' AS ref FROM (VALUES ('claim', refs -> 'claims'), ('claim', withdrawn),
            ('unknown', refs -> 'unknowns'), ('unknown', changes -> 'resolve'),
            ('obligation', refs -> 'obligations'), ('obligation', changes -> 'met')) AS lists (kind, list),
            credence.items_of(list)),
    present AS (
        SELECT 'claim' AS kind, ref, subject, key, value, withdrawn_at IS NULL AS "inForce" FROM claims
        WHERE claims.case_id = $2
        UNION ALL
        SELECT 'unknown', ref, subject, key, to_jsonb(summary), status = 'open' FROM findings WHERE findings.case_id = $2
        UNION ALL
        SELECT 'obligation', ref, NULL, NULL, to_jsonb(description), status = 'open' FROM obligations
        WHERE obligations.case_id = $2)
    SELECT coalesce(jsonb_agg(present ORDER BY NOT "inForce", kind, ref COLLATE "C"), '[]') INTO items
    FROM (
        SELECT * FROM present WHERE (kind, ref) IN (TABLE named)
        UNION SELECT * FROM present WHERE ref ~ '^claim:[0-9a-f]{64}$' AND (kind, left(ref, 18)) IN (TABLE named)) AS present;
END $$;
COMMENT ON FUNCTION credence.write_correction IS 'Internal: writes a person''s batch, and lists the rows that it named';

CREATE FUNCTION credence.correct_case(schema_name text, case_id text, changes jsonb, read text, note text)
RETURNS jsonb LANGUAGE c VOLATILE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_correct_case';
COMMENT ON FUNCTION credence.correct_case IS 'Internal: the body of ledger.correct';
