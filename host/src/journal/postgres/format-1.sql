-- `created`, `updated` and `written` are microseconds since 1970, by the writer's clock.
-- `lease` is by this server's clock alone.
CREATE TABLE ptc_threads (
    name text PRIMARY KEY,
    owner text,
    door text,
    created bigint NOT NULL,
    updated bigint NOT NULL,
    summary bytea NOT NULL,
    background boolean NOT NULL DEFAULT false,
    cancel boolean NOT NULL DEFAULT false,
    writes bigint NOT NULL DEFAULT 0,
    claim bigint,
    lease tstzrange
) WITH (fillfactor = 70);

CREATE INDEX ptc_background_threads ON ptc_threads (name) WHERE background;

CREATE TABLE ptc_batches (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    thread text NOT NULL REFERENCES ptc_threads ON DELETE CASCADE,
    written bigint NOT NULL,
    entries bytea NOT NULL
);

CREATE INDEX ptc_batches_by_thread ON ptc_batches (thread, id);

-- Nobody could renew while the server was down, so every lease starts afresh with it.
CREATE FUNCTION ptc_is_live(lease tstzrange) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT coalesce(
        greatest(lower(lease), pg_postmaster_start_time()) + (upper(lease) - lower(lease)) > now(),
        false)
$$;
