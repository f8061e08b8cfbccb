-- Freezing, reading and comparing. No function is STRICT: a NULL meta must not quietly skip a freeze.

CREATE FUNCTION credence_canonical(value jsonb)
RETURNS text LANGUAGE c IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp
AS 'MODULE_PATHNAME', 'credence_canonical';
COMMENT ON FUNCTION credence_canonical(jsonb) IS 'The canonical form of any JSON: RFC 8785, with no number rounded';

CREATE FUNCTION credence_hash(value jsonb)
RETURNS text LANGUAGE c IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp
AS 'MODULE_PATHNAME', 'credence_hash';
COMMENT ON FUNCTION credence_hash(jsonb) IS 'SHA-256 of the canonical form, in hex; for a payload, its snapshot id';

CREATE FUNCTION credence_source_ref(kind text, uri text, meta jsonb DEFAULT '{}')
RETURNS text LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$ BEGIN
    IF kind IS NULL OR uri IS NULL THEN
        RAISE EXCEPTION 'a source''s kind and uri must not be NULL' USING ERRCODE = '22023';
    END IF;
    RETURN 'source:'
        || @extschema@.credence_hash(jsonb_build_object('kind', kind, 'uri', uri, 'meta', coalesce(meta, '{}')));
END $$;
COMMENT ON FUNCTION credence_source_ref IS 'A ref for a source that changes whenever its kind, uri or meta does';

CREATE FUNCTION credence_snapshot(
    case_id text, trigger text DEFAULT 'manual', meta jsonb DEFAULT NULL, host jsonb DEFAULT NULL)
RETURNS jsonb LANGUAGE c VOLATILE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_snapshot';
COMMENT ON FUNCTION credence_snapshot(text, text, jsonb, jsonb) IS
    'Freezes a case at one instant, and returns the receipt';

CREATE FUNCTION credence_snapshot(
    case_id uuid, trigger text DEFAULT 'manual', meta jsonb DEFAULT NULL, host jsonb DEFAULT NULL)
RETURNS jsonb LANGUAGE c VOLATILE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_snapshot';
COMMENT ON FUNCTION credence_snapshot(uuid, text, jsonb, jsonb) IS
    'Freezes a case at one instant, and returns the receipt';

CREATE FUNCTION credence_snapshot(
    case_id bigint, trigger text DEFAULT 'manual', meta jsonb DEFAULT NULL, host jsonb DEFAULT NULL)
RETURNS jsonb LANGUAGE c VOLATILE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_snapshot';
COMMENT ON FUNCTION credence_snapshot(bigint, text, jsonb, jsonb) IS
    'Freezes a case at one instant, and returns the receipt';

CREATE FUNCTION credence_current_payload(case_id text, meta jsonb DEFAULT NULL, host jsonb DEFAULT NULL)
RETURNS jsonb LANGUAGE c STABLE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_current_payload';
COMMENT ON FUNCTION credence_current_payload(text, jsonb, jsonb) IS
    'The payload that a freeze would store; writes nothing';

CREATE FUNCTION credence_current_payload(case_id uuid, meta jsonb DEFAULT NULL, host jsonb DEFAULT NULL)
RETURNS jsonb LANGUAGE c STABLE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_current_payload';
COMMENT ON FUNCTION credence_current_payload(uuid, jsonb, jsonb) IS
    'The payload that a freeze would store; writes nothing';

CREATE FUNCTION credence_current_payload(case_id bigint, meta jsonb DEFAULT NULL, host jsonb DEFAULT NULL)
RETURNS jsonb LANGUAGE c STABLE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_current_payload';
COMMENT ON FUNCTION credence_current_payload(bigint, jsonb, jsonb) IS
    'The payload that a freeze would store; writes nothing';

CREATE FUNCTION credence_current_hash(case_id text, meta jsonb DEFAULT NULL, host jsonb DEFAULT NULL)
RETURNS text LANGUAGE c STABLE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_current_hash';
COMMENT ON FUNCTION credence_current_hash(text, jsonb, jsonb) IS 'The id that a freeze would return; writes nothing';

