-- The ready-made ledger. Its tables are the user's, not the extension's, so that their own indexes, policies and
-- triggers survive a dump. Each function here creates in the ledger's schema by putting it first on the search path.

-- The user may have such an index already, or have dropped the table or the column.
CREATE FUNCTION credence.claims_without_index(schema_name text) RETURNS SETOF regclass
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT relation FROM credence.ledger_tables(schema_name)
    JOIN pg_attribute AS case_column ON (attrelid, attname) = (relation, 'case_id')
    WHERE name = 'claims' AND EXISTS (SELECT FROM pg_attribute WHERE (attrelid, attname) = (relation, 'withdrawn_at'))
        AND to_regclass(format('%I.claims_in_force', schema_name)) IS NULL AND NOT EXISTS (
            SELECT FROM pg_index WHERE indrelid = relation AND indisvalid AND indkey[0] = case_column.attnum
                AND pg_get_expr(indpred, indrelid) = '(withdrawn_at IS NULL)')
$$;
COMMENT ON FUNCTION credence.claims_without_index IS 'Internal: the ledger''s claims, if no index has just those in force';

CREATE FUNCTION credence.index_claims_in_force(schema_name text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    claims regclass;
BEGIN
    FOR claims IN SELECT credence.claims_without_index(schema_name) LOOP
        EXECUTE format('CREATE INDEX claims_in_force ON %s (case_id, ref) WHERE withdrawn_at IS NULL; '
            'COMMENT ON INDEX %I.claims_in_force IS %L', claims, schema_name, 'Lets a freeze pass over withdrawn claims');
    END LOOP;
END $$;
COMMENT ON FUNCTION credence.index_claims_in_force IS 'Internal: gives the ready-made ledger that index, if it lacks one';

CREATE FUNCTION credence.create_ledger_tables(schema_name text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$ BEGIN
    PERFORM set_config('search_path', format('%I, pg_temp', schema_name), true);

    CREATE TABLE cases (case_id text PRIMARY KEY, title text, autonomous boolean);
    COMMENT ON TABLE cases IS 'The cases; row-level security here decides who reaches their snapshots';

    CREATE TABLE claims (
        case_id text REFERENCES cases ON DELETE CASCADE,
        ref text,
        subject text NOT NULL,
        key text NOT NULL,
        value jsonb NOT NULL,
        status text NOT NULL DEFAULT 'reported' CHECK (status IN ('assumed', 'inferred', 'reported', 'verified')),
        asserted_at timestamptz NOT NULL DEFAULT now(),
        withdrawn_at timestamptz,
        detail jsonb,
        CONSTRAINT claims_pkey PRIMARY KEY (case_id, ref));
    COMMENT ON TABLE claims IS 'What the agent believes; in force until withdrawn';
    PERFORM credence.index_claims_in_force(schema_name);

    CREATE TABLE sources (
        ref text PRIMARY KEY,
        kind text NOT NULL,
        uri text NOT NULL,
        meta jsonb NOT NULL DEFAULT '{}',
        added_at timestamptz NOT NULL DEFAULT now());
    COMMENT ON TABLE sources IS 'Documents and other origins of claims, named by their content and never updated';

    CREATE TABLE evidence (
        case_id text,
        claim_ref text,
        source_ref text REFERENCES sources,
        retracted_at timestamptz,
        CONSTRAINT evidence_pkey PRIMARY KEY (case_id, claim_ref, source_ref),
        FOREIGN KEY (case_id, claim_ref) REFERENCES claims ON DELETE CASCADE);
    CREATE INDEX evidence_of_source ON evidence (source_ref);
    COMMENT ON TABLE evidence IS 'Which source a claim rests on; in force until retracted, while its claim is';
    COMMENT ON INDEX evidence_of_source IS 'Finds whether any case still cites a source';

    CREATE TABLE relations (
        case_id text REFERENCES cases ON DELETE CASCADE,
        ref text,
        kind text NOT NULL,
        from_ref text NOT NULL,
        to_ref text NOT NULL,
        withdrawn_at timestamptz,
        PRIMARY KEY (case_id, ref));
    COMMENT ON TABLE relations IS 'How two things bear on each other; in force until withdrawn';

    CREATE TABLE findings (
        case_id text REFERENCES cases ON DELETE CASCADE,
        ref text,
        kind text NOT NULL DEFAULT 'unknown',
        subject text,
        key text,
        summary text NOT NULL,
        status text NOT NULL DEFAULT 'open' CHECK (status IN ('open', 'resolved', 'dismissed')),
        reason text CONSTRAINT dismissal_needs_reason
            CHECK (status <> 'dismissed' OR coalesce(btrim(reason), '') <> ''),
        PRIMARY KEY (case_id, ref));
    COMMENT ON TABLE findings IS 'What the agent knows it does not know; in force while open';

    CREATE TABLE obligations (
        case_id text REFERENCES cases ON DELETE CASCADE,
        ref text,
        description text NOT NULL,
        owed_by text,
        due_at timestamptz CONSTRAINT due_in_years_1_to_9999
            CHECK (due_at >= '0001-01-01 00:00+00' AND due_at < '10000-01-01 00:00+00'),
        status text NOT NULL DEFAULT 'open' CHECK (status IN ('open', 'met', 'waived')),
        PRIMARY KEY (case_id, ref));
    COMMENT ON TABLE obligations IS 'What the agent is still owed; in force while open';

    CREATE TABLE holds (
        case_id text REFERENCES cases ON DELETE CASCADE,
        ref text,
        held_by text NOT NULL,
        reason text NOT NULL,
        intervention_point text,
        placed_at timestamptz NOT NULL DEFAULT now(),
        released_at timestamptz,
        released_by text,
        PRIMARY KEY (case_id, ref));
    COMMENT ON TABLE holds IS 'Each time a person stopped the case; in force until released, and never deleted';

    CREATE TABLE blockers (
        case_id text NOT NULL REFERENCES cases ON DELETE CASCADE,
        reason text NOT NULL,
        cleared_at timestamptz);
    CREATE INDEX blockers_of_case ON blockers (case_id);
    ALTER TABLE blockers REPLICA IDENTITY FULL;
    COMMENT ON TABLE blockers IS 'Other reasons why the agent may not act alone; in force until cleared';
    COMMENT ON INDEX blockers_of_case IS 'Finds a case''s blockers';

    PERFORM set_config('search_path', 'pg_catalog, pg_temp', true);
END $$;
COMMENT ON FUNCTION credence.create_ledger_tables IS 'Internal: the ready-made ledger''s tables of what is known';

CREATE FUNCTION credence.create_step_tables(schema_name text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    name text;
BEGIN
    -- The functions that write these tables come next, and an overload would make the user's own calls ambiguous.
    SELECT oid::regprocedure INTO name FROM pg_proc
    WHERE pronamespace = quote_ident(schema_name)::regnamespace AND proname IN ('apply', 'decide', 'erase_case');
    IF FOUND THEN
        RAISE duplicate_function USING MESSAGE = format('function %s already exists', name);
    END IF;
    PERFORM set_config('search_path', format('%I, pg_temp', schema_name), true);

    CREATE TABLE steps (
        case_id text REFERENCES cases ON DELETE CASCADE,
        call text CHECK (call IN ('apply', 'decide', 'erase_case')),
        step text,
        turn bigint,
        request_hash text,
        result jsonb,
        taken_at timestamptz NOT NULL DEFAULT now(),
        PRIMARY KEY (case_id, call, step),
        UNIQUE (case_id, turn));
    COMMENT ON TABLE steps IS 'The calls that have taken effect, so that a replay changes nothing';

    CREATE TABLE decisions (
        case_id text REFERENCES cases ON DELETE CASCADE,
        step text,
        outcome text,
        detail jsonb,
        meta jsonb,
        scope jsonb,
        snapshot_id text,
        decided_at timestamptz NOT NULL DEFAULT now(),
        PRIMARY KEY (case_id, step));
    COMMENT ON TABLE decisions IS 'What the agent decided; guarded, and refused while the case is held';

    FOREACH name IN ARRAY '{steps, decisions}'::text[] LOOP
        EXECUTE format('ALTER TABLE %1$I OWNER TO %2$s, ENABLE ROW LEVEL SECURITY; '
            'CREATE POLICY admits_cases ON %1$I USING (EXISTS (SELECT FROM cases WHERE cases.case_id = %1$I.case_id)); '
            'COMMENT ON POLICY admits_cases ON %1$I IS %3$L',
            name, credence.ledger_owner(schema_name), 'A role has the rows of the cases that it sees');
    END LOOP;
    PERFORM set_config('search_path', 'pg_catalog, pg_temp', true);
END $$;
COMMENT ON FUNCTION credence.create_step_tables IS 'Internal: the ready-made ledger''s tables of what the agent did';
