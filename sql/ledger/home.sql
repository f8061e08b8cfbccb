-- Where the ready-made ledger is, and whose.

CREATE FUNCTION credence.schema_of(relation regclass) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$ BEGIN
    RETURN (pg_identify_object_as_address('pg_class'::regclass, relation, 0)).object_names[1];
END $$;
COMMENT ON FUNCTION credence.schema_of IS 'Internal: the name that a table''s schema has now';

CREATE FUNCTION credence.ready_made_ledger() RETURNS SETOF text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT credence.schema_of(cases) FROM credence.ledger JOIN pg_class ON pg_class.oid = cases
$$;
COMMENT ON FUNCTION credence.ready_made_ledger IS 'Internal: the schema of the ready-made ledger, if there is one';

CREATE FUNCTION credence.record_ledger(schema_name text) RETURNS void
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    DELETE FROM credence.ledger WHERE cases <> format('%I.cases', schema_name)::regclass;
    INSERT INTO credence.ledger VALUES (format('%I.cases', schema_name)::regclass) ON CONFLICT DO NOTHING;
$$;
COMMENT ON FUNCTION credence.record_ledger IS 'Internal: notes where the ready-made ledger is';

CREATE FUNCTION credence.ledger_owner(schema_name text) RETURNS regrole
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT relowner FROM pg_class WHERE oid = format('%I.claims', schema_name)::regclass
$$;
COMMENT ON FUNCTION credence.ledger_owner IS 'Internal: the role that gets whatever is added to a ready-made ledger';
