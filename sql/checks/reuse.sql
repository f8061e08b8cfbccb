-- Whether the id of a deleted case can be used again. $1 has the oids of all that cases reads, and $2 is its name.
WITH refusal AS (
    SELECT tgrelid, tgparentid, convert_from(rtrim(tgargs, decode('00', 'hex')), 'UTF8') AS id_column
    FROM pg_trigger JOIN pg_proc ON pg_proc.oid = tgfoid
    WHERE tgrelid IN (SELECT jsonb_array_elements_text($1)::oid)
        AND probin LIKE '%credence_snapshots' AND prosrc = 'credence_refuse_reuse' AND tgnargs = 1
)
SELECT 'warning', format('nothing keeps the id of a deleted case of %s from being used again, with its history', $2),
    'On the table behind it: CREATE TRIGGER … AFTER INSERT OR UPDATE … FOR EACH ROW '
        'EXECUTE FUNCTION credence_refuse_reuse(''<its id column>'').'
WHERE NOT EXISTS (SELECT FROM refusal)
UNION ALL
SELECT 'error', format('credence_refuse_reuse on %s names the column %I, which is gone, so no case can be written',
        tgrelid::regclass, id_column),
    'Drop the trigger, and bind cases again.'
FROM refusal
WHERE tgparentid = 0 AND NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = tgrelid AND attname = id_column)
