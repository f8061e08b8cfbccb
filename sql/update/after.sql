-- The end of the update from the last release: what is gone, and the rights of what is new. It must not call the library,
-- which may be that of a later release by the time that someone runs it.

DROP FOREIGN TABLE credence.unindexed_cases;
DROP FUNCTION credence.has_all_holds(case_id text);

\i sql/migrate/retired.sql
\i sql/setup/policies.sql
-- A GRANT or REVOKE in this script would make all of that object's grants part of the extension, and pg_dump would
-- leave them out from then on. So no released object is touched.
DO $$
DECLARE
    owner constant regrole := (SELECT relowner FROM pg_catalog.pg_class WHERE oid = 'credence.snapshots'::regclass);
    member record;
    grantee text;
BEGIN
    PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);
    FOR member IN
        SELECT * FROM credence.members()
        WHERE CASE kind WHEN 'TABLE' THEN object::regclass::oid ELSE object::regprocedure::oid END
            <> ALL (current_setting('credence.released_objects')::oid[])
    LOOP
        -- ALTER DEFAULT PRIVILEGES may have handed the new object to anyone.
        FOR grantee IN
            SELECT 'PUBLIC' UNION SELECT acl.grantee::regrole::text FROM pg_default_acl, aclexplode(defaclacl) AS acl
            WHERE acl.grantee NOT IN (0, defaclrole) AND defaclrole::regrole::text = quote_ident(current_user)
        LOOP
            EXECUTE format('REVOKE ALL ON %s %s FROM %s', member.kind, member.object, grantee);
        END LOOP;
        EXECUTE format('ALTER %s %s OWNER TO %s', member.kind, member.object, owner);
        IF member.level = 'public' THEN
            EXECUTE format('GRANT %s ON %s %s TO PUBLIC',
                CASE member.kind WHEN 'TABLE' THEN 'SELECT' ELSE 'EXECUTE' END, member.kind, member.object);
        END IF;
    END LOOP;
END $$;
