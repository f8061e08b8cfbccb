-- The tables that the extension owns. They have no foreign keys, which would break a parallel restore.

DO $$ BEGIN
    IF pg_catalog.getdatabaseencoding() <> 'UTF8' THEN
        RAISE EXCEPTION 'credence_snapshots needs a UTF-8 database, and this one is %', pg_catalog.getdatabaseencoding()
            USING ERRCODE = '55000',
                DETAIL = 'A snapshot''s id is the hash of its UTF-8 bytes, and must be the same in every database.',
                HINT = 'Create the database with ENCODING ''UTF8''.';
    END IF;
    IF '@extschema@' <> 'credence' THEN
        CREATE SCHEMA credence;
        COMMENT ON SCHEMA credence IS 'The snapshot store of credence_snapshots, its views and its internal functions';
    END IF;
END $$;

CREATE TABLE credence.snapshots (
    payload_hash text PRIMARY KEY,
    case_id text NOT NULL,
    trigger text NOT NULL,
    taken_at timestamptz NOT NULL,
    taken_by text NOT NULL
);
CREATE INDEX snapshots_of_case ON credence.snapshots (case_id);
COMMENT ON TABLE credence.snapshots IS
    'Each distinct payload, and its first freeze; credence_payload(id) has its content';
COMMENT ON INDEX credence.snapshots_of_case IS 'Finds a case''s snapshots';

CREATE TABLE credence.events (
    case_id text NOT NULL,
    seq bigint NOT NULL,
    event text NOT NULL,
    snapshot_id text,
    trigger text,
    actor text NOT NULL,
    at timestamptz NOT NULL,
    detail jsonb NOT NULL,
    prev_hash text,
    hash text NOT NULL,
    PRIMARY KEY (case_id, seq)
);
CREATE INDEX events_freezes ON credence.events (case_id, seq) WHERE event LIKE 'snapshot.%';
CREATE INDEX events_of_row ON credence.events (case_id, pg_catalog.jsonb_hash(detail -> 'key'), seq)
    WHERE event LIKE 'decision.%';
CREATE INDEX events_holds ON credence.events (case_id, seq) WHERE event LIKE 'hold.%';
CREATE INDEX events_erasures ON credence.events (case_id, seq) WHERE event = 'case.erased';
CREATE INDEX events_proposals ON credence.events (case_id, seq) WHERE event = 'proposal.made' OR detail ? 'proposalSeq';
CREATE INDEX events_corrections ON credence.events (case_id, seq) WHERE event = 'case.corrected';
COMMENT ON TABLE credence.events IS
    'Each case''s journal: seq counts from 1, and each row''s hash covers the one before';
COMMENT ON INDEX credence.events_freezes IS 'Finds the state frozen last, however many decisions came after it';
COMMENT ON INDEX credence.events_of_row IS 'Finds the decisions of a guarded row by its key, and the last of them';
COMMENT ON INDEX credence.events_holds IS 'Finds a case''s holds';
COMMENT ON INDEX credence.events_proposals IS 'Finds a case''s proposals, with their answers and uses';
COMMENT ON INDEX credence.events_corrections IS 'Finds a case''s corrections';
COMMENT ON INDEX credence.events_erasures IS 'Finds a case''s last erasure';

-- src/store/chunks.rs relies on the order of these columns, their collation and the key's name.
CREATE TABLE credence.chunks (
    case_id text COLLATE "C" NOT NULL,
    id bytea NOT NULL,
    body bytea NOT NULL,
    CONSTRAINT chunks_pkey PRIMARY KEY (case_id, id)
) WITH (toast_tuple_target = 8160);
-- Statistics would keep samples of the content where an erasure does not reach.
ALTER TABLE credence.chunks ALTER body SET STATISTICS 0;
DO $$ BEGIN
    IF (SELECT 'lz4' = ANY (enumvals) FROM pg_catalog.pg_settings WHERE name = 'default_toast_compression') THEN
        ALTER TABLE credence.chunks ALTER body SET COMPRESSION lz4;
    END IF;
END $$;
COMMENT ON TABLE credence.chunks IS 'Internal: the content of payloads, in pieces that the snapshots of one case share';

