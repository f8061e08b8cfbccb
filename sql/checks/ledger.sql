-- What the ready-made ledger has lost, and agents whom it cannot hold to their level.
WITH ledger AS (
    SELECT schema_name, to_regclass(format('%I.cases', schema_name)) AS cases
    FROM credence.ready_made_ledger() AS schema_name
), its_table AS (
    SELECT pg_class.*, cases FROM ledger, credence.ledger_tables(schema_name) JOIN pg_class ON oid = relation
)
SELECT 'warning', format('the trigger %I on %s is gone', name, relation),
    'Call credence_set_format(3), which creates it again.'
FROM ledger, credence.missing_ledger_triggers(schema_name)
UNION ALL
SELECT 'warning',
    format('replica mode skips the trigger %I on %s, so the review queue reads every case', tgname, tgrelid::regclass),
    format('ALTER TABLE %s ENABLE ALWAYS TRIGGER %I', tgrelid::regclass, tgname)
FROM its_table JOIN pg_trigger ON tgrelid = its_table.oid
WHERE tgname IN ('track_case', 'fence', 'fence_autonomy') AND tgenabled = 'O'
UNION ALL
SELECT 'warning', format('%s has row-level security, but %s does not follow it', cases, oid::regclass),
    format('Call credence_set_format(3), and ALTER TABLE %s ENABLE ROW LEVEL SECURITY.', oid::regclass)
FROM its_table
WHERE oid <> cases AND (SELECT relrowsecurity FROM pg_class WHERE oid = cases)
    AND NOT (relrowsecurity AND EXISTS (SELECT FROM pg_policy WHERE polrelid = its_table.oid AND polname = 'follows_cases'))
UNION ALL
SELECT 'warning', format('%s is not guarded, so what is written there is no decision', oid::regclass),
    format('SELECT credence_guard(%L, ''{*}''::text[], outcome_column => ''outcome'', scope_column => ''scope'')',
        oid::regclass)
FROM its_table WHERE relname = 'decisions' AND oid NOT IN (SELECT relation FROM credence.guards())
UNION ALL
SELECT 'warning',
    format('the agent %I can act as the owner of %s, and so switch off what stops it', rolname, min(oid::regclass::text)),
    'Give the tables to a role that no agent is a member of.'
FROM (SELECT oid AS agent, rolname FROM pg_roles WHERE credence.is_agent(oid)) AS agents, pg_class
WHERE oid IN (SELECT oid FROM its_table UNION SELECT relation FROM credence.guards())
    AND pg_has_role(agent, relowner, 'MEMBER')
GROUP BY rolname
