-- What a model reads of a state. Both forms ask for the reader level when they run.

CREATE FUNCTION credence_brief(state text, scope jsonb DEFAULT NULL)
RETURNS jsonb LANGUAGE c STABLE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_brief';
COMMENT ON FUNCTION credence_brief(text, jsonb) IS 'What a model needs of a state: an id, a receipt or a payload';

CREATE FUNCTION credence_brief(state jsonb, scope jsonb DEFAULT NULL)
RETURNS jsonb LANGUAGE c STABLE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_brief';
COMMENT ON FUNCTION credence_brief(jsonb, jsonb) IS 'What a model needs of a state: an id, a receipt or a payload';

CREATE FUNCTION credence_render_brief(brief jsonb)
RETURNS text LANGUAGE c IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp
AS 'MODULE_PATHNAME', 'credence_render_brief';
COMMENT ON FUNCTION credence_render_brief(jsonb) IS 'A brief as text for a prompt';
