-- What ledger.apply does.

CREATE FUNCTION credence.check_changes(changes jsonb)
RETURNS void LANGUAGE c IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp
AS 'MODULE_PATHNAME', 'credence_check_changes';
COMMENT ON FUNCTION credence.check_changes IS 'Internal: refuses changes that do not fit their JSON Schema';

CREATE FUNCTION credence.items_of(list jsonb) RETURNS TABLE (item jsonb, place bigint)
LANGUAGE sql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT item, number - 1 FROM jsonb_array_elements(nullif(list, 'null')) WITH ORDINALITY AS items (item, number)
$$;
COMMENT ON FUNCTION credence.items_of IS 'Internal: the items of a list that may be null, counted from 0';

CREATE FUNCTION credence.claim_strength(status text) RETURNS integer
LANGUAGE sql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT array_position('{assumed, inferred, reported, verified}', status)
$$;
COMMENT ON FUNCTION credence.claim_strength IS 'Internal: orders the statuses, weakest first';

-- PostgreSQL alone would also take "tomorrow" and "1/2/31", and would read them by the session's settings.
CREATE FUNCTION credence.due_time(written text, place bigint) RETURNS timestamptz
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    parts constant text[] := regexp_match(
        written, $r$^(\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?)?)(Z|[+-]\d\d(?::?\d\d)?)?\Z$r$, 'i');
BEGIN
    IF written IS NOT NULL AND parts IS NULL THEN
        RAISE invalid_datetime_format;
    END IF;
    RETURN (parts[1] || ' ' || coalesce(parts[2], 'Z'))::timestamptz;
EXCEPTION WHEN data_exception THEN
    RAISE EXCEPTION 'changes.obligations[%].dueAt must be an ISO 8601 date or time, not %', place, to_json(written)
        USING ERRCODE = '22023', HINT = 'Write it as 2031-03-01, or as 2031-03-01T12:00:00Z.';
END $$;
COMMENT ON FUNCTION credence.due_time IS 'Internal: reads the dueAt of an obligation; without an offset it is in UTC';

-- The step's row is written before its work, so a concurrent replay waits for it on the primary key. Calls other than
-- decide, which has the guard's lock, also compete for the case's next turn, and so run one at a time. A unique key
-- does that at every isolation level, and with no right but INSERT.
CREATE FUNCTION credence.take_step(
    schema_name text, case_id text, call text, step text, request jsonb, INOUT result jsonb, OUT is_replay boolean)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    request_id constant text := @extschema@.credence_hash(request);
    earlier record;
    next_turn bigint;
    lost_turn bigint;
BEGIN
    PERFORM set_config('search_path', format('%I, pg_temp', schema_name), true);
    IF octet_length(step) NOT BETWEEN 1 AND 1000 THEN
        RAISE EXCEPTION 'a step must have 1 to 1000 bytes, not %', octet_length(step) USING ERRCODE = '22023';
    ELSIF NOT EXISTS (SELECT FROM cases WHERE cases.case_id = $2) THEN
        RAISE EXCEPTION 'case % does not exist', to_json(case_id)
            USING ERRCODE = 'P0002', HINT = 'The change "open" creates a case.';
    END IF;
    LOOP
        -- Both are read at one instant, so that a lost turn is followed by a higher one or by the step itself.
        SELECT taken.request_hash, taken.result, taken.step IS NOT NULL AS is_taken, last.turn INTO earlier
        FROM (SELECT coalesce(max(turn), 0) AS turn FROM steps WHERE steps.case_id = $2) AS last
        LEFT JOIN steps AS taken ON (taken.case_id, taken.call, taken.step) = ($2, $3, $4);
        is_replay := earlier.is_taken;
        EXIT WHEN is_replay;
        next_turn := earlier.turn + 1;
        IF next_turn = lost_turn THEN
            RAISE EXCEPTION 'a policy hides some of the steps of case %', to_json(case_id) USING ERRCODE = '42501';
        END IF;
        INSERT INTO steps (case_id, call, step, turn, request_hash, result)
        VALUES ($2, $3, $4, CASE WHEN $3 <> 'decide' THEN next_turn END, request_id, $6) ON CONFLICT DO NOTHING;
        EXIT WHEN FOUND;
        lost_turn := next_turn;
    END LOOP;
    -- This comes after the insert, which may have waited for the erasure.
    IF call = 'erase_case' THEN
        RETURN;
    ELSIF EXISTS (SELECT FROM steps WHERE (steps.case_id, steps.call) = ($2, 'erase_case')) THEN
        RAISE EXCEPTION 'case % was erased', to_json(case_id)
            USING ERRCODE = '55000', HINT = 'Nothing more is recorded for it. New work needs a new case.';
    ELSIF is_replay AND earlier.request_hash IS DISTINCT FROM request_id THEN
        RAISE EXCEPTION 'step % of case % was already taken, with %', to_json(step), to_json(case_id),
                CASE call WHEN 'decide' THEN 'another outcome' ELSE 'other changes' END
            USING ERRCODE = '22023', HINT = 'What was recorded first stays. Give new work a step of its own.';
    ELSIF is_replay THEN
        result := earlier.result;
    END IF;
