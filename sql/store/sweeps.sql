-- What the next sweep has to read, and what sweeps have found. src/store/sweep.rs has how these work together.

-- Writers only add rows here and the sweep only removes them, so that neither waits for the other. seq is a random
-- number that keeps the rows apart. Only 0.2.0 wrote decision_seq, but its dumps have the column.
-- src/store/unswept.rs relies on the order of these columns.
CREATE TABLE credence.unswept (
    case_id text NOT NULL,
    decision_seq bigint NOT NULL DEFAULT 0,
    seq bigint NOT NULL,
    written_to oid NOT NULL DEFAULT 0,
    written_at timestamptz,
    PRIMARY KEY (case_id, decision_seq, seq)
);
COMMENT ON TABLE credence.unswept IS
    'Internal: the cases that have changed since the last sweep, each with the ledger''s table, or 0 for the journal';

-- Reasons quote users' words, and statistics would keep samples of those where an erasure does not reach.
CREATE TABLE credence.standings (
    case_id text NOT NULL,
    decision_seq bigint NOT NULL,
    verdict text NOT NULL,
    reasons text[] NOT NULL,
    answers_changed boolean,
    sources_changed boolean,
    unknowns_changed boolean,
    oversight_changed boolean,
    agent_changed boolean,
    held_now boolean,
    reviewed_at timestamptz,
    reviewed_by text,
    review_verdict text,
    needs_review boolean NOT NULL,
    checked_at timestamptz NOT NULL,
    PRIMARY KEY (case_id, decision_seq)
);
ALTER TABLE credence.standings ALTER reasons SET STATISTICS 0, ALTER review_verdict SET STATISTICS 0;
COMMENT ON TABLE credence.standings IS 'Internal: the decisions that needed review at the last sweep';

CREATE TABLE credence.last_sweep (at timestamptz PRIMARY KEY, ledger_shape text, shared_tables oid[]);
COMMENT ON TABLE credence.last_sweep IS
    'Internal: when the last sweep began, the shape of the ledger then, and the tables whose rows may be any case''s';

CREATE TABLE credence.feed (
    position bigint PRIMARY KEY,
    case_id text NOT NULL,
    seq bigint,
    event text NOT NULL,
    at timestamptz NOT NULL,
    decision_seq bigint,
    verdict text
);
ALTER TABLE credence.feed ALTER verdict SET STATISTICS 0;
CREATE INDEX feed_of_case ON credence.feed (case_id, seq);
COMMENT ON TABLE credence.feed IS 'Internal: the rows of credence_reports.feed';
COMMENT ON INDEX credence.feed_of_case IS 'Finds how far the feed has followed a case''s journal';

-- Statistics gathered when there was only one case would make the planner scan the whole table for every look-up.
ALTER TABLE credence.standings ALTER case_id SET (n_distinct = -0.8);
ALTER TABLE credence.unswept ALTER case_id SET (n_distinct = -0.8);
ALTER TABLE credence.feed ALTER case_id SET (n_distinct = -0.3);

SELECT pg_catalog.pg_extension_config_dump('credence.standings', '');
SELECT pg_catalog.pg_extension_config_dump('credence.last_sweep', '');
SELECT pg_catalog.pg_extension_config_dump('credence.unswept', '');
SELECT pg_catalog.pg_extension_config_dump('credence.feed', '');
