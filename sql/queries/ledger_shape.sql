-- All that decides what the relations $1 yield, apart from their rows, and whether a write to them is tracked. Each part
-- comes with the transaction that last wrote it, or NULL.
--
-- The xmin of a catalog row shows even a change that was undone, such as a trigger that was off for a while. For a table
-- it would show every GRANT too, so there the file and the columns are listed instead.
WITH RECURSIVE used (class, object) AS (
    SELECT 'pg_class'::regclass::oid, unnest($1)
    UNION
    SELECT next.* FROM used, LATERAL (
        SELECT 'pg_rewrite'::regclass::oid, oid FROM pg_rewrite WHERE class = 'pg_class'::regclass AND ev_class = object
        UNION ALL SELECT 'pg_class'::regclass, typrelid FROM pg_type
            WHERE class = 'pg_type'::regclass AND oid = object AND typrelid <> 0
        UNION ALL SELECT refclassid, refobjid FROM pg_depend
            WHERE classid = class AND objid = object AND refclassid <> 'pg_namespace'::regclass
        OFFSET 0) AS next
)
SELECT part, writer FROM used, LATERAL (
    SELECT concat_ws(' ', oid::regclass, oid, relfilenode, pg_relation_filenode(oid), ARRAY(
        SELECT (attnum, attname, atttypid, atttypmod, attcollation) FROM pg_attribute
        WHERE attrelid = object AND attnum > 0 ORDER BY attnum)), xmin
    FROM pg_class WHERE class = 'pg_class'::regclass AND oid = object
    UNION ALL SELECT concat_ws(' ', 'trigger', oid, xmin), xmin FROM pg_trigger
        WHERE class = 'pg_class'::regclass AND tgrelid = object AND tgfoid = ANY ($2)
    UNION ALL SELECT concat_ws(' ', 'parent', object, xmin), xmin FROM pg_inherits
        WHERE class = 'pg_class'::regclass AND inhrelid = object
    UNION ALL SELECT concat_ws(' ', 'default', oid), xmin FROM pg_attrdef
        WHERE class = 'pg_class'::regclass AND adrelid = object
    UNION ALL SELECT concat_ws(' ', 'rule', oid, xmin), xmin FROM pg_rewrite
        WHERE class = 'pg_rewrite'::regclass AND oid = object
    UNION ALL SELECT concat_ws(' ', 'function', oid, xmin), xmin FROM pg_proc
        WHERE class = 'pg_proc'::regclass AND oid = object
    UNION ALL SELECT concat_ws(' ', 'label', oid, enumlabel), xmin FROM pg_enum
        WHERE class = 'pg_type'::regclass AND enumtypid = object
    OFFSET 0) AS parts (part, writer)
-- The catalog does not record what a function with a quoted body calls. If a view uses one, every IMMUTABLE function of
-- the user's counts.
UNION ALL SELECT concat_ws(' ', 'callable', oid, xmin), xmin FROM pg_proc
WHERE oid >= 16384 AND provolatile = 'i' AND EXISTS (
    SELECT FROM used JOIN pg_proc AS called ON class = 'pg_proc'::regclass AND called.oid = object WHERE prosqlbody IS NULL)
-- A restore can give a database the very same oids.
UNION ALL SELECT concat_ws(' ', system_identifier, current_setting('credence.version')), NULL FROM pg_control_system()
