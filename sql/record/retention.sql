-- Keeping a record against erasure, and erasing those that are too old.

CREATE FUNCTION credence_preserve(case_id text, reason text)
RETURNS void LANGUAGE c VOLATILE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_preserve';
COMMENT ON FUNCTION credence_preserve(text, text) IS 'Journals a legal hold, under which the case cannot be erased';

CREATE FUNCTION credence_unpreserve(case_id text, reason text)
RETURNS void LANGUAGE c VOLATILE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_unpreserve';
COMMENT ON FUNCTION credence_unpreserve(text, text) IS 'Journals that a preserved case may be erased again';

CREATE FUNCTION credence_expire(before timestamptz, reason text, dry_run boolean DEFAULT true)
RETURNS TABLE (case_id text, action text) LANGUAGE c VOLATILE SET search_path = pg_catalog, pg_temp
AS 'MODULE_PATHNAME', 'credence_expire';
COMMENT ON FUNCTION credence_expire(timestamptz, text, boolean) IS
    'Erases each case whose last event is older, unless it is held, preserved or busy; by default it only lists them';
