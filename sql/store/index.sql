-- What the store keeps so that the views are quick. All of it follows from the journal, the contents and the chunks.
-- A case has rows here only while its head has is_indexed set, and the views refuse to answer while one lacks it.
--
-- Columns with users' words have no statistics, which would keep samples where an erasure does not reach.

-- src/store/index/facts.rs relies on the order of these columns.
CREATE TABLE credence.decision_facts (
    case_id text NOT NULL,
    decision_seq bigint NOT NULL,
    decided_at timestamptz NOT NULL,
    model text,
    outcome text,
    decided_by text NOT NULL,
    decision_table text NOT NULL,
    decision_key jsonb NOT NULL,
    snapshot_id text NOT NULL,
    held boolean,
    autonomy text,
    assumed_answers bigint,
    tied_answers bigint,
    open_unknowns bigint,
    open_obligations bigint,
    has_sources boolean NOT NULL,
    is_scoped boolean NOT NULL,
    erased boolean NOT NULL,
    amended_seq bigint,
    amended_at timestamptz,
    superseded_at timestamptz,
    deleted_at timestamptz,
    reviewed_at timestamptz,
    reviewed_by text,
    review_verdict text,
    review_snapshot_id text,
    mark text,
    PRIMARY KEY (case_id, decision_seq)
);
ALTER TABLE credence.decision_facts
    ALTER model SET STATISTICS 0, ALTER outcome SET STATISTICS 0, ALTER review_verdict SET STATISTICS 0;
CREATE INDEX decisions_without_sources ON credence.decision_facts (case_id) WHERE NOT has_sources;
CREATE INDEX decisions_objected_to ON credence.decision_facts (case_id)
WHERE reviewed_at IS NOT NULL AND review_verdict IS DISTINCT FROM 'upheld';
COMMENT ON INDEX credence.decisions_objected_to IS 'Finds the overturns that the gate must heed';
COMMENT ON TABLE credence.decision_facts IS 'Internal: each decision with what became of it; see credence_reports';
COMMENT ON INDEX credence.decisions_without_sources IS 'Finds the decisions that may have rested on any source';

-- A ref can be too long for a B-tree, so the key has its hash, and refs are found through SP-GiST.
-- src/store/index/sources.rs relies on the order of these columns.
CREATE TABLE credence.cited_sources (
    case_id text NOT NULL,
    ref_hash bytea NOT NULL,
    ref text NOT NULL,
    description jsonb,
    PRIMARY KEY (case_id, ref_hash)
);
ALTER TABLE credence.cited_sources
    ALTER ref_hash SET STATISTICS 0, ALTER ref SET STATISTICS 0, ALTER description SET STATISTICS 0;
CREATE INDEX cited_sources_by_ref ON credence.cited_sources USING spgist (ref);
CREATE INDEX cited_sources_undescribed ON credence.cited_sources (case_id) WHERE description IS NULL;
COMMENT ON TABLE credence.cited_sources IS
    'Internal: each source that a case''s stored snapshots cite, with its description if the record has one';
COMMENT ON INDEX credence.cited_sources_by_ref IS 'Finds the cases that cite a source, by its ref or the start of it';
COMMENT ON INDEX credence.cited_sources_undescribed IS 'Finds the sources that the next freeze should describe';

-- Statistics gathered when there was only one case would make the planner scan the whole table for every look-up.
ALTER TABLE credence.events ALTER case_id SET (n_distinct = -0.2);
ALTER TABLE credence.decision_facts ALTER case_id SET (n_distinct = -0.8);
ALTER TABLE credence.cited_sources ALTER case_id SET (n_distinct = -0.3);

CREATE INDEX heads_unindexed ON credence.heads (case_id COLLATE "default") WHERE NOT is_indexed;
COMMENT ON INDEX credence.heads_unindexed IS 'Finds the cases whose history has yet to be indexed';

SELECT pg_catalog.pg_extension_config_dump('credence.decision_facts', '');
SELECT pg_catalog.pg_extension_config_dump('credence.cited_sources', '');

CREATE FUNCTION credence.forget_index(case_id text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$ BEGIN
    DELETE FROM credence.decision_facts WHERE decision_facts.case_id = $1;
    DELETE FROM credence.cited_sources WHERE cited_sources.case_id = $1;
END $$;
COMMENT ON FUNCTION credence.forget_index IS 'Internal: deletes a case''s index';

-- A superuser can change the journal with its protection switched off, as for a repair. This drops the case's index,
-- so that the views do not answer from the old journal.
CREATE FUNCTION credence.outdate_index() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$ BEGIN
    UPDATE credence.heads SET is_indexed = false WHERE case_id = OLD.case_id COLLATE "C" AND is_indexed;
    IF FOUND THEN
        -- This waits for a sweep that is running.
        DELETE FROM credence.standings WHERE case_id = OLD.case_id;
        PERFORM credence.forget_index(OLD.case_id);
    END IF;
    RETURN NULL;
END $$;
COMMENT ON FUNCTION credence.outdate_index IS 'Internal: drops the index of a case whose journal was changed';
CREATE TRIGGER outdate_index AFTER UPDATE OR DELETE ON credence.events
    FOR EACH ROW EXECUTE FUNCTION credence.outdate_index();
ALTER TABLE credence.events ENABLE ALWAYS TRIGGER outdate_index;
COMMENT ON TRIGGER outdate_index ON credence.events IS 'Keeps the reports true to the journal';

CREATE FUNCTION credence_reindex(case_id text DEFAULT NULL)
RETURNS bigint LANGUAGE c VOLATILE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_reindex';
COMMENT ON FUNCTION credence_reindex(text) IS
    'Rebuilds what is kept of a case for reports, or builds it for every case that lacks it; returns how many';
