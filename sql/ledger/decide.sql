-- What ledger.decide does.

CREATE FUNCTION credence.decide_once(
    schema_name text, case_id text, step text, outcome text, read text, meta jsonb, scope jsonb, detail jsonb)
RETURNS jsonb LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    guarded constant text := format('%I.decisions', schema_name);
    decision_key constant jsonb := jsonb_build_object('case_id', case_id, 'step', step);
    result jsonb;
BEGIN
    PERFORM credence.require_level('writer', 'make a guarded decision'), credence.require_argument('case_id', case_id),
        credence.require_argument('step', step), credence.require_argument('outcome', outcome);
    IF outcome ~ '^[[:space:]]*$' THEN
        RAISE EXCEPTION 'outcome must not be blank' USING ERRCODE = '22023';
    END IF;
    PERFORM set_config('search_path', format('%I, pg_temp', schema_name), true);
    IF NOT (credence.take_step(schema_name, case_id, 'decide', step, to_jsonb(outcome), NULL)).is_replay THEN
        INSERT INTO decisions (case_id, step, outcome, snapshot_id, meta, scope, detail)
        VALUES ($2, $3, $4, $5, nullif($6, 'null'), nullif($7, 'null'), $8);
    END IF;
    -- The journal has the first result, whatever has become of the row since.
    SELECT jsonb_build_object('decisionSeq', seq, 'snapshotId', snapshot_id) INTO result FROM credence.events AS recorded
    WHERE recorded.case_id = $2 AND event = 'decision.recorded' AND recorded.detail ? 'guard'
        AND jsonb_hash(recorded.detail -> 'key') = jsonb_hash(decision_key) AND recorded.detail -> 'key' = decision_key
        -- The name outlives a new guard, and the guard outlives a new name.
        AND (recorded.detail ->> 'table' = guarded OR recorded.detail ->> 'guard' = (
            SELECT arguments[1] FROM credence.guards() WHERE relation = guarded::regclass))
    ORDER BY seq LIMIT 1;
    IF NOT FOUND THEN
        RAISE EXCEPTION 'the journal has no decision for step % of case %', to_json(step), to_json(case_id)
            USING ERRCODE = '55000', DETAIL = format('The guard of %s is off, or was at the time.', guarded),
                HINT = 'Ask an administrator to run credence_check().';
    END IF;
    RETURN result;
END $$;
COMMENT ON FUNCTION credence.decide_once IS 'Internal: the body of ledger.decide';
