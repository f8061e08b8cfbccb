-- Creating the ready-made ledger, or taking up one that nothing binds any more.

CREATE FUNCTION credence_create_ledger(schema_name text DEFAULT 'ledger') RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    bound record;
BEGIN
    PERFORM credence.require_administrator('create a ledger'), credence.require_argument('schema_name', schema_name);
    IF octet_length(schema_name) NOT BETWEEN 1 AND 63 OR schema_name IN ('credence', '$user') THEN
        RAISE EXCEPTION 'a ledger cannot be in a schema named %', to_json(schema_name) USING ERRCODE = '22023';
    END IF;
    -- Two calls at once take turns, so that the second is refused.
    LOCK TABLE credence.ledger IN EXCLUSIVE MODE;
    SELECT section, oid::regclass AS relation INTO bound
    FROM credence.bindings JOIN credence.binding_witnesses USING (section, relation) JOIN pg_class ON oid = relation
    ORDER BY section <> 'cases', section LIMIT 1;
    IF FOUND THEN
        RAISE EXCEPTION 'this database already has a ledger' USING ERRCODE = '55000',
            DETAIL = format('The section %s is bound to %s. A second ledger would hide the holds of the first.',
                bound.section, bound.relation),
            HINT = 'To bring it up to date, call credence_set_format(3). To replace it, unbind each section first.';
    END IF;
    DELETE FROM credence.ledger WHERE true;
    PERFORM @extschema@.credence_set_format(3);

    -- A restore of the schema alone, or DROP EXTENSION, leaves a ledger that nothing binds.
    IF to_regclass(format('%I.bound_claims', schema_name)) IS NOT NULL THEN
        PERFORM credence.upgrade_ledger(schema_name);
    ELSE
        IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = schema_name) THEN
            EXECUTE format('CREATE SCHEMA %1$I; COMMENT ON SCHEMA %1$I IS %2$L',
                schema_name, 'A ledger for credence_snapshots');
        END IF;
        PERFORM credence.create_ledger_tables(schema_name), credence.create_step_tables(schema_name),
            credence.create_ledger_triggers(schema_name), credence.follow_cases(schema_name),
            credence.record_ledger(schema_name);
        PERFORM credence.create_ledger_view(schema_name, section) FROM credence.ledger_views();
        PERFORM credence.create_ledger_function(schema_name, target) FROM credence.ledger_functions(schema_name);
        PERFORM credence.grant_on_ledger(grantee, level) FROM credence.level_holders();
    END IF;
    PERFORM @extschema@.credence_bind('cases', format('%I.cases', schema_name)::regclass);
    PERFORM @extschema@.credence_bind(section, format('%I.%I', schema_name, 'bound_' || section)::regclass)
    FROM credence.ledger_views();
    PERFORM credence.guard_ledger_decisions(schema_name);
END $$;
COMMENT ON FUNCTION credence_create_ledger(text) IS
    'Creates the ready-made ledger as ordinary tables in a schema, and binds them';

CREATE FUNCTION credence_create_ledger(format integer, schema_name text DEFAULT 'ledger') RETURNS void
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT credence.require_format(format);
    SELECT @extschema@.credence_create_ledger(schema_name);
$$;
COMMENT ON FUNCTION credence_create_ledger(integer, text) IS 'The same, for a program that needs at least this format';
