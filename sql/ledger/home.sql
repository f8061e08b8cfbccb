-- Where the ready-made ledger is, and whose.

CREATE FUNCTION credence.schema_of(relation regclass) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$ BEGIN
    RETURN (pg_identify_object_as_address('pg_class'::regclass, relation, 0)).object_names[1];
END $$;
COMMENT ON FUNCTION credence.schema_of IS 'Internal: the name that a table''s schema has now';

CREATE FUNCTION credence.ready_made_ledger() RETURNS SETOF text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT credence.schema_of(anchor) FROM credence.ledger JOIN pg_class ON pg_class.oid = anchor
$$;
COMMENT ON FUNCTION credence.ready_made_ledger IS 'Internal: the schema of the ready-made ledger, if there is one';

-- The user may have renamed a table, or dropped one that they do not need.
CREATE FUNCTION credence.ledger_anchor(schema_name text) RETURNS regclass
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT anchor FROM unnest('{cases, claims, holds}'::text[]) AS name,
        to_regclass(format('%I.%I', schema_name, name)) AS anchor
    WHERE anchor IS NOT NULL LIMIT 1
$$;
COMMENT ON FUNCTION credence.ledger_anchor IS 'Internal: the table that stands for a ready-made ledger''s schema';

CREATE FUNCTION credence.record_ledger(schema_name text) RETURNS void
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    DELETE FROM credence.ledger WHERE anchor <> credence.ledger_anchor(schema_name);
    INSERT INTO credence.ledger VALUES (credence.ledger_anchor(schema_name)) ON CONFLICT DO NOTHING;
$$;
COMMENT ON FUNCTION credence.record_ledger IS 'Internal: notes where the ready-made ledger is';

CREATE FUNCTION credence.ledger_owner(schema_name text) RETURNS regrole
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT relowner FROM pg_class
    WHERE oid = coalesce(to_regclass(format('%I.claims', schema_name)), credence.ledger_anchor(schema_name))
$$;
COMMENT ON FUNCTION credence.ledger_owner IS 'Internal: the role that gets whatever is added to a ready-made ledger';

CREATE FUNCTION credence.ledger_tables(schema_name text) RETURNS TABLE (name text, relation regclass)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT name, oid
    FROM unnest(
        '{cases, claims, sources, evidence, relations, findings, obligations, holds, blockers, steps, decisions}'::text[])
        AS name JOIN pg_class ON oid = to_regclass(format('%I.%I', schema_name, name)) AND relkind IN ('r', 'p')
$$;
COMMENT ON FUNCTION credence.ledger_tables IS 'Internal: those of its tables that a ready-made ledger has';