END $$;
COMMENT ON FUNCTION credence.take_step IS 'Internal: notes a step with its result, or gives the result that it had';

CREATE FUNCTION credence.apply_claims(schema_name text, case_id text, batch jsonb) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    given jsonb;
    given_status text;
    asserted text;
    source jsonb;
    replaced jsonb;
    is_agent constant boolean := credence.is_agent(quote_ident(current_user)::regrole);
BEGIN
    PERFORM set_config('search_path', format('%I, pg_temp', schema_name), true);
    FOR given IN SELECT item FROM credence.items_of(batch) LOOP
        given_status := credence.claim_status(given ->> 'status');
        asserted := credence.claim_ref(given ->> 'subject', given ->> 'key', given -> 'value');
        -- An agent that reads a fact again which a person has set or verified made no mistake, but may add nothing to it.
        IF is_agent AND credence.correction_in_the_way($2, 'claim', asserted) IS NOT NULL THEN
            PERFORM FROM claims WHERE (claims.case_id, ref) = ($2, asserted) AND withdrawn_at IS NULL FOR SHARE;
            CONTINUE WHEN FOUND;
        END IF;
        -- A stronger claim in force is left alone, so that a policy may protect it: an upsert asks the policy even if
        -- its own WHERE is false. That WHERE is for a claim that is verified meanwhile.
        INSERT INTO claims AS claim (case_id, subject, key, value, status, detail)
        SELECT $2, given ->> 'subject', given ->> 'key', given -> 'value', coalesce(given_status, 'reported'),
            nullif(given -> 'detail', 'null')
        WHERE NOT EXISTS (
            SELECT FROM claims WHERE (claims.case_id, ref) = ($2, asserted) AND withdrawn_at IS NULL
                AND credence.claim_strength(status) > credence.claim_strength(coalesce(given_status, 'reported')))
        ON CONFLICT ON CONSTRAINT claims_pkey DO UPDATE SET
            status = coalesce(given_status, claim.status), detail = coalesce(excluded.detail, claim.detail)
        WHERE claim.withdrawn_at IS NULL
            AND credence.claim_strength(claim.status) <= credence.claim_strength(excluded.status);
        IF NOT FOUND THEN
            PERFORM credence.bring_back_claim(schema_name, $2, asserted, given_status, nullif(given -> 'detail', 'null'));
            CONTINUE WHEN is_agent
                AND EXISTS (SELECT FROM claims WHERE (claims.case_id, ref, status) = ($2, asserted, 'verified'));
        END IF;
        FOR source IN SELECT item FROM credence.items_of(given -> 'sources') LOOP
            INSERT INTO evidence AS link (case_id, claim_ref, source_ref)
            VALUES ($2, asserted,
                add_source(source ->> 'kind', source ->> 'uri', coalesce(nullif(source -> 'meta', 'null'), '{}')))
            ON CONFLICT ON CONSTRAINT evidence_pkey DO UPDATE SET retracted_at = NULL
                WHERE link.retracted_at IS NOT NULL;
        END LOOP;
    END LOOP;
    IF batch @> '[{"replace": true}]' THEN
        -- One statement reads the case once, however many claims replace others. None replaces a later one, and each
        -- has the strength that the batch gives it, so that a guess cannot borrow that of a claim which it repeats.
        WITH listed AS MATERIALIZED (
            SELECT item ->> 'subject' AS subject, item ->> 'key' AS key, place, item -> 'replace' = 'true' AS replaces,
                credence.claim_ref(item ->> 'subject', item ->> 'key', item -> 'value') AS ref,
                coalesce(credence.claim_status(item ->> 'status'), 'reported') AS status
            FROM credence.items_of(batch)),
        ranked AS (
            SELECT *, max(place) OVER (PARTITION BY ref) AS last_place, max(place) FILTER (WHERE replaces) OVER (
                PARTITION BY subject, key ORDER BY credence.claim_strength(status) DESC) AS replaced_at
            FROM (
                TABLE listed UNION ALL
                SELECT subject, key, -1, false, ref, status FROM claims
                WHERE claims.case_id = $2 AND withdrawn_at IS NULL) AS old_and_new)
        SELECT jsonb_object_agg(ref, status) INTO replaced FROM ranked WHERE place = -1 AND last_place < replaced_at;
        -- The status is compared again, for a claim that is verified meanwhile.
        UPDATE claims SET withdrawn_at = now()
        WHERE claims.case_id = $2 AND withdrawn_at IS NULL AND status = replaced ->> ref;
    END IF;
