-- What the Python and TypeScript examples need: the ready-made ledger.
CREATE EXTENSION credence_snapshots;
SELECT credence_create_ledger();
