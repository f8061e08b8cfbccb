-- What ledger.decide does.

CREATE FUNCTION credence.read_detail(detail jsonb)
RETURNS jsonb LANGUAGE c IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp
AS 'MODULE_PATHNAME', 'credence_read_detail';
COMMENT ON FUNCTION credence.read_detail IS 'Internal: the object that a string spells, or else the value as it is';

CREATE FUNCTION credence.result_of_decision(decisions regclass, case_id text, step text, is_replay boolean)
RETURNS jsonb LANGUAGE c VOLATILE SET search_path = pg_catalog, pg_temp
AS 'MODULE_PATHNAME', 'credence_result_of_decision';
COMMENT ON FUNCTION credence.result_of_decision IS
    'Internal: what a step first decided, or NULL, and whether to act on it; refuses a replay after a hold or an overturn';

CREATE FUNCTION credence.decide_once(
    schema_name text, case_id text, step text, outcome text, read text, meta jsonb, scope jsonb, detail jsonb)
RETURNS jsonb LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off AS $$
DECLARE
    guarded constant text := format('%I.decisions', schema_name);
    meaning constant text := @extschema@.credence_hash(to_jsonb(coalesce(credence.folded(outcome), '')));
    taken record;
    is_same_work boolean;
    result jsonb;
BEGIN
    PERFORM credence.require_level('writer', 'make a guarded decision'), credence.require_argument('case_id', case_id),
        credence.require_argument('step', step), credence.require_argument('outcome', outcome);
    IF credence.folded(outcome) = '' THEN
        RAISE EXCEPTION 'outcome must not be blank' USING ERRCODE = '22023';
    ELSIF credence.folded(read) = '' THEN
        RAISE EXCEPTION 'read must not be blank' USING ERRCODE = '22023', HINT = 'Pass the read that credence_read gave.';
    END IF;
    PERFORM set_config('search_path', format('%I, pg_temp', schema_name), true);
    taken := credence.enter_step(schema_name, case_id, 'decide', step, meaning);
    IF NOT taken.is_replay THEN
        INSERT INTO decisions (case_id, step, outcome, snapshot_id, meta, scope, detail)
        VALUES ($2, $3, $4, $5, nullif($6, 'null'), nullif($7, 'null'), credence.read_detail($8));
    END IF;
    -- A step of format 2 has the hash of its outcome as that was spelled.
    is_same_work := NOT taken.is_replay
        OR (taken.first_fingerprint IN (meaning, @extschema@.credence_hash(to_jsonb(outcome)))) IS TRUE;
    -- The journal has the first result, whatever has become of the row since.
    result := credence.result_of_decision(guarded::regclass, case_id, step, taken.is_replay AND is_same_work)
        || jsonb_build_object('replayed', taken.is_replay);
    IF result IS NULL THEN
        RAISE EXCEPTION 'the journal has no decision for step % of case %', credence.quoted(step), credence.quoted(case_id)
            USING ERRCODE = '55000', DETAIL = format('The guard of %s is off, or was at the time.', guarded),
                HINT = 'Ask an administrator to run credence_check().';
    END IF;
    -- The record lacks these if it was erased, or if the guard was told to leave them out. The row may have been
    -- edited since, so nobody may act on a replay of it.
    IF NOT result ?& '{outcome, detail}' THEN
        SELECT jsonb_build_object('outcome', decided.outcome, 'detail', decided.detail) || result
            || CASE WHEN taken.is_replay THEN '{"mayAct": false}' ELSE '{}' END::jsonb INTO result
        FROM (SELECT) AS always LEFT JOIN decisions AS decided ON (decided.case_id, decided.step) = ($2, $3);
    END IF;
    IF NOT is_same_work THEN
        PERFORM credence.refuse_other_work(case_id, step, 'another outcome', result);
    END IF;
    RETURN result;
END $$;
COMMENT ON FUNCTION credence.decide_once IS 'Internal: the body of ledger.decide';