END $$;
COMMENT ON FUNCTION credence.apply_claims IS 'Internal: puts a batch''s claims in force, and never lowers a status';

CREATE FUNCTION credence.close_items(schema_name text, case_id text, member text, refs jsonb) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    kind record;
    given record;
    is_open boolean;
    whole_refs jsonb;
BEGIN
    SELECT *, format('%I.%I', schema_name, table_name) AS relation INTO kind FROM (VALUES
        ('withdraw', 'claim', 'claims', 'withdrawn_at IS NULL', 'withdrawn_at = now()'),
        ('resolve', 'unknown', 'findings', $w$status = 'open'$w$, $w$status = 'resolved'$w$),
        ('met', 'obligation', 'obligations', $w$status = 'open'$w$, $w$status = 'met'$w$)
        ) AS kinds (name, noun, table_name, in_force, closing) WHERE name = member;
    FOR given IN SELECT item #>> '{}' AS ref, place FROM credence.items_of(refs) LOOP
        -- A brief shows a generated ref cut short. That is enough as long as it fits only one claim.
        IF member = 'withdraw' AND given.ref ~ '^claim:[0-9a-f]{12}$' THEN
            IF whole_refs IS NULL THEN
                EXECUTE format($q$SELECT coalesce(jsonb_object_agg(short, ref), '{}') FROM (
                    SELECT left(ref, 18) AS short, min(ref) AS ref FROM %s WHERE case_id = $1
                    GROUP BY 1 HAVING count(*) = 1) AS unambiguous$q$, kind.relation) INTO whole_refs USING case_id;
            END IF;
            given.ref := coalesce(whole_refs ->> given.ref, given.ref);
        END IF;
        EXECUTE format('UPDATE %s SET %s WHERE (case_id, ref) = ($1, $2) AND %s',
            kind.relation, kind.closing, kind.in_force) USING case_id, given.ref;
        EXECUTE format('SELECT %s FROM %s WHERE (case_id, ref) = ($1, $2)', kind.in_force, kind.relation)
        INTO is_open USING case_id, given.ref;
        IF is_open IS NULL THEN
            RAISE EXCEPTION 'case % has no % %', to_json(case_id), kind.noun, to_json(given.ref)
                USING ERRCODE = 'P0002', DETAIL = format('It is named at changes.%s[%s].', member, given.place);
        ELSIF is_open THEN
            RAISE EXCEPTION 'permission denied to change % %', kind.noun, to_json(given.ref)
                USING ERRCODE = '42501', DETAIL = format('A policy on %s protects it.', kind.relation);
        END IF;
    END LOOP;
END $$;
COMMENT ON FUNCTION credence.close_items IS 'Internal: withdraws claims, resolves unknowns or marks obligations as met';

-- A model that must fill in every member writes "" for a ref that it does not need.
CREATE FUNCTION credence.refs_of_changes(changes jsonb) RETURNS jsonb
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT jsonb_build_object(
        'claims', ARRAY(
            SELECT credence.claim_ref(item ->> 'subject', item ->> 'key', item -> 'value')
            FROM credence.items_of(changes -> 'claims') ORDER BY place),
        'sources', ARRAY(
            SELECT @extschema@.credence_source_ref(
                source.item ->> 'kind', source.item ->> 'uri', coalesce(nullif(source.item -> 'meta', 'null'), '{}'))
            FROM credence.items_of(changes -> 'claims') AS claim, credence.items_of(claim.item -> 'sources') AS source
            ORDER BY claim.place, source.place),
        'unknowns', ARRAY(
            SELECT coalesce(nullif(item ->> 'ref', ''), 'finding:' || gen_random_uuid())
            FROM credence.items_of(changes -> 'unknowns') ORDER BY place),
        'obligations', ARRAY(
            SELECT coalesce(nullif(item ->> 'ref', ''), 'obligation:' || gen_random_uuid())
            FROM credence.items_of(changes -> 'obligations') ORDER BY place),
        'hold', CASE WHEN changes -> 'hold' <> 'null' THEN 'hold:' || gen_random_uuid() END)
$$;
COMMENT ON FUNCTION credence.refs_of_changes IS 'Internal: the refs of what a batch adds, in its order';

