-- Triggers that call credence_track and fail.
WITH tracker AS (
    SELECT tgrelid::regclass AS relation, tgname, tgtype & 1 = 1 AS is_for_rows,
        CASE tgnargs WHEN 1 THEN convert_from(rtrim(tgargs, decode('00', 'hex')), 'UTF8') END AS case_column
    FROM pg_trigger JOIN pg_proc ON pg_proc.oid = tgfoid
    WHERE probin LIKE '%credence_snapshots' AND prosrc = 'credence_track' AND tgparentid = 0 AND tgenabled <> 'D'
        AND tgtype & (4 | 8 | 16) <> 0
)
SELECT 'error', format('the trigger %I on %s does not give credence_track a row and its case column, so writes fail',
        tgname, relation),
    'Create it again FOR EACH ROW, with the name of the case column as its one argument.'
FROM tracker
WHERE NOT is_for_rows OR NOT EXISTS (SELECT FROM pg_attribute WHERE (attrelid, attname) = (relation, case_column))
