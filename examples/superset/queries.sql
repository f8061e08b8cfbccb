-- What Superset sends for each chart. check.py writes this file.

-- Decisions
SELECT count(*) AS count 
FROM credence_reports.decisions 
 LIMIT 50000;

-- Decisions by model and week
SELECT to_char(date_trunc('week', decided_at), 'YYYY-MM-DD') AS week, coalesce(model, 'not known') AS agent, count(*) AS count 
FROM credence_reports.decisions GROUP BY to_char(date_trunc('week', decided_at), 'YYYY-MM-DD'), coalesce(model, 'not known') ORDER BY count DESC 
 LIMIT 10000;

-- Decisions under a hold or with open unknowns, by week
SELECT to_char(date_trunc('week', decided_at), 'YYYY-MM-DD') AS week, sum(held::integer) AS under_a_hold, sum((open_unknowns > 0)::integer) AS with_unknowns, count(*) FILTER (WHERE held IS NULL OR open_unknowns IS NULL) AS not_known 
FROM credence_reports.decisions GROUP BY to_char(date_trunc('week', decided_at), 'YYYY-MM-DD') ORDER BY under_a_hold DESC 
 LIMIT 10000;

-- Holds in force
SELECT sum((NOT released AND NOT edited)::integer) AS in_force 
FROM credence_reports.holds 
 LIMIT 50000;

-- How long holds lasted, in hours
SELECT coalesce(reason, 'Not known') AS hold_reason, percentile_cont(0.5) WITHIN GROUP (ORDER BY extract(epoch FROM released_at - placed_at) / 3600) AS median_hours, percentile_cont(0.9) WITHIN GROUP (ORDER BY extract(epoch FROM released_at - placed_at) / 3600) AS slow_hours 
FROM credence_reports.holds 
WHERE extract(epoch FROM released_at - placed_at) / 3600 IS NOT NULL AND edited = false GROUP BY coalesce(reason, 'Not known') ORDER BY median_hours DESC 
 LIMIT 10000;

-- How long proposals waited for an answer, in hours
SELECT to_char(date_trunc('week', proposed_at), 'YYYY-MM-DD') AS week, percentile_cont(0.5) WITHIN GROUP (ORDER BY extract(epoch FROM answered_at - proposed_at) / 3600) AS median_hours, percentile_cont(0.9) WITHIN GROUP (ORDER BY extract(epoch FROM answered_at - proposed_at) / 3600) AS slow_hours 
FROM credence_reports.proposals 
WHERE answered_at IS NOT NULL GROUP BY to_char(date_trunc('week', proposed_at), 'YYYY-MM-DD') ORDER BY median_hours DESC 
 LIMIT 10000;

-- Latest decisions under a hold or with open unknowns
SELECT decided_at AS decided_at, case_id AS case_id, coalesce(model, 'not known') AS agent, outcome AS outcome, CASE WHEN held THEN 'Under a hold' WHEN open_unknowns > 0 THEN 'With open unknowns' WHEN held IS NULL OR open_unknowns IS NULL THEN 'Not known' END AS circumstance 
FROM credence_reports.decisions 
WHERE CASE WHEN held THEN 'Under a hold' WHEN open_unknowns > 0 THEN 'With open unknowns' WHEN held IS NULL OR open_unknowns IS NULL THEN 'Not known' END IS NOT NULL ORDER BY decided_at DESC 
 LIMIT 1000;

-- Made under a hold
SELECT sum(held::integer) AS under_a_hold 
FROM credence_reports.decisions 
 LIMIT 50000;

-- No longer stand
SELECT count(*) AS count 
FROM credence_reports.standing 
WHERE verdict != 'stands' 
 LIMIT 50000;

-- Review queue
SELECT case_id AS case_id, verdict AS verdict, coalesce(reasons[1], 'Made under a hold, and not yet reviewed') AS why 
FROM credence_reports.review_queue ORDER BY verdict ASC, case_id ASC 
 LIMIT 1000;

-- Share of reviewed decisions that were overturned, by model
SELECT coalesce(model, 'not known') AS agent, avg((verdict = 'overturned')::integer) AS overturn_rate 
FROM credence_reports.reviews 
WHERE latest = true AND verdict IS NOT NULL GROUP BY coalesce(model, 'not known') ORDER BY overturn_rate DESC 
 LIMIT 10000;

-- To review
SELECT count(*) AS count 
FROM credence_reports.review_queue 
 LIMIT 50000;

-- Why decisions stopped standing
SELECT CASE WHEN verdict = 'stands' THEN NULL WHEN verdict = 'indeterminate' THEN 'Cannot be compared' WHEN answers_changed THEN 'An answer changed' WHEN oversight_changed THEN 'Oversight changed' WHEN unknowns_changed THEN 'Unknowns changed' WHEN sources_changed THEN 'A source changed' ELSE 'Something else changed' END AS cause, CASE WHEN needs_review THEN 'Waiting for review' ELSE 'Overturned' END AS review, count(*) AS count 
FROM credence_reports.standing 
WHERE verdict != 'stands' GROUP BY CASE WHEN verdict = 'stands' THEN NULL WHEN verdict = 'indeterminate' THEN 'Cannot be compared' WHEN answers_changed THEN 'An answer changed' WHEN oversight_changed THEN 'Oversight changed' WHEN unknowns_changed THEN 'Unknowns changed' WHEN sources_changed THEN 'A source changed' ELSE 'Something else changed' END, CASE WHEN needs_review THEN 'Waiting for review' ELSE 'Overturned' END ORDER BY count DESC 
 LIMIT 10000;

-- With unknowns
SELECT sum((open_unknowns > 0)::integer) AS with_unknowns 
FROM credence_reports.decisions 
 LIMIT 50000;
