-- What ledger.erase_case does.

CREATE FUNCTION credence.erase_ledger_case(schema_name text, case_id text, reason text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    hidden text;
    is_held boolean;
    cited text[];
BEGIN
    PERFORM credence.require_administrator('erase a case'), credence.require_argument('case_id', case_id),
        credence.require_argument('reason', reason);
    IF current_setting('transaction_isolation') IN ('repeatable read', 'serializable') THEN
        RAISE EXCEPTION 'a case can be cleared from the ledger only under READ COMMITTED' USING ERRCODE = '55000',
            DETAIL = 'This transaction would miss the rows that were written after it began.',
            HINT = 'Call it after BEGIN ISOLATION LEVEL READ COMMITTED.';
    END IF;
    PERFORM set_config('search_path', format('%I, pg_temp', schema_name), true);
    SELECT name INTO hidden FROM unnest('{cases, claims, sources, evidence, relations, findings, obligations, holds,
        blockers, steps, decisions}'::text[]) AS name WHERE row_security_active(name);
    IF FOUND THEN
        RAISE EXCEPTION 'row-level security on %.% may hide rows from the erasure', quote_ident(schema_name), hidden
            USING ERRCODE = '42501', HINT = 'Erase as a superuser, or as an administrator with BYPASSRLS.';
    ELSIF NOT EXISTS (SELECT FROM cases WHERE cases.case_id = $2) THEN
        RAISE EXCEPTION 'case % does not exist', credence.quoted(case_id)
            USING ERRCODE = 'P0002', HINT = 'credence_erase erases the record of a case that was deleted.';
    END IF;
    PERFORM credence.enter_step(schema_name, case_id, 'erase_case', 'erase', NULL);
    -- Every insert for the case shares this row's lock through its foreign key, so none is under way from here on.
    PERFORM FROM cases WHERE cases.case_id = $2 FOR UPDATE;
    BEGIN
        is_held := EXISTS (SELECT FROM holds WHERE holds.case_id = $2 AND released_at IS NULL)
            OR (@extschema@.credence_current_payload(case_id, host => 'null') #>> '{oversight, held}')::boolean;
    EXCEPTION WHEN data_exception OR program_limit_exceeded OR object_not_in_prerequisite_state THEN
        is_held := NULL;
    END;
    IF is_held IS NOT FALSE THEN
        RAISE EXCEPTION 'case % %, so it cannot be erased', credence.quoted(case_id),
                CASE WHEN is_held THEN 'is held' ELSE 'may be held' END
            USING ERRCODE = 'CR002', HINT = CASE WHEN is_held THEN 'Wait until a person releases the case.'
                ELSE 'Its oversight cannot be read. Run credence_check().' END;
    END IF;
    -- The fence now journals any hold that it never saw, so that the erasure is the last event.
    UPDATE holds SET ref = ref WHERE holds.case_id = $2;
    cited := ARRAY(
        SELECT source_ref FROM evidence WHERE evidence.case_id = $2
        UNION SELECT ref FROM credence.cited_sources WHERE cited_sources.case_id = $2);

    -- Only once the record is erased do the triggers let decisions and holds be blanked.
    PERFORM @extschema@.credence_erase(case_id, reason);
    UPDATE decisions SET outcome = NULL, meta = NULL, scope = NULL, detail = NULL WHERE decisions.case_id = $2;
    UPDATE holds SET held_by = '', reason = '', intervention_point = NULL, released_by = NULL WHERE holds.case_id = $2;
    UPDATE steps SET request_hash = NULL, result = NULL WHERE steps.case_id = $2;
    -- With its blockers gone, the case must not look as if the agent may act on it.
    UPDATE cases SET title = NULL, autonomous = nullif(autonomous, true) WHERE cases.case_id = $2;
    DELETE FROM claims WHERE claims.case_id = $2;
    DELETE FROM relations WHERE relations.case_id = $2;
    DELETE FROM findings WHERE findings.case_id = $2;
    DELETE FROM obligations WHERE obligations.case_id = $2;
    DELETE FROM blockers WHERE blockers.case_id = $2;
    -- The lock waits for other cases that are citing one of these right now, and the next statement sees them.
    PERFORM FROM sources WHERE ref = ANY (cited) ORDER BY ref FOR UPDATE;
    DELETE FROM sources WHERE ref = ANY (cited) AND NOT EXISTS (SELECT FROM evidence WHERE source_ref = sources.ref);
END $$;
COMMENT ON FUNCTION credence.erase_ledger_case IS 'Internal: the body of ledger.erase_case';
