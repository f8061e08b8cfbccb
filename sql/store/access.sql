-- What functions ask before they act: who is calling, and whether they gave the arguments.

CREATE FUNCTION credence.require_argument(name text, value anyelement) RETURNS void
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$ BEGIN
    IF value IS NULL THEN
        RAISE EXCEPTION '% must not be NULL', name USING ERRCODE = '22023';
    END IF;
END $$;
COMMENT ON FUNCTION credence.require_argument IS 'Internal: refuses a required argument that is NULL';

CREATE FUNCTION credence.quoted(text text)
RETURNS text LANGUAGE c IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp
AS 'MODULE_PATHNAME', 'credence_quoted';
COMMENT ON FUNCTION credence.quoted IS 'Internal: a user''s text for a message, escaped, and cut if it is very long';

CREATE FUNCTION credence.require_administrator(action text) RETURNS void
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$ BEGIN
    IF NOT pg_has_role((SELECT relowner FROM pg_class WHERE oid = 'credence.snapshots'::regclass), 'USAGE') THEN
        RAISE EXCEPTION 'permission denied to %', action
            USING ERRCODE = '42501', HINT = 'Only superusers and the extension''s owner may.';
    END IF;
END $$;
COMMENT ON FUNCTION credence.require_administrator IS 'Internal: admits superusers and the extension''s owner';

CREATE FUNCTION credence.writer_mark() RETURNS void
LANGUAGE sql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS '';
COMMENT ON FUNCTION credence.writer_mark IS 'Internal: EXECUTE on this lets a role insert guarded decisions';

CREATE FUNCTION credence.auditor_mark() RETURNS void
LANGUAGE sql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS '';
COMMENT ON FUNCTION credence.auditor_mark IS 'Internal: EXECUTE on this lets a role read every case';

CREATE FUNCTION credence.reviewer_mark() RETURNS void
LANGUAGE sql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS '';
COMMENT ON FUNCTION credence.reviewer_mark IS 'Internal: EXECUTE on this lets a role review decisions';

CREATE FUNCTION credence.overseer_mark() RETURNS void
LANGUAGE sql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS '';
COMMENT ON FUNCTION credence.overseer_mark IS 'Internal: EXECUTE on this shows that a role is an overseer';

CREATE FUNCTION credence.agent_mark() RETURNS void
LANGUAGE sql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS '';
COMMENT ON FUNCTION credence.agent_mark IS 'Internal: EXECUTE on this binds a role to what people have said';

-- Administrators may execute every mark, but are not agents. The grant option tells them apart, since only they have
-- it.
CREATE FUNCTION credence.is_agent(role oid) RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$ BEGIN
    RETURN has_function_privilege(role, 'credence.agent_mark()'::regprocedure, 'EXECUTE')
        AND NOT has_function_privilege(role, 'credence.agent_mark()'::regprocedure, 'EXECUTE WITH GRANT OPTION');
END $$;
COMMENT ON FUNCTION credence.is_agent IS 'Internal: whether a role has the level agent, itself or through a group';

CREATE FUNCTION credence.require_level(level text, action text)
RETURNS void LANGUAGE c STABLE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_require_level';
COMMENT ON FUNCTION credence.require_level IS 'Internal: admits the roles that have a level, and administrators';

CREATE FUNCTION credence.can_see(case_id text)
RETURNS boolean LANGUAGE c STABLE COST 50 SET search_path = pg_catalog, pg_temp
AS 'MODULE_PATHNAME', 'credence_can_see';
COMMENT ON FUNCTION credence.can_see(text) IS
    'Internal: whether the caller reaches a case; the test in the store''s policies';
