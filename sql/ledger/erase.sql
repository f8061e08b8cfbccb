-- Clearing cases from the ready-made ledger, and keeping those that are preserved. src/retention has what these do.

CREATE FUNCTION credence.erase_ledger_case(schema_name text, case_id text, reason text) RETURNS void
LANGUAGE c VOLATILE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_erase_ledger_case';
COMMENT ON FUNCTION credence.erase_ledger_case IS 'Internal: the body of ledger.erase_case';

CREATE FUNCTION credence.expire_ledger(schema_name text, before timestamptz, reason text, dry_run boolean)
RETURNS TABLE (case_id text, action text) LANGUAGE c VOLATILE SET search_path = pg_catalog, pg_temp
AS 'MODULE_PATHNAME', 'credence_expire_ledger';
COMMENT ON FUNCTION credence.expire_ledger IS 'Internal: the body of ledger.expire';

CREATE FUNCTION credence.date_ledger_cases(schema_name text) RETURNS void
LANGUAGE c VOLATILE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_date_ledger_cases';
COMMENT ON FUNCTION credence.date_ledger_cases IS
    'Internal: notes the cases that were cleared earlier, and those whose last write is not known';

CREATE FUNCTION credence.keep_preserved() RETURNS trigger
LANGUAGE c VOLATILE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_keep_preserved';
COMMENT ON FUNCTION credence.keep_preserved IS 'Internal: refuses to delete or rename a case that is preserved';
