-- Judges the cases that have changed, or all if $2, and adds to the feed. $1 is the time, and $3 has the tables whose
-- rows may be any case's. Gives how many decisions newly need review, and the bindings that it saw.
--
-- It is one statement, so that the rows that it takes out of credence.unswept are exactly those of the changes that it
-- saw. No two of its parts are joined, since the planner cannot know their sizes.
WITH taken AS (
    DELETE FROM credence.unswept WHERE true RETURNING case_id, written_to, written_at
), dated AS (
    INSERT INTO credence.last_writes AS known
    SELECT case_id, max(written_at), false FROM taken WHERE written_at IS NOT NULL GROUP BY case_id
    ON CONFLICT (case_id) DO UPDATE SET at = greatest(known.at, excluded.at), is_presumed = false
), extent AS (
    SELECT $2 OR EXISTS (SELECT FROM taken WHERE written_to = ANY ($3)) AS is_every_case
), due AS (
    SELECT case_id FROM taken
    UNION SELECT case_id COLLATE "default" FROM credence.heads WHERE seq > 0 AND (TABLE extent)
    UNION SELECT case_id FROM credence.standings WHERE (TABLE extent)
), happened AS (
    -- A case's events commit in the order of their seq, so none can appear behind the last that was fed.
    SELECT case_id, later.* FROM due, LATERAL (
        SELECT seq, event, at,
            CASE WHEN event LIKE 'decision.%' THEN coalesce((detail ->> 'recordedSeq')::bigint, seq) END AS decision_seq,
            CASE WHEN event IN ('decision.reviewed', 'proposal.answered') THEN (
                SELECT content ->> 'verdict' FROM credence.contents WHERE case_id = due.case_id AND seq = events.seq)
            END AS verdict
        FROM credence.events
        WHERE case_id = due.case_id AND event LIKE ANY ('{decision.%, proposal.%, hold.%, case.corrected}')
            AND seq > (SELECT coalesce(max(seq), 0) FROM credence.feed WHERE case_id = due.case_id)
        OFFSET 0) AS later
), judged AS (
    SELECT * FROM due, credence.standing_of(case_id) WHERE needs_review
), queued AS (
    SELECT stored.* FROM due, LATERAL (
        SELECT case_id, decision_seq, verdict, reasons, answers_changed, sources_changed, unknowns_changed,
            oversight_changed, agent_changed, held_now, reviewed_at, reviewed_by, review_verdict, needs_review
        FROM credence.standings WHERE case_id = due.case_id OFFSET 0) AS stored
), settled AS (
    DELETE FROM credence.standings WHERE ctid = ANY (ARRAY(
        SELECT (SELECT ctid FROM credence.standings WHERE case_id = gone.case_id AND decision_seq = gone.decision_seq)
        FROM (SELECT case_id, decision_seq FROM queued EXCEPT SELECT case_id, decision_seq FROM judged) AS gone))
), changed AS (
    INSERT INTO credence.standings SELECT *, $1 FROM (TABLE judged EXCEPT TABLE queued) AS changed
    ON CONFLICT (case_id, decision_seq) DO UPDATE SET
        (verdict, reasons, answers_changed, sources_changed, unknowns_changed, oversight_changed, agent_changed,
            held_now, reviewed_at, reviewed_by, review_verdict, checked_at) =
        (excluded.verdict, excluded.reasons, excluded.answers_changed, excluded.sources_changed,
            excluded.unknowns_changed, excluded.oversight_changed, excluded.agent_changed, excluded.held_now,
            excluded.reviewed_at, excluded.reviewed_by, excluded.review_verdict, excluded.checked_at)
), needed AS (
    -- A decision that was reviewed since the last sweep left the queue, so its need is new again.
    SELECT case_id, decision_seq, max(verdict) AS verdict FROM (
        SELECT case_id, decision_seq, verdict, 'judged' FROM judged
        UNION ALL SELECT case_id, decision_seq, NULL, 'queued' FROM queued
        UNION ALL SELECT case_id, decision_seq, NULL, 'reviewed' FROM happened WHERE event = 'decision.reviewed'
    ) AS seen (case_id, decision_seq, verdict, was)
    GROUP BY case_id, decision_seq
    HAVING bool_or(was = 'judged') AND (bool_or(was = 'reviewed') OR NOT bool_or(was = 'queued'))
), fed AS (
    -- Positions start from the clock, in microseconds, so that none is used again after an older backup is restored.
    INSERT INTO credence.feed
    SELECT (SELECT greatest(max(position), extract(epoch FROM $1 - '2000-01-01 00:00+00') * 1e6) FROM credence.feed)
        + row_number() OVER (ORDER BY seq IS NULL, at, case_id, seq, decision_seq), *
    FROM (TABLE happened UNION ALL SELECT case_id, NULL, 'review.needed', $1, decision_seq, verdict FROM needed) AS news
)
SELECT count(*), :bindings FROM needed
