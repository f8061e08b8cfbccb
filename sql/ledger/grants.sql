-- The rights on the ready-made ledger that come with a level. The triggers of agents.sql narrow those of an agent.

CREATE FUNCTION credence.ledger_rights(level text) RETURNS TABLE (object text, privileges text)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT 'TABLE ' || relation, privilege || coalesce(' (' || column_name || ')', '')
    FROM (VALUES
        ('agent', '{cases}'::text[], 'INSERT', NULL),
        ('agent', '{claims, evidence, relations, findings, obligations}', 'SELECT, INSERT, UPDATE', NULL),
        ('agent', '{sources, holds, blockers, steps, decisions}', 'SELECT, INSERT', NULL),
        ('overseer', '{claims, evidence, findings, obligations}', 'SELECT, INSERT, UPDATE', NULL),
        ('overseer', '{sources, holds, blockers}', 'SELECT, INSERT', NULL),
        ('overseer', '{steps}', 'SELECT', NULL),
        ('overseer', '{holds}', 'UPDATE', 'released_at'),
        ('overseer', '{holds}', 'UPDATE', 'released_by'),
        ('overseer', '{blockers}', 'UPDATE', 'cleared_at'),
        ('overseer', '{cases}', 'UPDATE', 'autonomous')
        ) AS rights (holder, tables, privilege, column_name),
        credence.ready_made_ledger() AS schema_name, credence.ledger_tables(schema_name)
    WHERE holder = level AND name = ANY (tables)
        AND (column_name IS NULL OR EXISTS (SELECT FROM pg_attribute WHERE attrelid = relation AND attname = column_name))
    UNION ALL
    -- PUBLIC has these, unless the user's default privileges say otherwise.
    SELECT 'FUNCTION ' || signature, 'EXECUTE'
    FROM credence.ready_made_ledger() AS schema_name, credence.ledger_functions(schema_name)
    WHERE to_regprocedure(signature) IS NOT NULL AND CASE level
        WHEN 'agent' THEN name NOT IN ('release_hold', 'correct', 'erase_case', 'expire')
        WHEN 'overseer' THEN name IN ('add_source', 'place_hold', 'release_hold', 'correct') END
$$;
COMMENT ON FUNCTION credence.ledger_rights IS
    'Internal: what a level may do to the ready-made ledger, besides seeing its cases';

CREATE FUNCTION credence.level_holders() RETURNS TABLE (grantee text, level text)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT acl.grantee::regrole::text, level
    FROM (VALUES ('reader', 'credence.can_see'::regproc), ('agent', 'credence.agent_mark'),
        ('overseer', 'credence.overseer_mark'))
        AS marks (level, mark) JOIN pg_proc ON oid = mark, aclexplode(proacl) AS acl
    WHERE acl.grantee NOT IN (0, proowner)
$$;
COMMENT ON FUNCTION credence.level_holders IS
    'Internal: each role that has any level, as a reader; and agents and overseers';

CREATE FUNCTION credence.owned_ledger() RETURNS SETOF text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    schema_name text;
BEGIN
    FOR schema_name IN SELECT credence.ready_made_ledger() LOOP
        IF pg_has_role(credence.ledger_owner(schema_name), 'USAGE') THEN
            RETURN NEXT schema_name;
        ELSE
            RAISE WARNING 'the rights on the ledger % were left as they are', quote_ident(schema_name)
                USING HINT = format('Call this as a superuser, or as a member of its owner %s.',
                    credence.ledger_owner(schema_name));
        END IF;
    END LOOP;
END $$;
COMMENT ON FUNCTION credence.owned_ledger IS 'Internal: the ready-made ledger''s schema, if the caller may grant on it';

CREATE FUNCTION credence.grant_on_ledger(grantee text, level text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    due record;
BEGIN
    FOR due IN
        SELECT rights.* FROM credence.owned_ledger() AS schema_name, LATERAL (
            SELECT format('SCHEMA %I', schema_name) AS object, 'USAGE' AS privileges
            UNION ALL SELECT 'TABLE ' || relation, 'SELECT' FROM credence.ledger_tables(schema_name) WHERE name = 'cases'
            UNION ALL SELECT * FROM credence.ledger_rights(level)) AS rights
    LOOP
        EXECUTE format('GRANT %s ON %s TO %s', due.privileges, due.object, grantee);
    END LOOP;
END $$;
COMMENT ON FUNCTION credence.grant_on_ledger IS 'Internal: gives a role all that its level needs of the ready-made ledger';

-- Every level has USAGE and SELECT on cases. Those stay if the user has granted more in the schema, which needs them.
CREATE FUNCTION credence.revoke_on_ledger(grantee text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    schema_name text;
    due record;
BEGIN
    FOR schema_name IN
        SELECT credence.owned_ledger() WHERE $1 IN (SELECT holder.grantee FROM credence.level_holders() AS holder)
    LOOP
        CONTINUE WHEN $1::regrole = credence.ledger_owner(schema_name);
        FOR due IN
            SELECT * FROM credence.level_holders() AS holder, credence.ledger_rights(level) WHERE holder.grantee = $1
        LOOP
            EXECUTE format('REVOKE %s ON %s FROM %s', due.privileges, due.object, $1);
        END LOOP;
        CONTINUE WHEN EXISTS (
            SELECT FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid, aclexplode(relacl || attacl) AS acl
            WHERE relnamespace = quote_ident(schema_name)::regnamespace AND acl.grantee = $1::regrole
                AND (relname, privilege_type) <> ('cases', 'SELECT'));
        FOR due IN SELECT relation FROM credence.ledger_tables(schema_name) WHERE name = 'cases' LOOP
            EXECUTE format('REVOKE SELECT ON %s FROM %s', due.relation, $1);
        END LOOP;
        IF (SELECT nspowner <> $1::regrole FROM pg_namespace WHERE nspname = schema_name) THEN
            EXECUTE format('REVOKE USAGE ON SCHEMA %I FROM %s', schema_name, $1);
        END IF;
    END LOOP;
END $$;
COMMENT ON FUNCTION credence.revoke_on_ledger IS 'Internal: takes back what came with a role''s present level';
