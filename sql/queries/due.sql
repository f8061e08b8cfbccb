-- Lists those of :cases that have had no event and no known write since $1, and that still have something to erase.
-- :cases has each id, and whether the ready-made ledger has that case. The last column is true if the case's last write
-- is not known, and may have been after $1.
SELECT known.case_id, coalesce(is_preserved, false), coalesce(presumed_at >= $1, false)
FROM (:cases) AS known (case_id, is_in_ledger)
LEFT JOIN LATERAL (SELECT * FROM credence.retention WHERE case_id = known.case_id COLLATE "C" OFFSET 0) AS journal ON true
LEFT JOIN credence.last_writes AS swept ON swept.case_id = known.case_id
LEFT JOIN credence.cleared_cases AS cleared ON cleared.case_id = known.case_id,
LATERAL (
    SELECT greatest(max(written_at), CASE WHEN NOT is_presumed THEN swept.at END) AS written_at
    FROM credence.unswept WHERE case_id = known.case_id) AS exact,
LATERAL (
    SELECT CASE WHEN is_presumed THEN swept.at
        WHEN is_in_ledger AND coalesce(written_at, cleared.at) IS NULL THEN 'infinity' END AS presumed_at) AS presumed
WHERE coalesce(greatest(last_event_at, written_at), '-infinity') < $1
    AND NOT CASE WHEN is_in_ledger
        THEN coalesce(cleared.at >= greatest(written_at, presumed_at, '-infinity'), false)
            AND NOT EXISTS (SELECT FROM credence.chunks WHERE case_id = known.case_id COLLATE "C" OFFSET 0)
            AND NOT EXISTS (SELECT FROM credence.contents WHERE case_id = known.case_id OFFSET 0)
        ELSE is_erased IS NOT FALSE END
ORDER BY known.case_id COLLATE "C"
