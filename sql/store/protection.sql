-- The triggers that keep the store append-only. They let every INSERT through, since they fire during a restore too.

CREATE TABLE credence.test_database (is_marked boolean PRIMARY KEY);
COMMENT ON TABLE credence.test_database IS 'Internal: has a row in a database for tests; the row is never dumped';
SELECT pg_catalog.pg_extension_config_dump('credence.test_database', 'WHERE false');

CREATE FUNCTION credence.is_test_database() RETURNS boolean
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT current_database() ~* '(^|[_-])test([_-]|$)' AND EXISTS (SELECT FROM credence.test_database)
$$;
COMMENT ON FUNCTION credence.is_test_database IS 'Internal: whether TRUNCATE is allowed here';

CREATE FUNCTION credence.refuse_change() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$ BEGIN
    IF TG_OP = 'TRUNCATE' AND credence.is_test_database() THEN
        RETURN NULL;
    END IF;
    RAISE EXCEPTION '% is not allowed on %', TG_OP, TG_RELID::regclass
        USING ERRCODE = '55000', DETAIL = TG_ARGV[0];
END $$;
COMMENT ON FUNCTION credence.refuse_change IS 'Internal: a trigger that refuses, for the reason given as its argument';

CREATE FUNCTION credence.require_erasure() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$ BEGIN
    IF EXISTS (
        SELECT FROM (SELECT DISTINCT case_id FROM deleted) AS emptied
        WHERE 'case.erased' IS DISTINCT FROM (
            SELECT event FROM credence.events
            WHERE case_id = emptied.case_id COLLATE "default" ORDER BY seq DESC LIMIT 1)
    ) THEN
        RAISE EXCEPTION 'DELETE is not allowed on %', TG_RELID::regclass
            USING ERRCODE = '55000', DETAIL = 'It is append-only.',
                HINT = 'Destroy a case''s content with credence_erase.';
    END IF;
    -- A role whose DELETE matched no row has no right to the function, and needs none.
    IF EXISTS (SELECT FROM deleted) THEN
        PERFORM credence.require_unpreserved(case_id COLLATE "default")
        FROM (SELECT DISTINCT case_id FROM deleted) AS emptied;
    END IF;
    RETURN NULL;
END $$;
COMMENT ON FUNCTION credence.require_erasure IS 'Internal: lets rows be deleted only right after their case.erased';

CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON credence.snapshots
    EXECUTE FUNCTION credence.refuse_change('It is append-only.');
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON credence.events
    EXECUTE FUNCTION credence.refuse_change('It is append-only.');
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON credence.lifted_guards
    EXECUTE FUNCTION credence.refuse_change('It is append-only.');
CREATE TRIGGER append_only BEFORE UPDATE OR TRUNCATE ON credence.chunks
    EXECUTE FUNCTION credence.refuse_change('It is append-only.');
CREATE TRIGGER erasure_only AFTER DELETE ON credence.chunks REFERENCING OLD TABLE AS deleted
    EXECUTE FUNCTION credence.require_erasure();
CREATE TRIGGER never_removed BEFORE DELETE OR TRUNCATE ON credence.heads
    EXECUTE FUNCTION credence.refuse_change('Holds and decisions take turns by its rows.');
COMMENT ON TRIGGER append_only ON credence.snapshots IS 'Refuses every change but INSERT';
COMMENT ON TRIGGER append_only ON credence.events IS 'Refuses every change but INSERT';
COMMENT ON TRIGGER append_only ON credence.lifted_guards IS 'Refuses every change but INSERT';
COMMENT ON TRIGGER append_only ON credence.chunks IS 'Refuses UPDATE and TRUNCATE';
COMMENT ON TRIGGER erasure_only ON credence.chunks IS 'Refuses DELETE, except by credence_erase';
COMMENT ON TRIGGER never_removed ON credence.heads IS 'Refuses DELETE and TRUNCATE';

CREATE TRIGGER append_only BEFORE UPDATE OR TRUNCATE ON credence.contents
    EXECUTE FUNCTION credence.refuse_change('It is append-only.');
CREATE TRIGGER erasure_only AFTER DELETE ON credence.contents REFERENCING OLD TABLE AS deleted
    EXECUTE FUNCTION credence.require_erasure();
COMMENT ON TRIGGER append_only ON credence.contents IS 'Refuses UPDATE and TRUNCATE';
COMMENT ON TRIGGER erasure_only ON credence.contents IS 'Refuses DELETE, except by credence_erase';