CREATE FUNCTION credence_current_hash(case_id uuid, meta jsonb DEFAULT NULL, host jsonb DEFAULT NULL)
RETURNS text LANGUAGE c STABLE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_current_hash';
COMMENT ON FUNCTION credence_current_hash(uuid, jsonb, jsonb) IS 'The id that a freeze would return; writes nothing';

CREATE FUNCTION credence_current_hash(case_id bigint, meta jsonb DEFAULT NULL, host jsonb DEFAULT NULL)
RETURNS text LANGUAGE c STABLE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_current_hash';
COMMENT ON FUNCTION credence_current_hash(bigint, jsonb, jsonb) IS 'The id that a freeze would return; writes nothing';

CREATE FUNCTION credence_payload(id text)
RETURNS jsonb LANGUAGE c STABLE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_payload';
COMMENT ON FUNCTION credence_payload(text) IS 'A stored payload, checked against its hash';

CREATE FUNCTION credence_payload(id jsonb)
RETURNS jsonb LANGUAGE c STABLE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_payload';
COMMENT ON FUNCTION credence_payload(jsonb) IS 'The stored payload that a receipt names';

CREATE FUNCTION credence_diff(a text, b text, host_diff regproc DEFAULT NULL)
RETURNS jsonb LANGUAGE c STABLE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_diff';
COMMENT ON FUNCTION credence_diff(text, text, regproc) IS
    'What changed between two states of a case: ids, receipts or payloads';

CREATE FUNCTION credence_diff(a text, b jsonb, host_diff regproc DEFAULT NULL)
RETURNS jsonb LANGUAGE c STABLE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_diff';
COMMENT ON FUNCTION credence_diff(text, jsonb, regproc) IS
    'What changed between two states of a case: ids, receipts or payloads';

CREATE FUNCTION credence_diff(a jsonb, b text, host_diff regproc DEFAULT NULL)
RETURNS jsonb LANGUAGE c STABLE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_diff';
COMMENT ON FUNCTION credence_diff(jsonb, text, regproc) IS
    'What changed between two states of a case: ids, receipts or payloads';

CREATE FUNCTION credence_diff(a jsonb, b jsonb, host_diff regproc DEFAULT NULL)
RETURNS jsonb LANGUAGE c STABLE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_diff';
COMMENT ON FUNCTION credence_diff(jsonb, jsonb, regproc) IS
    'What changed between two states of a case: ids, receipts or payloads';

CREATE FUNCTION credence_render_diff(diff jsonb)
RETURNS text LANGUAGE c IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp
AS 'MODULE_PATHNAME', 'credence_render_diff';
COMMENT ON FUNCTION credence_render_diff(jsonb) IS 'A diff in words';

CREATE FUNCTION credence.checked_host_function(
    function oid, purpose text, OUT schema_name text, OUT function_name text, OUT arguments text)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$ BEGIN
    arguments := CASE purpose WHEN 'capture' THEN '(text)' ELSE '(jsonb, jsonb)' END;
    SELECT pronamespace::regnamespace, quote_ident(proname) INTO schema_name, function_name
    FROM pg_proc
    WHERE oid = function AND prokind = 'f' AND prorettype = 'jsonb'::regtype AND NOT proretset
        AND format('(%s)', oidvectortypes(proargtypes)) = arguments;
    IF NOT FOUND THEN
        RAISE EXCEPTION '% cannot % host state', function::regprocedure, purpose
            USING ERRCODE = '22023', HINT = format('It must be a function %s that returns jsonb.', arguments);
    END IF;
END $$;
COMMENT ON FUNCTION credence.checked_host_function IS
    'Internal: the quoted name of a host function whose signature fits';

CREATE FUNCTION credence_set_host(capture regproc, compare regproc DEFAULT NULL)
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$ BEGIN
    PERFORM credence.require_administrator('set the host functions');
    DELETE FROM credence.host WHERE true;
    INSERT INTO credence.host (purpose, schema_name, function_name, arguments)
    SELECT purpose, checked.*
    FROM (SELECT * FROM (VALUES ('capture', capture), ('compare', compare)) AS both_given (purpose, function)
          WHERE function IS NOT NULL OFFSET 0) AS given,
        credence.checked_host_function(function, purpose) AS checked;
END $$;
COMMENT ON FUNCTION credence_set_host IS 'Names the functions that capture and compare host state; NULL clears either';
