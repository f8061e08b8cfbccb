-- A way for an application's test suite to start each test afresh. It cannot be switched on where there is a record.

CREATE FUNCTION credence.empty_test_store()
RETURNS void LANGUAGE c VOLATILE SET search_path = pg_catalog, pg_temp
AS 'MODULE_PATHNAME', 'credence_empty_test_store';
COMMENT ON FUNCTION credence.empty_test_store IS 'Internal: lets a writer empty the store of a test database';

-- Only an administrator can set the mark. It is copied with a template, so the tests themselves need only be a writer.
CREATE FUNCTION credence_reset_test_database() RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    own_tables text;
BEGIN
    PERFORM credence.require_level('writer', 'reset a test database');
    IF NOT credence.is_test_database() THEN
        IF NOT has_function_privilege('credence.require_administrator(text)', 'EXECUTE') THEN
            RAISE EXCEPTION 'database % is not marked as a test database', to_json(current_database())
                USING ERRCODE = '42501', HINT = 'An administrator must call this first, in it or in its template.';
        END IF;
        PERFORM credence.require_administrator('mark a test database');
        LOCK TABLE credence.events IN SHARE MODE;
        INSERT INTO credence.test_database VALUES (true) ON CONFLICT DO NOTHING;
        IF NOT credence.is_test_database() THEN
            RAISE EXCEPTION 'database % is not named as a test database', to_json(current_database())
                USING ERRCODE = '55000', HINT = 'Its name must have "test" as a word, as in test_app or app_test.';
        -- The size also tells of events that this transaction's snapshot is too old to see.
        ELSIF EXISTS (SELECT FROM credence.events)
            OR current_setting('transaction_isolation') <> 'read committed' AND pg_relation_size('credence.events') > 0
        THEN
            RAISE EXCEPTION 'database % has a record, so it cannot become a test database', to_json(current_database())
                USING ERRCODE = '55000', HINT = 'Call this first while the database is new, before any test runs.';
        END IF;
        -- The first call destroys nothing, since only a later one knows that the rows are those of tests.
        RETURN;
    END IF;
    -- These can have users' triggers, so they are emptied with the caller's own rights.
    SELECT string_agg(relation::text, ', ') INTO own_tables FROM (
        SELECT relation FROM credence.guards()
        UNION SELECT pg_class.oid
        FROM credence.ready_made_ledger() AS schema_name JOIN pg_namespace ON nspname = schema_name
        JOIN pg_class ON relnamespace = pg_namespace.oid AND relkind = 'r'
        WHERE relname = ANY ('{cases, claims, sources, evidence, relations, findings, obligations, holds, blockers}')
    ) AS emptied (relation);
    IF own_tables IS NOT NULL THEN
        EXECUTE format('TRUNCATE %s CASCADE', own_tables);
    END IF;
    PERFORM credence.empty_test_store();
END $$;
COMMENT ON FUNCTION credence_reset_test_database IS
    'Marks a new database as one for tests; each later call empties the store, the guarded tables and the ledger';
