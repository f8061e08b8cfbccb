-- For auditors, and erasure.

CREATE FUNCTION credence_verify(case_id text DEFAULT NULL, digest jsonb DEFAULT NULL)
RETURNS TABLE (case_id text, problem text, detail text) LANGUAGE c STABLE ROWS 10 SET search_path = pg_catalog, pg_temp
AS 'MODULE_PATHNAME', 'credence_verify';
COMMENT ON FUNCTION credence_verify(text, jsonb) IS
    'Recomputes every hash and chain, and returns a row for each problem';

CREATE FUNCTION credence_digest(case_id text DEFAULT NULL)
RETURNS jsonb LANGUAGE c STABLE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_digest';
COMMENT ON FUNCTION credence_digest(text) IS 'The heads of the journals, to be kept outside the database';

CREATE FUNCTION credence_export(case_id text)
RETURNS SETOF text LANGUAGE c STABLE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_export';
COMMENT ON FUNCTION credence_export(text) IS 'A case''s journal and payloads as a bundle of JSON Lines';

CREATE FUNCTION credence_erase(case_id text, reason text)
RETURNS void LANGUAGE c VOLATILE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_erase';
COMMENT ON FUNCTION credence_erase(text, text) IS 'Destroys a case''s stored content, and keeps its hashes and journal';

CREATE FUNCTION credence.moved_heads(digest jsonb, since jsonb)
RETURNS TABLE (case_id text, seq bigint, hash text) LANGUAGE c STABLE SET search_path = pg_catalog, pg_temp
AS 'MODULE_PATHNAME', 'credence_moved_heads';
COMMENT ON FUNCTION credence.moved_heads IS 'Internal: the heads of a digest that differ from those of an earlier one';

CREATE FUNCTION credence.export_to_head(case_id text, seq bigint, hash text)
RETURNS SETOF text LANGUAGE c STABLE ROWS 10 SET search_path = pg_catalog, pg_temp
AS 'MODULE_PATHNAME', 'credence_export_to_head';
COMMENT ON FUNCTION credence.export_to_head IS 'Internal: a case''s bundle as far as a head, or a later erasure';

-- A function in SQL hands each row over as it is asked for, so the server has only one case's bundle at a time.
CREATE FUNCTION credence_archive(digest jsonb, since jsonb DEFAULT NULL)
RETURNS SETOF text LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    WITH moved AS MATERIALIZED (SELECT * FROM credence.moved_heads(digest, since))
    SELECT format('{"archive":{"cases":%s,"since":%s,"version":1}}', count(*), (since IS NOT NULL)::text) FROM moved
    UNION ALL
    SELECT credence.export_to_head(case_id, seq, hash) FROM moved
$$;
COMMENT ON FUNCTION credence_archive(jsonb, jsonb) IS
    'The bundle of every case whose head in digest differs from that in since, as one stream of JSON Lines';
