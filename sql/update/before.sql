-- The start of the update from the last release: what the new statements do not replace by themselves.

-- after.sql sets the rights of new objects only. A new one may take the name of one that is dropped.
SELECT pg_catalog.set_config('credence.released_objects', pg_catalog.array_agg(
    CASE kind WHEN 'TABLE' THEN object::regclass::oid ELSE object::regprocedure::oid END)::text, true)
FROM credence.members();

-- LOCK TABLE on a view would lock its tables too. Moving it to the schema that it is in locks the view alone.
SELECT credence.lock_together(ARRAY[
    'LOCK TABLE credence.heads', 'LOCK TABLE credence.decision_facts', 'LOCK TABLE credence.events IN SHARE MODE',
    'LOCK TABLE credence.unswept', 'LOCK TABLE credence.last_sweep'] || ARRAY(
    SELECT pg_catalog.format('ALTER VIEW %1$s.%2$I SET SCHEMA %1$s', relnamespace::regnamespace, relname)
    FROM pg_catalog.pg_class WHERE oid = ANY (:replaced_views::regclass[])));

DROP TRIGGER old_library ON credence.heads;
ALTER TABLE credence.decision_facts ADD COLUMN mark text;
ALTER TABLE credence.unswept ALTER decision_seq SET DEFAULT 0, ADD COLUMN written_to oid NOT NULL DEFAULT 0,
    ADD COLUMN written_at timestamptz;
ALTER TABLE credence.last_sweep ADD COLUMN ledger_shape text, ADD COLUMN shared_tables oid[];
