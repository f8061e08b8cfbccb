-- What expiry needs to know of the ledger. src/store/ages.rs has how a case's age follows from it.

CREATE TABLE credence.last_writes (case_id text PRIMARY KEY, at timestamptz NOT NULL, is_presumed boolean NOT NULL);
COMMENT ON TABLE credence.last_writes IS
    'Internal: when each case was last written to, as of the last sweep; presumed if it is only known to be no later';

CREATE TABLE credence.cleared_cases (case_id text PRIMARY KEY, at timestamptz NOT NULL);
COMMENT ON TABLE credence.cleared_cases IS 'Internal: the cases that were cleared from the ready-made ledger, and when';

SELECT pg_catalog.pg_extension_config_dump('credence.last_writes', '');
SELECT pg_catalog.pg_extension_config_dump('credence.cleared_cases', '');
