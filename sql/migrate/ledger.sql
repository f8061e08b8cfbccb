-- Bringing the ready-made ledger of any release up to date, from what the catalog shows.

-- Before format 3 nothing recorded where the ledger is. It is known by our triggers on its tables. The user may have
-- bound views of their own over those, and some sections to other tables.
CREATE FUNCTION credence.unrecorded_ledger() RETURNS SETOF text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    WITH RECURSIVE reached (section, relation) AS (
        SELECT section, relation::oid FROM credence.bindings
        UNION
        SELECT section, refobjid FROM reached JOIN pg_rewrite ON ev_class = relation
        JOIN pg_depend ON (classid, objid, refclassid) = ('pg_rewrite'::regclass, pg_rewrite.oid, 'pg_class'::regclass))
    SELECT credence.schema_of(ours.oid)
    FROM pg_trigger JOIN pg_class AS ours ON ours.oid = tgrelid
    JOIN pg_class AS bound ON bound.relnamespace = ours.relnamespace JOIN reached ON relation = bound.oid
    WHERE tgfoid IN ('credence.prepare_claim'::regproc, 'credence.allow_only_release'::regproc)
        AND ours.relname IN ('claims', 'holds') AND (bound.oid = ours.oid OR bound.relname = 'bound_' || section)
    ORDER BY section <> 'holds', section LIMIT 1
$$;
COMMENT ON FUNCTION credence.unrecorded_ledger IS 'Internal: the schema of the ready-made ledger that is bound';

