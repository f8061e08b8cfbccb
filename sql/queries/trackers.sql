-- For each of the tables $1: whether a crash empties it, whether a subscription writes to it, and whether it is part of
-- the ready-made ledger. The last two columns describe the triggers that call one of $2 after every change of a row:
-- the case column that they name, and whether they fire in replica mode too. A table has a row for each such column, or
-- one row with NULLs.
WITH bits (for_each_row, before, insert_update_delete) AS (VALUES (1, 2, 4 | 8 | 16))
SELECT pg_class.oid, relpersistence = 'u',
    EXISTS (
        SELECT FROM pg_subscription_rel
        WHERE srrelid = pg_class.oid OR srrelid IN (SELECT pg_partition_ancestors(pg_class.oid))),
    relname = ANY ('{cases, claims, evidence, relations, findings, obligations, holds, blockers}') AND relnamespace IN (
        SELECT home.relnamespace FROM credence.ledger JOIN pg_class AS home ON home.oid = anchor),
    case_column, is_always
FROM pg_class LEFT JOIN LATERAL (
    SELECT convert_from(rtrim(tgargs, decode('00', 'hex')), 'UTF8') AS case_column, bool_and(tgenabled = 'A') AS is_always
    FROM pg_trigger, bits
    WHERE tgrelid = pg_class.oid AND tgfoid = ANY ($2) AND tgenabled IN ('O', 'A') AND tgnargs = 1
        AND tgtype & (for_each_row | before) = for_each_row AND tgqual IS NULL AND tgattr = '' AND NOT tgdeferrable
    GROUP BY 1, insert_update_delete HAVING bit_or(tgtype) & insert_update_delete = insert_update_delete) AS tracker ON true
WHERE pg_class.oid = ANY ($1) AND relkind = 'r'
ORDER BY 1
