-- Reading a batch of changes. crates/core/src/changes has the rules.

CREATE FUNCTION credence.tidy_changes(changes jsonb)
RETURNS jsonb LANGUAGE c IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp
AS 'MODULE_PATHNAME', 'credence_tidy_changes';
COMMENT ON FUNCTION credence.tidy_changes IS 'Internal: a batch without its blanks; refuses one that is malformed';

CREATE FUNCTION credence.fingerprint(changes jsonb)
RETURNS text LANGUAGE c IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp
AS 'MODULE_PATHNAME', 'credence_fingerprint';
COMMENT ON FUNCTION credence.fingerprint IS 'Internal: the hash of what a tidy batch means';

CREATE FUNCTION credence.respell(changes jsonb, known jsonb)
RETURNS jsonb LANGUAGE c IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp
AS 'MODULE_PATHNAME', 'credence_respell';
COMMENT ON FUNCTION credence.respell IS 'Internal: a tidy batch with the known spellings of its subjects and keys';

-- The user may have dropped a table that they do not need, or kept the caller from it.
CREATE FUNCTION credence.spelled_as_in_case(schema_name text, case_id text, changes jsonb) RETURNS jsonb
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    has_claims constant boolean := has_table_privilege(to_regclass(format('%I.claims', schema_name)), 'SELECT');
    given jsonb;
    known jsonb := '[]';
BEGIN
    IF NOT changes ?| '{claims, unknowns}' THEN
        RETURN changes;
    END IF;
    PERFORM set_config('search_path', format('%I, pg_temp', schema_name), true);
    -- A name that is in force keeps its spelling. Where all are, the case's withdrawn claims need not be read.
    IF has_claims THEN
        IF NOT EXISTS (
            SELECT subject, key
            FROM jsonb_to_recordset(coalesce(changes -> 'claims', '[]') || coalesce(changes -> 'unknowns', '[]'))
                AS (subject text, key text)
            WHERE coalesce(subject, key) IS NOT NULL
            EXCEPT SELECT subject, key FROM claims WHERE claims.case_id = $2 AND withdrawn_at IS NULL)
        THEN
            RETURN changes;
        END IF;
    END IF;
    SELECT jsonb_object_agg(credence.folded(name), true) INTO given
    FROM unnest('{claims, unknowns}'::text[]) AS list, jsonb_array_elements(changes -> list) AS item,
        unnest(ARRAY[item ->> 'subject', item ->> 'key']) AS name
    WHERE name IS NOT NULL;
    -- Names that the batch does not give are left out, so that the list does not grow with the case.
    IF has_claims THEN
        known := to_jsonb(ARRAY(
            SELECT jsonb_build_array(subject, key, bool_or(in_force)) FROM (
                SELECT CASE WHEN given ? credence.folded(subject) THEN subject END,
                    CASE WHEN given ? credence.folded(key) THEN key END,
                    bool_or(withdrawn_at IS NULL), bool_or(status = 'verified'), min(asserted_at)
                FROM claims WHERE claims.case_id = $2 GROUP BY claims.subject, claims.key
                ) AS names (subject, key, in_force, verified, first_at)
            GROUP BY subject, key
            ORDER BY bool_or(in_force) DESC, bool_or(verified) DESC, min(first_at), subject COLLATE "C", key COLLATE "C"));
    END IF;
    IF has_table_privilege(to_regclass(format('%I.findings', schema_name)), 'SELECT') THEN
        known := known || to_jsonb(ARRAY(
            SELECT DISTINCT jsonb_build_array(CASE WHEN given ? credence.folded(subject) THEN subject END,
                CASE WHEN given ? credence.folded(key) THEN key END, false)
            FROM findings WHERE findings.case_id = $2 AND status = 'open' ORDER BY 1));
    END IF;
    RETURN credence.respell(changes, known);
END $$;
COMMENT ON FUNCTION credence.spelled_as_in_case IS 'Internal: a tidy batch with its case''s spelling of subjects and keys';

CREATE FUNCTION credence.items_of(list jsonb) RETURNS TABLE (item jsonb, place bigint)
LANGUAGE sql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT item, number - 1 FROM jsonb_array_elements(nullif(list, 'null')) WITH ORDINALITY AS items (item, number)
$$;
COMMENT ON FUNCTION credence.items_of IS 'Internal: the items of a list that may be null, counted from 0';

CREATE FUNCTION credence.refs_of_changes(changes jsonb)
RETURNS jsonb LANGUAGE c VOLATILE SET search_path = pg_catalog, pg_temp
AS 'MODULE_PATHNAME', 'credence_refs_of_changes';
COMMENT ON FUNCTION credence.refs_of_changes IS 'Internal: the refs of what a batch adds, in its order';

CREATE FUNCTION credence.plan_claims(changes jsonb)
RETURNS jsonb LANGUAGE c IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp
AS 'MODULE_PATHNAME', 'credence_plan_claims';
COMMENT ON FUNCTION credence.plan_claims IS 'Internal: a tidy batch''s claims, arranged for credence.apply_claims';
