-- Keeping the id of a deleted case from being used again, on whichever table is behind cases.

CREATE FUNCTION credence_refuse_reuse()
RETURNS trigger LANGUAGE c VOLATILE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_refuse_reuse';
COMMENT ON FUNCTION credence_refuse_reuse() IS
    'A row trigger for the table behind cases, given its id column: a deleted case''s id is not used again';

CREATE FUNCTION credence.origin_of_cases(relation regclass) RETURNS TABLE (origin oid, number bigint)
LANGUAGE c STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_origin_of_cases';
COMMENT ON FUNCTION credence.origin_of_cases IS 'Internal: the table and column that a relation''s case_id is, if it is one';

-- A view may make one case of several rows, so under a view the column must be a key.
CREATE FUNCTION credence.table_of_cases() RETURNS TABLE (origin regclass, id_column name, refuses_reuse boolean)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT origin::regclass, attname,
        EXISTS (SELECT FROM pg_trigger WHERE tgrelid = origin AND tgfoid = '@extschema@.credence_refuse_reuse'::regproc)
    FROM credence.bindings JOIN credence.binding_witnesses USING (section, relation), credence.origin_of_cases(relation)
    JOIN pg_attribute ON (attrelid, attnum) = (origin, number) JOIN pg_class ON pg_class.oid = origin
    WHERE section = 'cases' AND pg_has_role(relowner, 'USAGE') AND (origin = relation OR EXISTS (
        SELECT FROM pg_index WHERE indrelid = origin AND indisunique AND indnkeyatts = 1 AND indkey[0] = number
            AND indpred IS NULL))
$$;
COMMENT ON FUNCTION credence.table_of_cases IS 'Internal: the table with a row for each case, if that can be told';

CREATE FUNCTION credence.refuse_reuse_of_cases() RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    cases record;
    former regclass;
BEGIN
    FOR cases IN SELECT * FROM credence.table_of_cases() LOOP
        FOR former IN
            SELECT tgrelid FROM pg_trigger JOIN pg_class ON pg_class.oid = tgrelid
            WHERE tgname = 'credence_refuse_reuse' AND tgparentid = 0 AND tgrelid <> cases.origin
                AND pg_has_role(relowner, 'USAGE')
        LOOP
            EXECUTE format('DROP TRIGGER credence_refuse_reuse ON %s', former);
        END LOOP;
        IF NOT (SELECT refuses_reuse FROM credence.table_of_cases()) THEN
            EXECUTE format('CREATE TRIGGER credence_refuse_reuse AFTER INSERT OR UPDATE ON %s '
                'FOR EACH ROW EXECUTE FUNCTION %s(%L)', cases.origin, '@extschema@.credence_refuse_reuse'::regproc,
                cases.id_column);
        END IF;
    END LOOP;
END $$;
COMMENT ON FUNCTION credence.refuse_reuse_of_cases IS 'Internal: moves the trigger against reusing an id to that table';
