-- What ledger.apply does.

CREATE FUNCTION credence.claim_strength(status text) RETURNS integer
LANGUAGE sql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT array_position('{assumed, inferred, reported, verified}', status)
$$;
COMMENT ON FUNCTION credence.claim_strength IS 'Internal: orders the statuses, weakest first';

CREATE FUNCTION credence.apply_claims(schema_name text, case_id text, batch jsonb) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    given jsonb;
    given_status text;
    asserted text;
    cited jsonb[] := '{}';
    citation record;
    replaced jsonb;
    is_agent constant boolean := credence.is_agent(quote_ident(current_user)::regrole)
        OR current_setting('credence.as_agent', true) IS NOT DISTINCT FROM 'on';
BEGIN
    PERFORM set_config('search_path', format('%I, pg_temp', schema_name), true);
    FOR given IN SELECT item FROM credence.items_of(batch) LOOP
        given_status := given ->> 'status';
        asserted := credence.claim_ref(given ->> 'subject', given ->> 'key', given -> 'value');
        -- An agent that reads a fact again which a person has set or verified made no mistake, but may add nothing to it.
        IF is_agent AND credence.correction_in_the_way($2, 'claim', asserted) IS NOT NULL THEN
            PERFORM FROM claims WHERE (claims.case_id, ref) = ($2, asserted) AND withdrawn_at IS NULL FOR SHARE;
            CONTINUE WHEN FOUND;
        END IF;
        -- A stronger claim in force is left alone, so that a policy may protect it: an upsert asks the policy even if
        -- its own WHERE is false. That WHERE is for a claim that is verified meanwhile.
        INSERT INTO claims AS claim (case_id, subject, key, value, status, detail)
        SELECT $2, given ->> 'subject', given ->> 'key', given -> 'value', coalesce(given_status, 'reported'), given -> 'detail'
        WHERE NOT EXISTS (
            SELECT FROM claims WHERE (claims.case_id, ref) = ($2, asserted) AND withdrawn_at IS NULL
                AND credence.claim_strength(status) > credence.claim_strength(coalesce(given_status, 'reported')))
        ON CONFLICT ON CONSTRAINT claims_pkey DO UPDATE SET
            status = coalesce(given_status, claim.status), detail = coalesce(excluded.detail, claim.detail)
        WHERE claim.withdrawn_at IS NULL
            AND credence.claim_strength(claim.status) <= credence.claim_strength(excluded.status);
        IF NOT FOUND THEN
            PERFORM credence.bring_back_claim(schema_name, $2, asserted, given_status, given -> 'detail');
            CONTINUE WHEN is_agent
                AND EXISTS (SELECT FROM claims WHERE (claims.case_id, ref, status) = ($2, asserted, 'verified'));
        END IF;
        IF given ? 'sources' THEN
            cited := cited || jsonb_build_array(asserted, given -> 'sources');
        END IF;
    END LOOP;
    -- Cases share sources. An erasure locks them in this order too, so that no two calls wait for each other.
    FOR citation IN
        SELECT claim ->> 0 AS claim_ref, item ->> 'kind' AS kind, item ->> 'uri' AS uri, coalesce(item -> 'meta', '{}') AS meta
        FROM unnest(cited) AS claim, jsonb_array_elements(claim -> 1) AS item
        ORDER BY @extschema@.credence_source_ref(item ->> 'kind', item ->> 'uri', item -> 'meta')
    LOOP
        INSERT INTO evidence AS link (case_id, claim_ref, source_ref)
        VALUES ($2, citation.claim_ref, add_source(citation.kind, citation.uri, citation.meta))
        ON CONFLICT ON CONSTRAINT evidence_pkey DO UPDATE SET retracted_at = NULL WHERE link.retracted_at IS NOT NULL;
    END LOOP;
    IF batch @> '[{"replace": true}]' THEN
        -- One statement reads the case once, however many claims replace others. None replaces a later one, or one that
        -- replaces too. Each has the strength that the batch gives it, so that a guess cannot borrow that of a claim
        -- which it repeats.
        WITH listed AS MATERIALIZED (
            SELECT item ->> 'subject' AS subject, item ->> 'key' AS key, place, item ? 'replace' AS replaces,
                credence.claim_ref(item ->> 'subject', item ->> 'key', item -> 'value') AS ref,
                coalesce(item ->> 'status', 'reported') AS status
            FROM credence.items_of(batch)),
        ranked AS (
            SELECT *, max(place) OVER same_claim AS last_place, bool_or(replaces) OVER same_claim AS is_replacing,
                max(place) FILTER (WHERE replaces) OVER (
                    PARTITION BY credence.folded(subject), credence.folded(key)
                    ORDER BY credence.claim_strength(status) DESC) AS replaced_at
            FROM (
                TABLE listed UNION ALL
                SELECT subject, key, -1, false, ref, status FROM claims
                WHERE claims.case_id = $2 AND withdrawn_at IS NULL) AS old_and_new
            WINDOW same_claim AS (PARTITION BY ref))
        SELECT jsonb_object_agg(ref, status) INTO replaced FROM ranked
        WHERE place = -1 AND last_place < replaced_at AND NOT is_replacing;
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
    given record;
    failed_table text;
