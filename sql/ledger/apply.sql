-- What ledger.apply does.

CREATE FUNCTION credence.apply_claims(schema_name text, case_id text, plan jsonb) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    weakest_first constant text[] := '{assumed, inferred, reported, verified}';
    is_agent constant boolean := credence.is_agent(quote_ident(current_user)::regrole)
        OR current_setting('credence.as_agent', true) IS NOT DISTINCT FROM 'on';
    rounds constant jsonb := plan -> 'rounds';
    replacing constant jsonb := plan -> 'replacing';
    safe_until constant jsonb := plan -> 'safeUntil';
    batch jsonb;
    keep_status jsonb;
    -- The claims that a person has set or verified. An agent may assert one again without an error, but nothing is
    -- written for it.
    settled jsonb := '{}';
    verified text[] := '{}';
    written jsonb;
    unwritten record;
BEGIN
    PERFORM set_config('search_path', format('%I, pg_temp', schema_name), true);
    FOR round IN 0..jsonb_array_length(rounds) - 1 LOOP
        batch := rounds -> round -> 'claims';
        keep_status := rounds -> round -> 'keepStatus';
        IF is_agent AND round = 0 THEN
            SELECT coalesce(jsonb_object_agg(ref, true), '{}') INTO settled
            FROM jsonb_to_recordset(batch) AS given (ref text), LATERAL (
                SELECT FROM claims WHERE (claims.case_id, claims.ref) = ($2, given.ref) AND withdrawn_at IS NULL
                    AND credence.correction_in_the_way($2, 'claim', claims.ref) IS NOT NULL FOR SHARE) AS corrected;
        END IF;
        -- A claim that is in force with a stronger status is filtered out before the upsert, since an upsert checks the
        -- user's policies even if its own WHERE is false. That WHERE covers a claim that is verified meanwhile.
        WITH upserted AS (
            INSERT INTO claims AS claim (case_id, subject, key, value, status, detail)
            SELECT $2, item ->> 'subject', item ->> 'key', item -> 'value', coalesce(item ->> 'status', 'reported'),
                item -> 'detail'
            FROM jsonb_array_elements(batch) AS item
            WHERE NOT settled ? (item ->> 'ref') AND NOT EXISTS (
                SELECT FROM claims WHERE (claims.case_id, ref) = ($2, item ->> 'ref') AND withdrawn_at IS NULL
                    AND array_position(weakest_first, status)
                        > array_position(weakest_first, coalesce(item ->> 'status', 'reported'))
                OFFSET 0)
            ON CONFLICT ON CONSTRAINT claims_pkey DO UPDATE SET
                status = CASE WHEN keep_status ? claim.ref THEN claim.status ELSE excluded.status END,
                detail = coalesce(excluded.detail, claim.detail)
            WHERE claim.withdrawn_at IS NULL
                AND array_position(weakest_first, claim.status) <= array_position(weakest_first, excluded.status)
            RETURNING ref)
        SELECT coalesce(jsonb_object_agg(ref, true), '{}') INTO written FROM upserted;
        FOR unwritten IN
            SELECT item ->> 'ref' AS ref, item FROM jsonb_array_elements(batch) AS item
            WHERE NOT written ? (item ->> 'ref') AND NOT settled ? (item ->> 'ref')
        LOOP
            PERFORM credence.bring_back_claim(
                schema_name, $2, unwritten.ref, unwritten.item ->> 'status', unwritten.item -> 'detail');
            IF is_agent AND EXISTS (SELECT FROM claims WHERE (claims.case_id, ref, status) = ($2, unwritten.ref, 'verified'))
            THEN
                verified := verified || unwritten.ref;
            END IF;
        END LOOP;
    END LOOP;
    IF plan -> 'sources' <> '[]' THEN
        settled := settled || jsonb_object(verified, verified);
        WITH cited AS MATERIALIZED (
            SELECT add_source(source ->> 'kind', source ->> 'uri', coalesce(source -> 'meta', '{}')) AS ref, claims
            FROM jsonb_to_recordset(plan -> 'sources') AS (source jsonb, claims text[]) WHERE NOT settled ?& claims)
        INSERT INTO evidence AS link (case_id, claim_ref, source_ref)
        SELECT $2, claim, ref FROM cited, unnest(claims) AS claim WHERE NOT settled ? claim
        GROUP BY ref, claim ORDER BY ref, claim
        ON CONFLICT ON CONSTRAINT evidence_pkey DO UPDATE SET retracted_at = NULL WHERE link.retracted_at IS NOT NULL;
    END IF;
    IF replacing <> '{}' THEN
        UPDATE claims SET withdrawn_at = now()
        WHERE claims.case_id = $2 AND withdrawn_at IS NULL
            AND (replacing #> ARRAY[credence.folded(subject), credence.folded(key), status])::int
                > coalesce((safe_until -> ref)::int, -1);
    END IF;
END $$;
COMMENT ON FUNCTION credence.apply_claims IS 'Internal: puts the claims of a plan in force, and never lowers a status';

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
    FOR given IN SELECT item #>> '{}' AS ref, place FROM credence.items_of(refs) WHERE item <> 'null' LOOP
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
            RAISE EXCEPTION 'case % has no % %', credence.quoted(case_id), kind.noun, credence.quoted(given.ref)
                USING ERRCODE = 'P0002', DETAIL = format('It is named at changes.%s[%s].', member, given.place),
                    HINT = 'Write a ref as a read shows it, without the square brackets.';
        ELSIF is_open THEN
            RAISE EXCEPTION 'permission denied to change % %', kind.noun, credence.quoted(given.ref)
                USING ERRCODE = '42501', DETAIL = format('A policy on %s protects it.', kind.relation);
        END IF;
    END LOOP;
END $$;
COMMENT ON FUNCTION credence.close_items IS 'Internal: withdraws claims, resolves unknowns or marks obligations as met';

CREATE FUNCTION credence.write_changes(schema_name text, case_id text, changes jsonb, refs jsonb) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    unknowns constant jsonb := changes -> 'unknowns';
    unknown_refs constant jsonb := refs -> 'unknowns';
    owed constant jsonb := changes -> 'obligations';
    owed_refs constant jsonb := refs -> 'obligations';
    member text;
    failed_table text;
BEGIN
    PERFORM set_config('search_path', format('%I, pg_temp', schema_name), true);
    -- The erasure of another case may delete a source after we find it and before we cite it. Locking the source would
    -- need the right to UPDATE it, so instead the claims are written again, which adds it anew.
    FOR attempt IN 1..20 LOOP
        EXIT WHEN jsonb_typeof(changes -> 'claims') IS DISTINCT FROM 'array';
        BEGIN
            PERFORM credence.apply_claims(schema_name, case_id, credence.plan_claims(changes));
            EXIT;
        EXCEPTION WHEN foreign_key_violation THEN
            GET STACKED DIAGNOSTICS failed_table = TABLE_NAME;
            IF failed_table <> 'evidence' OR attempt = 20 THEN
                RAISE;
            END IF;
        END;
    END LOOP;
    FOR place IN 0..coalesce(jsonb_array_length(unknowns), 0) - 1 LOOP
        INSERT INTO findings (case_id, ref, summary, subject, key)
        VALUES ($2, unknown_refs ->> place, unknowns -> place ->> 'summary', unknowns -> place ->> 'subject',
            unknowns -> place ->> 'key')
        ON CONFLICT ON CONSTRAINT findings_pkey DO UPDATE SET
            summary = excluded.summary, subject = excluded.subject, key = excluded.key, status = 'open', reason = NULL;
    END LOOP;
    FOR place IN 0..coalesce(jsonb_array_length(owed), 0) - 1 LOOP
        INSERT INTO obligations (case_id, ref, description, owed_by, due_at)
        VALUES ($2, owed_refs ->> place, owed -> place ->> 'description', owed -> place ->> 'owedBy',
            (owed -> place ->> 'dueAt')::timestamptz)
        ON CONFLICT ON CONSTRAINT obligations_pkey DO UPDATE SET
            description = excluded.description, owed_by = excluded.owed_by, due_at = excluded.due_at, status = 'open';
    END LOOP;
    FOREACH member IN ARRAY '{withdraw, resolve, met}'::text[] LOOP
        CONTINUE WHEN NOT changes ? member;
        PERFORM credence.close_items(schema_name, case_id, member, changes -> member);
    END LOOP;
    IF changes ? 'hold' THEN
        INSERT INTO holds (case_id, ref, held_by, reason, intervention_point)
        VALUES ($2, refs ->> 'hold', changes #>> '{hold, by}', changes #>> '{hold, reason}',
            changes #>> '{hold, interventionPoint}');
    END IF;
END $$;
COMMENT ON FUNCTION credence.write_changes IS 'Internal: writes a tidy batch to a case, under the refs that it was given';

-- Every statement finds one case's rows by index, so one kept plan serves, and compiling it would never pay.
CREATE FUNCTION credence.apply_changes(schema_name text, case_id text, step text, changes jsonb) RETURNS jsonb
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
SET jit = off SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off AS $$
DECLARE
    batch jsonb;
    meaning text;
    taken record;
    columns text;
BEGIN
    PERFORM credence.require_argument('case_id', case_id), credence.require_argument('step', step),
        credence.require_argument('changes', changes);
    PERFORM set_config('search_path', format('%I, pg_temp', schema_name), true);
    -- A step of format 2 has the hash of its batch as that was written, which may be one that is refused today.
    -- steps.sql explains the BETWEEN.
    SELECT result, request_hash INTO taken FROM steps
    WHERE (steps.case_id, call) = ($2, 'apply') AND steps.step BETWEEN $3 AND $3 ORDER BY steps.step LIMIT 1;
    IF FOUND AND taken.request_hash = @extschema@.credence_hash(changes) THEN
        RETURN taken.result;
    END IF;
    batch := credence.tidy_changes(changes);
    meaning := credence.fingerprint(batch);
    IF batch ? 'open' AND NOT EXISTS (SELECT FROM cases WHERE cases.case_id = $2) THEN
        IF octet_length(case_id) > 1000 THEN
            RAISE EXCEPTION 'a case id may have 1000 bytes, and this one has %', octet_length(case_id)
                USING ERRCODE = '54000';
        END IF;
        -- Only the columns that are given are written, so that the user's defaults and column grants apply.
        SELECT string_agg(format(', %I', name), '') INTO columns FROM jsonb_object_keys(batch -> 'open') AS name;
        EXECUTE format('INSERT INTO cases (case_id%1$s) SELECT $1%1$s '
            'FROM jsonb_to_record($2) AS given (title text, autonomous boolean) ON CONFLICT DO NOTHING', columns)
        USING case_id, batch -> 'open';
    END IF;
    taken := credence.enter_step(schema_name, case_id, 'apply', step, meaning, batch);
    IF NOT taken.is_replay THEN
        PERFORM credence.write_changes(schema_name, case_id, taken.spelled, taken.refs);
    ELSIF (taken.first_fingerprint IN (meaning, @extschema@.credence_hash(batch))) IS NOT TRUE THEN
        PERFORM credence.refuse_other_work(case_id, step, 'other changes', taken.refs);
    END IF;
    RETURN taken.refs;
END $$;
COMMENT ON FUNCTION credence.apply_changes IS 'Internal: the body of ledger.apply';
