-- What ledger.correct does. src/oversight/correction.rs freezes the case before and after it is written.

CREATE FUNCTION credence.lock_case(schema_name text, case_id text, may_wait boolean) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    locked bigint;
BEGIN
    -- FOR UPDATE needs the right to update some column. An overseer has it on autonomous, which the user may have
    -- dropped.
    IF NOT has_any_column_privilege(format('%I.cases', schema_name), 'UPDATE') THEN
        RETURN false;
    END IF;
    EXECUTE format('SELECT FROM %I.cases WHERE case_id = $1 FOR UPDATE %s', schema_name,
        CASE WHEN NOT may_wait THEN 'SKIP LOCKED' END) USING case_id;
    GET DIAGNOSTICS locked = ROW_COUNT;
    RETURN locked > 0;
END $$;
COMMENT ON FUNCTION credence.lock_case IS 'Internal: locks a case''s row in the ready-made ledger, and says whether it did';

CREATE FUNCTION credence.named_items(schema_name text, case_id text, kind text, added jsonb, closed jsonb) RETURNS jsonb
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    named constant text[] := ARRAY(SELECT item #>> '{}' FROM unnest(ARRAY[added, closed]) AS list, credence.items_of(list));
    items jsonb;
BEGIN
    -- The user may have dropped a table that they do not need.
    IF named = '{}' THEN
        RETURN '[]';
    END IF;
    EXECUTE format($q$
        SELECT jsonb_agg(item ORDER BY NOT "inForce", ref COLLATE "C")
        FROM (SELECT $2, ref, %s FROM %I.%I WHERE case_id = $1) AS item (kind, ref, subject, key, value, status, "inForce")
        WHERE ref IN (SELECT unnest($3)) OR ref ~ '^claim:[0-9a-f]{64}$' AND left(ref, 18) IN (SELECT unnest($3))$q$,
        CASE kind WHEN 'claim' THEN 'subject, key, value, status, withdrawn_at IS NULL'
            WHEN 'unknown' THEN $c$subject, key, summary, NULL, status = 'open'$c$
            ELSE $c$NULL, NULL, description, NULL, status = 'open'$c$ END,
        schema_name, CASE kind WHEN 'claim' THEN 'claims' WHEN 'unknown' THEN 'findings' ELSE 'obligations' END)
    INTO items USING case_id, kind, named;
    RETURN items;
END $$;
COMMENT ON FUNCTION credence.named_items IS 'Internal: the rows of one kind that a correction named, as it left them';

-- Unlike an agent, a person may lower a claim's status, and replaces claims of any strength.
CREATE FUNCTION credence.write_correction(schema_name text, case_id text, changes jsonb, OUT refs jsonb, OUT items jsonb)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    asserted jsonb;
    withdrawn jsonb;
    statuses jsonb;
BEGIN
    PERFORM credence.require_level('overseer', 'correct a case'), credence.require_not_erased(schema_name, case_id);
    changes := credence.spelled_as_in_case(schema_name, case_id, credence.tidy_changes(changes));
    PERFORM set_config('search_path', format('%I, pg_temp', schema_name), true);
    IF changes #> '{open, autonomous}' <> (SELECT to_jsonb(cases) -> 'autonomous' FROM cases WHERE cases.case_id = $2) THEN
        RAISE EXCEPTION 'changes.open changes nothing in a case that exists'
            USING ERRCODE = '22023', HINT = 'Set autonomous with an UPDATE of cases, or add a blocker.';
    END IF;
    refs := credence.refs_of_changes(changes);
    SELECT jsonb_agg(item - 'replace' || jsonb_build_object('status', status) ORDER BY place),
        jsonb_object_agg(refs -> 'claims' ->> place::int, status ORDER BY place)
    INTO asserted, statuses
    FROM credence.items_of(changes -> 'claims'), coalesce(item ->> 'status', 'verified') AS status;
    SELECT coalesce(changes -> 'withdraw', '[]') || coalesce(jsonb_agg(ref), '[]') INTO withdrawn FROM claims
    WHERE claims.case_id = $2 AND withdrawn_at IS NULL AND NOT statuses ? ref
        AND (credence.folded(subject), credence.folded(key)) IN (
            SELECT credence.folded(item ->> 'subject'), credence.folded(item ->> 'key')
            FROM credence.items_of(changes -> 'claims') WHERE item ? 'replace');
    UPDATE claims SET status = statuses ->> ref WHERE claims.case_id = $2 AND withdrawn_at IS NULL AND statuses ? ref;
    PERFORM credence.write_changes(
        schema_name, case_id, changes || jsonb_build_object('claims', asserted, 'withdraw', withdrawn), refs);
    items := credence.named_items(schema_name, case_id, 'claim', refs -> 'claims', withdrawn)
        || credence.named_items(schema_name, case_id, 'unknown', refs -> 'unknowns', changes -> 'resolve')
        || credence.named_items(schema_name, case_id, 'obligation', refs -> 'obligations', changes -> 'met');
END $$;
COMMENT ON FUNCTION credence.write_correction IS 'Internal: writes a person''s batch, and lists the rows that it named';

CREATE FUNCTION credence.correct_case(schema_name text, case_id text, changes jsonb, read text, note text)
RETURNS jsonb LANGUAGE c VOLATILE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_correct_case';
COMMENT ON FUNCTION credence.correct_case IS 'Internal: the body of ledger.correct';