BEGIN
    PERFORM set_config('search_path', format('%I, pg_temp', schema_name), true);
    -- The erasure of another case may delete a source between our finding it and citing it. Only the right to UPDATE
    -- sources could lock it, so the claims are written again, which adds it anew.
    FOR attempt IN 1..20 LOOP
        EXIT WHEN NOT changes ? 'claims';
        BEGIN
            PERFORM credence.apply_claims(schema_name, case_id, changes -> 'claims');
            EXIT;
        EXCEPTION WHEN foreign_key_violation THEN
            GET STACKED DIAGNOSTICS failed_table = TABLE_NAME;
            IF failed_table <> 'evidence' OR attempt = 20 THEN
                RAISE;
            END IF;
        END;
    END LOOP;
    FOR given IN SELECT * FROM credence.items_of(changes -> 'unknowns') LOOP
        INSERT INTO findings (case_id, ref, summary, subject, key)
        VALUES ($2, refs #>> ARRAY['unknowns', given.place::text], given.item ->> 'summary',
            given.item ->> 'subject', given.item ->> 'key')
        ON CONFLICT ON CONSTRAINT findings_pkey DO UPDATE SET
            summary = excluded.summary, subject = excluded.subject, key = excluded.key, status = 'open', reason = NULL;
    END LOOP;
    FOR given IN SELECT * FROM credence.items_of(changes -> 'obligations') LOOP
        INSERT INTO obligations (case_id, ref, description, owed_by, due_at)
        VALUES ($2, refs #>> ARRAY['obligations', given.place::text], given.item ->> 'description',
            given.item ->> 'owedBy', (given.item ->> 'dueAt')::timestamptz)
        ON CONFLICT ON CONSTRAINT obligations_pkey DO UPDATE SET
            description = excluded.description, owed_by = excluded.owed_by, due_at = excluded.due_at, status = 'open';
    END LOOP;
    PERFORM credence.close_items(schema_name, case_id, member, changes -> member)
    FROM unnest('{withdraw, resolve, met}'::text[]) AS member WHERE changes ? member;
    IF changes ? 'hold' THEN
        INSERT INTO holds (case_id, ref, held_by, reason, intervention_point)
        VALUES ($2, refs ->> 'hold', changes #>> '{hold, by}', changes #>> '{hold, reason}',
            changes #>> '{hold, interventionPoint}');
    END IF;
END $$;
COMMENT ON FUNCTION credence.write_changes IS 'Internal: writes a tidy batch to a case, under the refs that it was given';

CREATE FUNCTION credence.apply_changes(schema_name text, case_id text, step text, changes jsonb) RETURNS jsonb
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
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
    SELECT result, request_hash INTO taken FROM steps WHERE (steps.case_id, call, steps.step) = ($2, 'apply', $3);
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
