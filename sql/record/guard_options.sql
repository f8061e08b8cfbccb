-- A guard's options: reading them, choosing them, and refusing those that do not fit its table.

CREATE FUNCTION credence.guard_options(arguments text[]) RETURNS jsonb
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$ BEGIN
    RETURN arguments[5]::jsonb;
EXCEPTION WHEN invalid_text_representation THEN
    RETURN jsonb_build_object('onHold', arguments[5]);
END $$;
COMMENT ON FUNCTION credence.guard_options IS 'Internal: a guard''s options; one of format 1 has only on_hold';

CREATE FUNCTION credence.folded(text text)
RETURNS text LANGUAGE c IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp
AS 'MODULE_PATHNAME', 'credence_folded';
COMMENT ON FUNCTION credence.folded IS 'Internal: a text without its letter case and surrounding space, in any locale';

CREATE FUNCTION credence.require_guard_column(relation regclass, column_name text, purpose text, types regtype[])
RETURNS void LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    found_column record;
    column_type regtype;
    modifier integer;
    category "char";
BEGIN
    SELECT * INTO found_column FROM pg_attribute
    WHERE attrelid = relation AND attname = column_name AND attnum > 0 AND NOT attisdropped;
    IF NOT FOUND THEN
        RAISE EXCEPTION '% has no column %', relation, quote_ident(column_name) USING ERRCODE = '22023', HINT = format(
            'Add it with ALTER TABLE %s ADD COLUMN %I %s, or name another as %s.',
            relation, column_name, coalesce(types[1], 'text'), purpose);
    END IF;
    SELECT coalesce(nullif(typbasetype, 0), oid), greatest(typtypmod, found_column.atttypmod), typcategory
    INTO column_type, modifier, category FROM pg_type WHERE oid = found_column.atttypid;
    IF found_column.attgenerated <> '' THEN
        RAISE EXCEPTION 'column % of % is generated', quote_ident(column_name), relation
            USING ERRCODE = '22023', DETAIL = 'It has no value yet when the case is frozen.',
                HINT = format('Name a plain column as %s.', purpose);
    ELSIF column_type <> ALL (types) OR category IN ('A', 'C')
        OR (purpose = 'snapshot_column' AND modifier BETWEEN 0 AND 64 + 3)
    THEN
        RAISE EXCEPTION 'column % of % has type %', quote_ident(column_name), relation,
                format_type(found_column.atttypid, found_column.atttypmod)
            USING ERRCODE = '22023',
                HINT = format('The %s must be of type %s.', purpose, coalesce(types[1]::text, 'text, uuid or bigint'));
    END IF;
END $$;
COMMENT ON FUNCTION credence.require_guard_column IS 'Internal: refuses a column that a guard cannot use';

CREATE FUNCTION credence.require_guard_options(relation regclass, options jsonb) RETURNS void
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    outcome_column constant text := options ->> 'outcomeColumn';
    name text;
BEGIN
    FOR name IN SELECT jsonb_array_elements_text(options -> 'recordColumns') LOOP
        IF name IS DISTINCT FROM '*' AND NOT EXISTS (
            SELECT FROM pg_attribute WHERE attrelid = relation AND attname = name AND attnum > 0 AND attgenerated <> 'v')
        THEN
            RAISE EXCEPTION '% has no stored column %', relation, coalesce(quote_ident(name), 'NULL')
                USING ERRCODE = '22023', HINT = 'Name its columns in record_columns, or give ''{*}'' for all of them.';
        END IF;
    END LOOP;
    PERFORM credence.require_guard_column(relation, options ->> 'scopeColumn', 'scope_column', '{jsonb, json}')
    WHERE options ? 'scopeColumn';
    PERFORM credence.require_guard_column(relation, outcome_column, 'outcome_column', NULL)
    WHERE outcome_column IS NOT NULL;
    IF options ? 'outcomes' AND outcome_column IS NULL THEN
        RAISE EXCEPTION 'outcomes needs an outcome_column' USING ERRCODE = '22023';
    ELSIF options -> 'outcomes' = '[]' OR options -> 'outcomes' @> '[null]' THEN
        RAISE EXCEPTION 'outcomes must have at least one value, and no NULL' USING ERRCODE = '22023';
    END IF;
    -- An outcome that the column can never have is a typo, and would let every decision through unguarded.
    FOR name IN SELECT jsonb_array_elements_text(options -> 'outcomes') LOOP
        BEGIN
            -- Both are needed: a cast cuts a text that is too long, and jsonb_to_record takes any text for jsonb.
            EXECUTE (
                SELECT format('SELECT $1::%s, outcome FROM jsonb_to_record($2) AS given (outcome %s)',
                    format_type(atttypid, -1), format_type(atttypid, atttypmod))
                FROM pg_attribute WHERE attrelid = relation AND attname = outcome_column)
            USING name, jsonb_build_object('outcome', name);
        EXCEPTION WHEN data_exception OR check_violation THEN
            RAISE EXCEPTION 'column % of % cannot have the outcome %', quote_ident(outcome_column), relation,
                to_json(name) USING ERRCODE = '22023', DETAIL = SQLERRM;
        END;
    END LOOP;
END $$;
COMMENT ON FUNCTION credence.require_guard_options IS 'Internal: refuses options that do not fit the table';

-- `previous` has the arguments of the guard's triggers, or is NULL for a new guard. `given` has what the call names.
CREATE FUNCTION credence.choose_guard_options(relation regclass, previous text[], given jsonb) RETURNS jsonb
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    options jsonb :=
        '{"caseColumn": "case_id", "snapshotColumn": "snapshot_id", "onHold": "refuse", "recordColumns": ["*"]}';
    unnamed text[];
BEGIN
    IF previous IS NOT NULL THEN
        options := options || credence.guard_options(previous)
            || jsonb_build_object('caseColumn', previous[2], 'snapshotColumn', previous[3], 'metaColumn', previous[4]);
    ELSE
        unnamed := ARRAY(
            SELECT attname FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid
            WHERE attrelid = relation AND attgenerated = '' AND attname NOT IN (SELECT value FROM jsonb_each_text(given))
                AND CASE attname WHEN 'meta' THEN 'jsonb'::regtype IN (atttypid, typbasetype)
                    WHEN 'outcome' THEN typcategory NOT IN ('A', 'C') END);
        options := options || CASE WHEN 'meta' = ANY (unnamed) THEN '{"metaColumn": "meta"}' ELSE '{}' END::jsonb
            || CASE WHEN 'outcome' = ANY (unnamed)
                THEN '{"outcomeColumn": "outcome", "everyInsert": true}' ELSE '{}' END::jsonb;
    END IF;
    options := options - CASE WHEN given ->> 'outcomeColumn' = '' THEN '{everyInsert, outcomes}'
        WHEN given ?| '{outcomeColumn, outcomes}' THEN '{everyInsert}' ELSE '{}' END::text[] || given;
    RETURN options - ARRAY(
        SELECT key FROM jsonb_each(options)
        WHERE (key IN ('metaColumn', 'outcomeColumn', 'scopeColumn') AND value = '""')
            OR (key, value) = ('outcomes', '["*"]'));
END $$;
COMMENT ON FUNCTION credence.choose_guard_options IS
    'Internal: what a call names, over what the guard had, or else over the defaults for its table';
