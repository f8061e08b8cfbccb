-- Steps, by which a call takes effect once.
--
-- Where most cases have few steps, the planner may find a step through the index on (case_id, turn), which reads all
-- the steps of its case. So each look-up asks for an order that only the primary key gives. It compares with BETWEEN,
-- because with = the planner would drop that ORDER BY.

CREATE FUNCTION credence.require_not_erased(schema_name text, case_id text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$ BEGIN
    PERFORM set_config('search_path', format('%I, pg_temp', schema_name), true);
    PERFORM FROM steps WHERE (steps.case_id, call) = ($2, 'erase_case') ORDER BY step LIMIT 1;
    IF FOUND THEN
        RAISE EXCEPTION 'case % was erased', credence.quoted(case_id)
            USING ERRCODE = '55000', HINT = 'Nothing more is recorded for it. New work needs a new case.';
    END IF;
END $$;
COMMENT ON FUNCTION credence.require_not_erased IS 'Internal: refuses a case that was cleared from the ledger';

-- The step's row is written before its work, so a concurrent replay waits for it on the primary key. Calls other than
-- decide, which has the guard's lock, also compete for the case's next turn, and so run one at a time. A unique key
-- does that at every isolation level, and with no right but INSERT.
--
-- A batch takes the case's spellings only after the last turn is read, so the call that wins the next turn has seen all
-- the earlier ones.
CREATE FUNCTION credence.enter_step(
    schema_name text, case_id text, call text, step text, fingerprint text, changes jsonb DEFAULT NULL,
    OUT is_replay boolean, OUT first_fingerprint text, OUT refs jsonb, OUT spelled jsonb)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    next_turn bigint;
    lost_turn bigint;
BEGIN
    PERFORM set_config('search_path', format('%I, pg_temp', schema_name), true);
    IF octet_length(step) NOT BETWEEN 1 AND 1000 THEN
        RAISE EXCEPTION 'a step must have 1 to 1000 bytes, not %', octet_length(step) USING ERRCODE = '22023';
    ELSIF NOT EXISTS (SELECT FROM cases WHERE cases.case_id = $2) THEN
        RAISE EXCEPTION 'case % does not exist', credence.quoted(case_id)
            USING ERRCODE = 'P0002', HINT = 'Check the id. To create the case, give the change "open" a title.';
    END IF;
    LOOP
        -- Both are read at one instant, so that a lost turn is followed by a higher one or by the step itself.
        SELECT taken.step IS NOT NULL, taken.request_hash, taken.result, last.turn + 1
        INTO is_replay, first_fingerprint, refs, next_turn
        FROM coalesce(
            (SELECT turn FROM steps WHERE steps.case_id = $2 AND turn IS NOT NULL ORDER BY turn DESC LIMIT 1),
            0) AS last (turn)
        LEFT JOIN (
            SELECT steps.step, request_hash, result FROM steps
            WHERE (steps.case_id, steps.call) = ($2, $3) AND steps.step BETWEEN $4 AND $4 ORDER BY steps.step LIMIT 1
            ) AS taken ON true;
        EXIT WHEN is_replay;
        IF next_turn = lost_turn THEN
            RAISE EXCEPTION 'a policy hides some of the steps of case %', credence.quoted(case_id) USING ERRCODE = '42501';
        ELSIF changes IS NOT NULL THEN
            spelled := credence.spelled_as_in_case(schema_name, case_id, changes);
            refs := credence.refs_of_changes(spelled);
        END IF;
        INSERT INTO steps (case_id, call, step, turn, request_hash, result)
        VALUES ($2, $3, $4, CASE WHEN $3 <> 'decide' THEN next_turn END, $5, refs) ON CONFLICT DO NOTHING;
        EXIT WHEN FOUND;
        lost_turn := next_turn;
    END LOOP;
    -- A trigger refuses a new step of a case that was cleared, once the upgrade has added it. A replay writes nothing.
    IF is_replay OR @extschema@.credence_format() < 3 THEN
        PERFORM credence.require_not_erased(schema_name, case_id);
    END IF;
END $$;
COMMENT ON FUNCTION credence.enter_step IS 'Internal: notes a step with the refs of its batch, or finds it taken';

-- The hint must not send a model to a new step, where it would do the work twice.
CREATE FUNCTION credence.refuse_other_work(case_id text, step text, work text, first_result jsonb) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$ BEGIN
    RAISE EXCEPTION 'step % of case % was already taken, with %', credence.quoted(step), credence.quoted(case_id), work
        USING ERRCODE = 'CR003', DETAIL = coalesce(first_result, 'null')::text,
            HINT = 'What was recorded first stays. Read the case, and go on from there.';
END $$;
COMMENT ON FUNCTION credence.refuse_other_work IS 'Internal: refuses a step that was used for other work';
