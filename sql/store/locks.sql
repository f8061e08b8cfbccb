-- Locking several relations of a database that is in use.

-- Writers take these locks in every order, so waiting for one while holding another would deadlock, and on a busy
-- database every retry would too. So this waits long only for the first lock. If a later one stays busy, it releases
-- them all, and starts again with that one.
CREATE FUNCTION credence.lock_together(statements text[]) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    started constant timestamptz := clock_timestamp();
    callers_limit_ms constant int := (SELECT setting FROM pg_settings WHERE name = 'lock_timeout');
    last_try constant timestamptz := started + nullif(callers_limit_ms, 0) * interval '1 ms';
    patience_ms int;
    statement text;
BEGIN
    LOOP
        -- This grows by 20 ms a second, to outlast slow transactions. Past deadlock_timeout, PostgreSQL picks a loser.
        patience_ms := least(10 + 20 * extract(epoch FROM clock_timestamp() - started), nullif(callers_limit_ms, 0));
        BEGIN
            FOREACH statement IN ARRAY statements LOOP
                EXECUTE statement;
                PERFORM set_config('lock_timeout', patience_ms::text, true);
            END LOOP;
            PERFORM set_config('lock_timeout', callers_limit_ms::text, true);
            RETURN;
        EXCEPTION WHEN lock_not_available THEN
            IF statement = statements[1] OR clock_timestamp() > last_try THEN
                RAISE;
            END IF;
            statements := statement || array_remove(statements, statement);
        END;
        -- The writers that were kept waiting move on, and by a different amount each time.
        PERFORM pg_sleep(random() / 50);
    END LOOP;
END $$;
COMMENT ON FUNCTION credence.lock_together IS
    'Internal: runs statements that each take one lock, and gives way to other transactions until it has them all';