-- Only the library of 0.1.0 writes moved_by, but its dumps have the column.
CREATE TABLE credence.heads (
    case_id text COLLATE "C" PRIMARY KEY,
    seq bigint NOT NULL DEFAULT 0,
    moved_by xid8,
    moves integer NOT NULL DEFAULT 0,
    is_indexed boolean NOT NULL DEFAULT false
) WITH (fillfactor = 70);
COMMENT ON TABLE credence.heads IS
    'Internal: the row that freezes and holds of a case lock; its journal has at least seq rows';

CREATE TABLE credence.contents (
    case_id text NOT NULL,
    seq bigint NOT NULL,
    salt text NOT NULL,
    content jsonb NOT NULL,
    columns text,
    PRIMARY KEY (case_id, seq)
);
ALTER TABLE credence.contents ALTER salt SET STATISTICS 0, ALTER content SET STATISTICS 0;
COMMENT ON TABLE credence.contents IS
    'Internal: the content of events, and for a guarded row the types that its columns had; see credence_event_content';

CREATE TABLE credence.bindings (
    section text PRIMARY KEY,
    relation regclass,
    bound_by text NOT NULL DEFAULT current_user,
    bound_at timestamptz NOT NULL DEFAULT pg_catalog.now(),
    bound_as text,
    optional_columns text[] NOT NULL,
    CHECK ((relation IS NULL) = (bound_as IS NULL))
);
COMMENT ON TABLE credence.bindings IS
    'The relation behind each section; NULL for one bound as empty, no row for one not recorded';

-- A dropped relation is dumped as a bare oid, which may be another relation's after the restore. Its row in this table
-- is not dumped, so a binding without a row here was dropped, not renamed.
CREATE TABLE credence.binding_witnesses (section text PRIMARY KEY, relation regclass);
COMMENT ON TABLE credence.binding_witnesses IS 'Internal: the bindings whose relations have existed at every dump';

-- The functions are stored by name, since pg_upgrade refuses regproc columns.
CREATE TABLE credence.host (
    purpose text PRIMARY KEY,
    schema_name text NOT NULL,
    function_name text NOT NULL,
    arguments text NOT NULL
);
COMMENT ON TABLE credence.host IS 'The functions that credence_set_host named';

-- A table stands for the schema, since pg_upgrade refuses regnamespace columns.
CREATE TABLE credence.ledger (anchor regclass PRIMARY KEY);
COMMENT ON TABLE credence.ledger IS 'Internal: where the ready-made ledger is, by one of its tables';

CREATE TABLE credence.lifted_guards (
    guard_id text PRIMARY KEY,
    decision_table text NOT NULL,
    lifted_by text NOT NULL,
    lifted_at timestamptz NOT NULL DEFAULT pg_catalog.now()
);
COMMENT ON TABLE credence.lifted_guards IS
    'Guards taken off by credence_unguard, so that their tables may be dropped';

CREATE TABLE credence.guarded_tables (
    guard_id text PRIMARY KEY,
    relation regclass NOT NULL,
    decision_table text NOT NULL,
    first_partitions regclass[] NOT NULL
);
COMMENT ON TABLE credence.guarded_tables IS
    'Internal: the table that each guard was put on, its name then, and the partitions that it had at first';

SELECT pg_catalog.pg_extension_config_dump('credence.snapshots', '');
SELECT pg_catalog.pg_extension_config_dump('credence.events', '');
SELECT pg_catalog.pg_extension_config_dump('credence.chunks', '');
SELECT pg_catalog.pg_extension_config_dump('credence.heads', '');
SELECT pg_catalog.pg_extension_config_dump('credence.contents', '');
SELECT pg_catalog.pg_extension_config_dump('credence.bindings', '');
SELECT pg_catalog.pg_extension_config_dump(
    'credence.binding_witnesses', 'WHERE relation IN (SELECT oid FROM pg_catalog.pg_class)');
SELECT pg_catalog.pg_extension_config_dump('credence.host', '');
SELECT pg_catalog.pg_extension_config_dump('credence.ledger', 'WHERE anchor IN (SELECT oid FROM pg_catalog.pg_class)');
SELECT pg_catalog.pg_extension_config_dump('credence.lifted_guards', '');
SELECT pg_catalog.pg_extension_config_dump('credence.guarded_tables', '');