-- The hashes are of the bodies in 0.1.0 and 0.2.0, without the extension's schema and with single spaces.
CREATE FUNCTION credence.is_released_function(function oid, parameters text) RETURNS boolean
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT (proname, left(encode(sha256(convert_to(body, 'UTF8')), 'hex'), 16)) IN (
            ('add_source', 'd91532ab74fbc870'), ('assert_claim', '906bdec840a64713'), ('assert_claim', '97bf644c147e95ad'),
            ('withdraw_claim', '30db2e17d7c0aaa8'), ('place_hold', '42da1db30097a2e5'),
            ('release_hold', 'acc4331cba6c9c36'), ('apply', '200527fca85211f3'), ('decide', '58aaebd9dce31e29'),
            ('erase_case', '5dfbe605ca878786'))
        AND replace(pg_get_function_arguments(oid), '"', '') = parameters
        AND provolatile = 'v' AND NOT prosecdef AND NOT proisstrict
        AND cardinality(proconfig) IS NOT DISTINCT FROM 1 AND proconfig[1] ~ '^search_path=(("[^"]*")+|[^,]+), pg_temp$'
    FROM pg_proc,
        regexp_replace(prosrc, $r$(("[^"]*")+|\w+)\.(?=credence_source_ref)$r$, '', 'g') AS unqualified,
        regexp_replace(unqualified, $r$\s+$r$, ' ', 'g') AS body
    WHERE oid = function
$$;
COMMENT ON FUNCTION credence.is_released_function IS 'Internal: whether a ledger''s function is as a release made it';

CREATE FUNCTION credence.upgrade_ledger_functions(schema_name text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    ours oid[];
    listed record;
    present regprocedure;
BEGIN
    FOR listed IN SELECT * FROM credence.ledger_functions(schema_name) LOOP
        -- This is asked each time, because an earlier round may have created another function of the same name.
        ours := ARRAY(SELECT to_regprocedure(signature) FROM credence.ledger_functions(schema_name));
        -- The user may have put a function with other parameters in its place, whose calls ours would make ambiguous.
        present := coalesce(to_regprocedure(listed.signature), (
            SELECT min(oid) FROM pg_proc
            WHERE pronamespace = quote_ident(schema_name)::regnamespace AND proname = listed.name
                AND array_position(ours, oid) IS NULL));
        IF present IS NULL THEN
            PERFORM credence.create_ledger_function(schema_name, listed.target);
        ELSIF credence.is_released_function(present, listed.parameters) THEN
            EXECUTE 'CREATE OR REPLACE ' || listed.definition;
        ELSIF NOT EXISTS (
            SELECT FROM pg_depend
            WHERE (classid, objid, refclassid, refobjid) = ('pg_proc'::regclass, present, 'pg_proc'::regclass, listed.target))
        THEN
            RAISE WARNING 'function % was edited, so it was left as it is', present
                USING DETAIL = 'Updates of the extension may not reach it, and it may fail if its schema is renamed.',
                    HINT = 'To get the released one, drop it and call credence_set_format(3) again.';
        END IF;
    END LOOP;
END $$;
COMMENT ON FUNCTION credence.upgrade_ledger_functions IS
    'Internal: replaces a ledger''s released functions, adds the missing ones, and names those that the user edited';

-- LOCK TABLE on a view would lock its tables too. Moving it to the schema that it is in locks the view alone.
CREATE FUNCTION credence.locks_of_upgrade(schema_name text) RETURNS SETOF text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT statement FROM (
        SELECT format('LOCK TABLE %s IN ACCESS EXCLUSIVE MODE', relation) FROM credence.ledger_tables(schema_name)
        UNION ALL
        SELECT format('ALTER VIEW %s SET SCHEMA %I', view, schema_name)
        FROM unnest('{bound_claims, bound_holds}'::text[]) AS name, to_regclass(format('%I.%I', schema_name, name)) AS view
        WHERE view IS NOT NULL AND credence.is_ledger_of_format_1(schema_name)) AS locks (statement)
    WHERE EXISTS (SELECT FROM credence.missing_ledger_triggers(schema_name))
        OR EXISTS (SELECT FROM credence.tables_not_following_cases(schema_name))
        OR EXISTS (SELECT FROM credence.claims_without_index(schema_name))
$$;
COMMENT ON FUNCTION credence.locks_of_upgrade IS
    'Internal: statements that take the locks for which upgrade_ledger would have to wait';

-- A column of that name and type that the user has added is taken to mean the same.
CREATE FUNCTION credence.date_sources(schema_name text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    sources regclass;
    column_type regtype;
BEGIN
    SELECT relation, atttypid INTO sources, column_type
    FROM credence.ledger_tables(schema_name) LEFT JOIN pg_attribute ON (attrelid, attname) = (relation, 'added_at')
    WHERE name = 'sources';
    IF FOUND AND column_type IS NULL THEN
        EXECUTE format('ALTER TABLE %s ADD COLUMN added_at timestamptz NOT NULL DEFAULT now()', sources);
    ELSIF column_type <> 'timestamptz'::regtype THEN
        RAISE EXCEPTION 'the ledger cannot be brought up to date: % has a column added_at of type %', sources, column_type
            USING ERRCODE = '55000', DETAIL = 'The upgrade adds a column of that name. Nothing was changed.',
                HINT = 'Rename yours, and try again.';
    END IF;
END $$;
COMMENT ON FUNCTION credence.date_sources IS 'Internal: gives the ready-made sources the time at which each was added';

CREATE FUNCTION credence.upgrade_ledger(schema_name text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    follower regclass;
BEGIN
    PERFORM credence.extend_ledger_of_format_1(schema_name) WHERE credence.is_ledger_of_format_1(schema_name);
    -- In format 2, follows_cases was a permissive policy. It is renamed, so that the restrictive one can take its name.
    FOR follower IN
        SELECT relation FROM credence.ledger_tables(schema_name) JOIN pg_policy ON polrelid = relation
        WHERE polname = 'follows_cases' AND polpermissive
    LOOP
        EXECUTE format('ALTER POLICY follows_cases ON %s RENAME TO admits_cases', follower);
    END LOOP;
    PERFORM credence.create_ledger_triggers(schema_name), credence.upgrade_ledger_functions(schema_name),
        credence.index_claims_in_force(schema_name), credence.follow_cases(schema_name),
        credence.record_ledger(schema_name), credence.date_sources(schema_name), credence.date_ledger_cases(schema_name);
    -- The other levels get nothing here: their roles may have been kept from the cases on purpose.
    PERFORM credence.grant_on_ledger(grantee, level) FROM credence.level_holders() WHERE level <> 'reader';
END $$;
COMMENT ON FUNCTION credence.upgrade_ledger IS 'Internal: brings a ready-made ledger up to date, and records where it is';
