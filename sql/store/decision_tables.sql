-- Decisions belong to their table, whichever of its guards recorded them, and whether or not it has one now.

-- outcome_tests has each guard's test for a decided row. It is empty until the rows from before the first guard have
-- been noted. A dropped table would be dumped as a bare oid, which may be another table's after the restore, so its row
-- is not dumped.
CREATE TABLE credence.decision_tables (
    relation regclass PRIMARY KEY,
    guard_ids text[] NOT NULL,
    arguments text[],
    outcome_tests text[] NOT NULL DEFAULT '{}'
);
COMMENT ON TABLE credence.decision_tables IS
    'Internal: each table that has had a guard, its guards from first to last, and the last one''s arguments if known';

CREATE TABLE credence.earlier_rows (
    guard_id text,
    key_hash bytea,
    case_id text NOT NULL,
    key jsonb NOT NULL,
    PRIMARY KEY (guard_id, key_hash)
);
CREATE INDEX earlier_rows_of_case ON credence.earlier_rows (case_id);
COMMENT ON TABLE credence.earlier_rows IS
    'Internal: the rows that were decided before a guard could journal them, under one of their table''s guards';
COMMENT ON INDEX credence.earlier_rows_of_case IS 'Finds those of one case';

SELECT pg_catalog.pg_extension_config_dump(
    'credence.decision_tables', 'WHERE relation IN (SELECT oid FROM pg_catalog.pg_class)');
SELECT pg_catalog.pg_extension_config_dump('credence.earlier_rows',
    'WHERE guard_id IN (SELECT pg_catalog.unnest(guard_ids) FROM credence.decision_tables '
    'WHERE relation IN (SELECT oid FROM pg_catalog.pg_class))');
