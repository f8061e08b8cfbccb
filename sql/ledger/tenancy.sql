-- Each table of the ready-made ledger follows cases, so that one policy there keeps tenants apart.
--
-- The policy follows_cases is restrictive, so it narrows whatever the user's own policies allow. PostgreSQL also needs
-- a permissive policy to show any row. That is until_you_add_one, which stops applying once the table has another, so
-- that it never widens the user's. Neither policy calls the extension, so both survive DROP EXTENSION. Steps and
-- decisions have the permissive admits_cases instead, which always applies.

CREATE FUNCTION credence.tables_not_following_cases(schema_name text) RETURNS TABLE (name text, relation regclass)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT * FROM credence.ledger_tables(schema_name)
    WHERE name <> 'cases'
        AND NOT EXISTS (SELECT FROM pg_policy WHERE polrelid = relation AND polname = 'follows_cases' AND NOT polpermissive)
        AND CASE name WHEN 'sources' THEN 'evidence' ELSE 'cases' END
            IN (SELECT name FROM credence.ledger_tables(schema_name))
        AND to_regclass(format('%I.cases', schema_name)) IS NOT NULL
$$;
COMMENT ON FUNCTION credence.tables_not_following_cases IS 'Internal: the ledger''s tables that lack the policy';

-- A freeze reads as the owner of a bound view, and fails if a policy applies to that role.
CREATE FUNCTION credence.view_that_policies_would_bind(read_table regclass) RETURNS regclass
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    WITH RECURSIVE reached (bound, relation) AS (
        SELECT relation, relation::oid FROM credence.bindings
        UNION
        SELECT bound, refobjid FROM reached JOIN pg_rewrite ON ev_class = relation
        JOIN pg_depend ON (classid, objid, refclassid) = ('pg_rewrite'::regclass, pg_rewrite.oid, 'pg_class'::regclass))
    SELECT bound FROM reached JOIN pg_class AS view ON view.oid = bound JOIN pg_roles ON pg_roles.oid = view.relowner
    WHERE relation = read_table AND NOT rolbypassrls
        AND NOT pg_has_role(view.relowner, (SELECT relowner FROM pg_class WHERE oid = read_table), 'USAGE')
    LIMIT 1
$$;
COMMENT ON FUNCTION credence.view_that_policies_would_bind IS 'Internal: a bound view whose owner does not own this table';

CREATE FUNCTION credence.follow_cases(schema_name text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    follower record;
    followed text;
    link text;
    bound_view regclass;
    grantee text;
BEGIN
    -- Sources follow evidence, so whoever may read them needs what evidence asks for too.
    FOR follower IN SELECT * FROM credence.tables_not_following_cases(schema_name) ORDER BY name <> 'sources' LOOP
        bound_view := credence.view_that_policies_would_bind(follower.relation);
        IF bound_view IS NOT NULL THEN
            RAISE WARNING '% does not follow cases for tenancy', follower.relation
                USING DETAIL = format('A policy would keep the owner of %s from reading it whole.', bound_view),
                    HINT = 'Give the table and the view one owner, and call credence_set_format(3) again.';
            CONTINUE;
        END IF;
        followed := format('%I.%I', schema_name, CASE follower.name WHEN 'sources' THEN 'evidence' ELSE 'cases' END);
        link := CASE follower.name WHEN 'sources' THEN 'source_ref' ELSE 'case_id' END;
        -- A source belongs to no case. Anyone may add one, and sees those that their own evidence cites.
        EXECUTE format('CREATE POLICY follows_cases ON %1$s AS RESTRICTIVE '
            'USING ((SELECT NOT row_security_active(%2$L::regclass)) '
            'OR EXISTS (SELECT FROM %3$s AS followed WHERE %4$s)) %5$s; '
            'COMMENT ON POLICY follows_cases ON %1$s IS %6$L',
            follower.relation, format('%I.cases', schema_name), followed,
            CASE follower.name WHEN 'sources' THEN 'source_ref = sources.ref'
                ELSE format('followed.case_id = %I.case_id', follower.name) END,
            CASE follower.name WHEN 'sources' THEN 'WITH CHECK (true)' END, 'A role has the rows of the cases that it sees');
        IF NOT (SELECT relrowsecurity FROM pg_class WHERE oid = follower.relation)
            AND NOT EXISTS (SELECT FROM pg_policy WHERE polrelid = follower.relation AND polname = 'until_you_add_one')
        THEN
            IF EXISTS (
                SELECT FROM pg_policy WHERE polrelid = follower.relation AND polname NOT IN ('follows_cases', 'admits_cases'))
            THEN
                RAISE WARNING 'the policies of % now apply', follower.relation
                    USING DETAIL = 'Its row-level security was off, and is now on.',
                        HINT = 'Drop those that you do not want.';
            END IF;
            EXECUTE format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY', follower.relation);
            EXECUTE format('CREATE POLICY until_you_add_one ON %1$s USING (NOT EXISTS ('
                'SELECT FROM pg_policy WHERE polrelid = %1$L::regclass AND polpermissive AND polname <> %2$L)); '
                'COMMENT ON POLICY until_you_add_one ON %1$s IS %3$L',
                follower.relation, 'until_you_add_one', 'Allows every row, until the table has another permissive policy');
        END IF;
        -- The policy reads with the caller's rights. Whoever could place a hold until now must still be able to.
        FOR grantee IN
            SELECT DISTINCT CASE acl.grantee WHEN 0 THEN 'PUBLIC' ELSE acl.grantee::regrole::text END
            FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid, aclexplode(relacl || attacl) AS acl
            WHERE pg_class.oid = follower.relation AND NOT has_column_privilege(acl.grantee, followed, link, 'SELECT')
        LOOP
            EXECUTE format('GRANT SELECT (%s) ON %s TO %s', link, followed, grantee);
        END LOOP;
    END LOOP;
END $$;
COMMENT ON FUNCTION credence.follow_cases IS 'Internal: gives the ready-made ledger''s tables the policies that they lack';
