-- The format that the database has been brought to. src/store/format.rs has what works before it is the newest.

CREATE TABLE credence.formats (
    format integer PRIMARY KEY,
    set_by text NOT NULL DEFAULT current_user,
    set_at timestamptz NOT NULL DEFAULT pg_catalog.now()
);
COMMENT ON TABLE credence.formats IS 'Internal: each format after 1 that the database has had';
SELECT pg_catalog.pg_extension_config_dump('credence.formats', '');
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON credence.formats
    EXECUTE FUNCTION credence.refuse_change('A database never goes back to an earlier format.');
COMMENT ON TRIGGER append_only ON credence.formats IS 'Refuses every change but INSERT';

CREATE TABLE credence.uncounted_holds (case_id text PRIMARY KEY, holds bigint NOT NULL);
COMMENT ON TABLE credence.uncounted_holds IS
    'Internal: how many holds of a case had lost their rows before format 3, and so are not in its holdCount';
SELECT pg_catalog.pg_extension_config_dump('credence.uncounted_holds', '');

CREATE FUNCTION credence_format()
RETURNS integer LANGUAGE c STABLE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_format';
COMMENT ON FUNCTION credence_format() IS 'The database''s format: 3, or an earlier one until credence_set_format(3)';

-- A connection keeps the library that it loaded first, and those before 0.3.0 do not define credence.version. Every
-- library updates credence.heads when it adds an event, so a trigger there can stop an old one.
CREATE FUNCTION credence.meet_old_library() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$ BEGIN
    IF NEW.seq > OLD.seq AND NOT EXISTS (
        SELECT FROM credence.events WHERE (case_id, seq) = (NEW.case_id COLLATE "default", NEW.seq) AND event LIKE 'hold.%')
    THEN
        RAISE EXCEPTION 'this connection has the library of an earlier release of credence_snapshots'
            USING ERRCODE = '55000', HINT = 'Connect again.';
    END IF;
    INSERT INTO credence.unswept (case_id, seq) VALUES (NEW.case_id, random() * 1e15);
    -- Stopping a case must not fail. With its count of moves kept, the library would skip the later ones.
    NEW.moved_by := NULL;
    NEW.moves := 0;
    RETURN NEW;
END $$;
COMMENT ON FUNCTION credence.meet_old_library IS 'Internal: lets the library of an earlier release journal only holds';
CREATE TRIGGER old_library BEFORE UPDATE OF moves ON credence.heads
    FOR EACH ROW WHEN (pg_catalog.current_setting('credence.version', true) IS NULL)
    EXECUTE FUNCTION credence.meet_old_library();
COMMENT ON TRIGGER old_library ON credence.heads IS 'Fires for connections that have the library of an earlier release';
