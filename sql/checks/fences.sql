-- Changes of holds that would not lock their case. $1 has the oids of all that holds reads, $2 is from scans.sql,
-- $3 is the name of the holds relation, and $4 has the oids of all that cases reads.
WITH behind AS (
    SELECT DISTINCT pg_class.oid AS relation, credence.is_fenced(pg_class.oid) AS is_fenced
    FROM pg_class WHERE oid IN (SELECT jsonb_array_elements_text($1)::oid) AND relkind IN ('r', 'p')
), scan AS (
    SELECT * FROM jsonb_to_recordset($2) AS scan ("table" oid, is_pinned boolean, columns name[])
    JOIN behind ON relation = scan.table
), fence AS (
    SELECT pg_trigger.*, convert_from(rtrim(tgargs, decode('00', 'hex')), 'UTF8') AS case_column
    FROM pg_trigger JOIN behind ON relation = tgrelid JOIN pg_proc ON pg_proc.oid = tgfoid
    WHERE probin LIKE '%credence_snapshots' AND prosrc = 'credence_fence' AND tgenabled <> 'D' AND tgnargs = 1
), unfenced AS (
    -- A table that only supplies the case, or that is joined for a name, needs no fence.
    SELECT relation FROM scan
    WHERE is_pinned AND NOT is_fenced AND relation NOT IN (SELECT jsonb_array_elements_text($4)::oid)
    UNION
    SELECT inhrelid FROM pg_inherits JOIN behind AS parent ON parent.relation = inhparent AND parent.is_fenced
    WHERE NOT credence.is_fenced(inhrelid)
)
SELECT 'warning', format('holds has no fence: a decision can miss a hold that is being placed in %s', $3),
    format('On %s: CREATE TRIGGER … AFTER INSERT OR UPDATE OR DELETE … FOR EACH ROW '
        'EXECUTE FUNCTION credence_fence(''<its case column>'').',
        coalesce((SELECT string_agg(relation::regclass::text, ' and ') FROM unfenced), 'the table behind it'))
WHERE NOT EXISTS (SELECT FROM behind WHERE is_fenced) OR EXISTS (SELECT FROM unfenced)
UNION ALL
SELECT 'error', format('the fence on %s names the column %I, which is gone, so no hold can be placed',
        tgrelid::regclass, case_column),
    'Create the trigger again, with the name of the case column.'
FROM fence
WHERE tgparentid = 0 AND NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = tgrelid AND attname = case_column)
UNION ALL
SELECT DISTINCT 'warning',
    format('the fence on %s does not name the column that the case_id of %s comes from', relation::regclass, $3),
    'A fence locks the case whose id is the text of its column. Name that column, or add a generated one.'
FROM scan
WHERE is_fenced AND (is_pinned OR NOT EXISTS (SELECT FROM scan WHERE is_pinned AND is_fenced))
    AND NOT EXISTS (SELECT FROM fence WHERE tgrelid = relation AND case_column = ANY (columns))
    AND EXISTS (SELECT FROM fence JOIN pg_attribute ON attrelid = tgrelid AND attname = case_column WHERE tgrelid = relation)
UNION ALL
SELECT 'warning', format('holds reach %s by logical replication, which skips its fence', tgrelid::regclass),
    format('ALTER TABLE %s ENABLE ALWAYS TRIGGER %I', tgrelid::regclass, tgname)
FROM fence
WHERE tgenabled = 'O' AND tgparentid = 0
    AND EXISTS (SELECT FROM pg_subscription_rel WHERE srrelid IN (SELECT credence.with_partitions(tgrelid)))
    AND NOT EXISTS (SELECT FROM pg_subscription_rel WHERE srrelid = 'credence.heads'::regclass)
UNION ALL
SELECT 'warning',
    format('the fence on %s fires before the row is written, so holds are journalled without their role and time',
        tgrelid::regclass),
    'Make the fence an AFTER trigger.'
FROM fence
WHERE tgtype & 2 <> 0 AND tgparentid = 0
