-- What the examples of agents need: the ready-made ledger.
CREATE EXTENSION credence_snapshots;
SELECT credence_create_ledger();
