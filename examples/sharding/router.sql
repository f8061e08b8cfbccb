-- Run on the router, which needs PL/Proxy and holds no data:
--   psql -v shard0='host=… dbname=…' -v shard1='host=… dbname=…' -f router.sql
CREATE EXTENSION plproxy;

CREATE SERVER cases FOREIGN DATA WRAPPER plproxy OPTIONS (p0 :'shard0', p1 :'shard1');

-- Callers reach the shards under their own role names, so each shard's grants and policies apply.
CREATE USER MAPPING FOR PUBLIC SERVER cases;

-- Not hashtext(), whose result PostgreSQL does not promise to keep across versions and platforms.
CREATE FUNCTION shard_of(case_id text) RETURNS integer IMMUTABLE STRICT
RETURN get_byte(sha256(convert_to(case_id, 'UTF8')), 0);

CREATE FUNCTION open_case(case_id text) RETURNS text
LANGUAGE plproxy AS $$ CLUSTER 'cases'; RUN ON shard_of(case_id); $$;

CREATE FUNCTION assert_claim(case_id text, subject text, key text, value jsonb, status text) RETURNS text
LANGUAGE plproxy AS $$ CLUSTER 'cases'; RUN ON shard_of(case_id); $$;

CREATE FUNCTION place_hold(case_id text, held_by text, reason text) RETURNS text
LANGUAGE plproxy AS $$ CLUSTER 'cases'; RUN ON shard_of(case_id); $$;

CREATE FUNCTION release_hold(case_id text, ref text, released_by text) RETURNS boolean
LANGUAGE plproxy AS $$ CLUSTER 'cases'; RUN ON shard_of(case_id); $$;

CREATE FUNCTION decide(case_id text, outcome text, hash_read text DEFAULT NULL, detail jsonb DEFAULT NULL) RETURNS text
LANGUAGE plproxy AS $$ CLUSTER 'cases'; RUN ON shard_of(case_id); $$;

CREATE FUNCTION read_case(case_id text) RETURNS jsonb
LANGUAGE plproxy AS $$ CLUSTER 'cases'; RUN ON shard_of(case_id); $$;

CREATE FUNCTION propose(case_id text, step text, outcome text, hash_read text, detail jsonb DEFAULT NULL) RETURNS jsonb
LANGUAGE plproxy AS $$ CLUSTER 'cases'; RUN ON shard_of(case_id); $$;

CREATE FUNCTION answer(
    case_id text, proposal_seq bigint, verdict text, hash_read text, note text DEFAULT NULL, detail jsonb DEFAULT NULL)
RETURNS jsonb
LANGUAGE plproxy AS $$ CLUSTER 'cases'; RUN ON shard_of(case_id); $$;

CREATE FUNCTION correct(case_id text, changes jsonb, hash_read text, note text DEFAULT NULL) RETURNS jsonb
LANGUAGE plproxy AS $$ CLUSTER 'cases'; RUN ON shard_of(case_id); $$;

CREATE FUNCTION may_act(case_id text, decision_seq bigint) RETURNS boolean
LANGUAGE plproxy AS $$ CLUSTER 'cases'; RUN ON shard_of(case_id); $$;

CREATE FUNCTION waiting_proposals() RETURNS TABLE (case_id text, proposal_seq bigint, outcome text, detail jsonb)
LANGUAGE plproxy AS $$ CLUSTER 'cases'; RUN ON ALL; $$;

CREATE FUNCTION freeze_case(case_id text, meta jsonb DEFAULT NULL) RETURNS jsonb
LANGUAGE plproxy AS $$ CLUSTER 'cases'; RUN ON shard_of(case_id); $$;

CREATE FUNCTION diff_case(case_id text, a text, b text) RETURNS jsonb
LANGUAGE plproxy AS $$ CLUSTER 'cases'; RUN ON shard_of(case_id); $$;

CREATE FUNCTION assess_case(case_id text, snapshot_id text) RETURNS jsonb
LANGUAGE plproxy AS $$ CLUSTER 'cases'; RUN ON shard_of(case_id); $$;

CREATE FUNCTION sweep() RETURNS TABLE (case_id text, decision_key jsonb, snapshot_id text, verdict text, reasons jsonb)
LANGUAGE plproxy AS $$ CLUSTER 'cases'; RUN ON ALL; $$;

CREATE FUNCTION verify() RETURNS TABLE (case_id text, problem text, detail text)
LANGUAGE plproxy AS $$ CLUSTER 'cases'; RUN ON ALL; $$;
