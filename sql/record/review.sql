-- People's reviews of decisions, and the sweep that finds the decisions that need one.

CREATE FUNCTION credence_review(
    case_id text, decision_seq bigint, verdict text, note text DEFAULT NULL, read text DEFAULT NULL)
RETURNS jsonb LANGUAGE c VOLATILE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_review';
COMMENT ON FUNCTION credence_review(text, bigint, text, text, text) IS
    'Freezes the case, and journals that a person upheld or overturned a decision';

CREATE FUNCTION credence_track()
RETURNS trigger LANGUAGE c VOLATILE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_track';
COMMENT ON FUNCTION credence_track() IS
    'A row trigger for a table of the ledger, given its case column: the review queue follows its changes at once';

CREATE FUNCTION credence_sweep()
RETURNS bigint LANGUAGE c VOLATILE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_sweep';
COMMENT ON FUNCTION credence_sweep() IS
    'Stores the standing of the cases that have changed, adds to the feed, and returns how many decisions need review';

CREATE FUNCTION credence_sweep(every_case boolean)
RETURNS bigint LANGUAGE c VOLATILE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_sweep_cases';
COMMENT ON FUNCTION credence_sweep(boolean) IS 'The same, for every case if asked to, as after writes that fired no trigger';

CREATE FUNCTION credence_last_sweep()
RETURNS timestamptz LANGUAGE c STABLE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_last_sweep';
COMMENT ON FUNCTION credence_last_sweep() IS 'When the last sweep began; NULL if none has run';