CREATE FUNCTION credence.require_changes(changes jsonb) RETURNS void
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    given record;
BEGIN
    PERFORM credence.require_argument('changes', changes), credence.check_changes(changes);
    SELECT member, item -> 'ref' AS ref, max(place) AS place INTO given
    FROM unnest('{unknowns, obligations}'::text[]) AS member, credence.items_of(changes -> member)
    WHERE item ->> 'ref' <> '' GROUP BY 1, 2 HAVING count(DISTINCT item) > 1 ORDER BY 1, 3 LIMIT 1;
    IF FOUND THEN
        RAISE EXCEPTION 'changes.%[%].ref repeats %', given.member, given.place, given.ref
            USING ERRCODE = '22023', HINT = 'Give each item a ref of its own, or leave the ref out.';
    END IF;
END $$;
COMMENT ON FUNCTION credence.require_changes IS 'Internal: refuses a batch that is malformed, or that repeats a ref';

CREATE FUNCTION credence.write_changes(schema_name text, case_id text, changes jsonb, refs jsonb) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    given record;
BEGIN
    PERFORM set_config('search_path', format('%I, pg_temp', schema_name), true);
    PERFORM credence.apply_claims(schema_name, case_id, changes -> 'claims');
    FOR given IN SELECT * FROM credence.items_of(changes -> 'unknowns') LOOP
        -- An unknown about the subject "" would be outside every scope, while one with no subject is inside all.
        INSERT INTO findings (case_id, ref, summary, subject, key)
        VALUES ($2, refs #>> ARRAY['unknowns', given.place::text], given.item ->> 'summary',
            nullif(given.item ->> 'subject', ''), nullif(given.item ->> 'key', ''))
        ON CONFLICT ON CONSTRAINT findings_pkey DO UPDATE SET
            summary = excluded.summary, subject = excluded.subject, key = excluded.key, status = 'open', reason = NULL;
    END LOOP;
    FOR given IN SELECT * FROM credence.items_of(changes -> 'obligations') LOOP
        INSERT INTO obligations (case_id, ref, description, owed_by, due_at)
        VALUES ($2, refs #>> ARRAY['obligations', given.place::text], given.item ->> 'description',
            given.item ->> 'owedBy', credence.due_time(given.item ->> 'dueAt', given.place))
        ON CONFLICT ON CONSTRAINT obligations_pkey DO UPDATE SET
            description = excluded.description, owed_by = excluded.owed_by, due_at = excluded.due_at, status = 'open';
    END LOOP;
    PERFORM credence.close_items(schema_name, case_id, member, changes -> member)
    FROM unnest('{withdraw, resolve, met}'::text[]) AS member WHERE changes ? member;
    IF changes -> 'hold' <> 'null' THEN
        INSERT INTO holds (case_id, ref, held_by, reason, intervention_point)
        VALUES ($2, refs ->> 'hold', changes #>> '{hold, by}', changes #>> '{hold, reason}',
            changes #>> '{hold, interventionPoint}');
    END IF;
END $$;
COMMENT ON FUNCTION credence.write_changes IS 'Internal: writes a batch to a case, under the refs that it was given';

CREATE FUNCTION credence.apply_changes(schema_name text, case_id text, step text, changes jsonb) RETURNS jsonb
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    taken record;
    columns text;
BEGIN
    PERFORM credence.require_argument('case_id', case_id), credence.require_argument('step', step),
        credence.require_changes(changes);
    PERFORM set_config('search_path', format('%I, pg_temp', schema_name), true);
    IF changes -> 'open' <> 'null' AND NOT EXISTS (SELECT FROM cases WHERE cases.case_id = $2) THEN
        IF octet_length(case_id) > 1000 THEN
            RAISE EXCEPTION 'a case id may have 1000 bytes, and this one has %', octet_length(case_id)
                USING ERRCODE = '54000';
        END IF;
        -- Only the columns that are given are written, so that the user's defaults and column grants apply.
        SELECT string_agg(format(', %I', name), '') INTO columns
        FROM jsonb_object_keys(jsonb_strip_nulls(changes -> 'open')) AS name;
        EXECUTE format('INSERT INTO cases (case_id%1$s) SELECT $1%1$s '
            'FROM jsonb_to_record($2) AS given (title text, autonomous boolean) ON CONFLICT DO NOTHING', columns)
        USING case_id, changes -> 'open';
    END IF;
    taken := credence.take_step(schema_name, case_id, 'apply', step, changes, credence.refs_of_changes(changes));
    IF taken.is_replay THEN
        RETURN taken.result;
    END IF;
    PERFORM credence.write_changes(schema_name, case_id, changes, taken.result);
    RETURN taken.result;
END $$;
COMMENT ON FUNCTION credence.apply_changes IS 'Internal: the body of ledger.apply';
