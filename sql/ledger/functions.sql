-- The functions in the ready-made ledger's schema. They are the user's, which an update of the extension does not reach,
-- so each only forwards to a function of the extension.
--
-- PostgreSQL parses a RETURN body when the function is created, and keeps the oid of the table that it names. That is how
-- a function finds its ledger after the schema is renamed.

CREATE FUNCTION credence.ledger_functions(schema_name text)
RETURNS TABLE (name text, signature text, parameters text, target regproc, definition text, comment text)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT name,
        format('%I.%I(%s)', schema_name, name, regexp_replace(parameters, $r$(^|, )\w+ ([^ ,]+)[^,]*$r$, $r$\1\2$r$, 'g')),
        parameters, ('credence.' || target)::regproc,
        format('FUNCTION %I.%I(%s) RETURNS %s LANGUAGE sql RETURN credence.%I(credence.schema_of(%L::regclass), %s)',
            schema_name, name, parameters, result, target, credence.ledger_anchor(schema_name),
            regexp_replace(parameters, $r$(^|, )(\w+)[^,]*$r$, $r$\1\2$r$, 'g')),
        comment
    FROM (VALUES
        ('add_source', 'add_source', 'text', $p$kind text, uri text, meta jsonb DEFAULT '{}'::jsonb$p$,
         'Adds a source unless it is there, and returns its ref'),
        ('assert_claim', 'assert_claim', 'text',
         'case_id text, subject text, key text, value jsonb, status text DEFAULT NULL::text, '
            'sources text[] DEFAULT NULL::text[]',
         'Puts a claim in force with its sources, and returns its ref; one in force keeps its status unless given one'),
        -- Both forms have sources in the sixth place. Otherwise a call of six untyped arguments would fit either.
        ('assert_claim', 'assert_detailed_claim', 'text',
         'case_id text, subject text, key text, value jsonb, detail jsonb, sources text[] DEFAULT NULL::text[], '
            'status text DEFAULT NULL::text',
         'Puts a claim in force with its detail, such as a confidence, a quote and a page'),
        ('withdraw_claim', 'withdraw_claim', 'boolean', 'case_id text, ref text',
         'Withdraws a claim; false if it was withdrawn already'),
        ('place_hold', 'place_hold', 'text',
         'case_id text, held_by text, reason text, intervention_point text DEFAULT NULL::text',
         'Stops a case, and returns the ref of the new hold'),
        ('release_hold', 'release_hold', 'boolean', 'case_id text, ref text, released_by text',
         'Releases a hold for good; false if it was released already'),
        ('apply', 'apply_changes', 'jsonb', 'case_id text, step text, changes jsonb',
         'Makes a batch of changes, once for a case and step, and returns their refs'),
        ('decide', 'decide_once', 'jsonb',
         'case_id text, step text, outcome text, read text DEFAULT NULL::text, meta jsonb DEFAULT NULL::jsonb, '
            'scope jsonb DEFAULT NULL::jsonb, detail jsonb DEFAULT NULL::jsonb',
         'Makes a guarded decision, once for a case and step'),
        ('correct', 'correct_case', 'jsonb', 'case_id text, changes jsonb, read text, note text DEFAULT NULL::text',
         'Makes a person''s batch of changes, which no agent can undo; for overseers'),
        ('erase_case', 'erase_ledger_case', 'void', 'case_id text, reason text',
         'Clears a case''s words from the ledger, and erases its record; for administrators'),
        ('expire', 'expire_ledger', 'TABLE (case_id text, action text)',
         'before timestamptz, reason text, dry_run boolean DEFAULT true',
         'Clears and erases each case that has been left alone since then; by default it only lists them')
        ) AS functions (name, target, result, parameters, comment)
$$;
COMMENT ON FUNCTION credence.ledger_functions IS
    'Internal: each function of the ready-made ledger; released parameters are spelled as PostgreSQL prints them';

CREATE FUNCTION credence.create_ledger_function(schema_name text, target regproc) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$ BEGIN
    EXECUTE (
        SELECT format('CREATE %1$s; ALTER FUNCTION %2$s OWNER TO %3$s; COMMENT ON FUNCTION %2$s IS %4$L',
            definition, signature, credence.ledger_owner(schema_name), comment)
        FROM credence.ledger_functions(schema_name) AS listed WHERE listed.target = $2);
END $$;
COMMENT ON FUNCTION credence.create_ledger_function IS 'Internal: the ready-made ledger''s function that forwards to this';
