-- Commits a batch for each thread whose claim holds, and returns those claims.
-- An update whose number is already stored is a repeat: it counts as written, and changes nothing.
WITH sent AS (
    SELECT * FROM unnest(
        $1::text[], $2::bigint[], $3::bigint[], $4::text[], $5::text[], $6::boolean[],
        $7::bytea[], $8::bytea[]
    ) AS sent (name, claim, number, owner, door, background, summary, entries)
), audited AS (
    INSERT INTO ptc_threads AS t (name, owner, door, created, updated, summary, writes, claim)
    SELECT name, owner, door, $9, $9, summary, number, claim FROM sent WHERE door IS NOT NULL
    ON CONFLICT (name) DO UPDATE
        SET updated = $9, summary = excluded.summary, writes = excluded.writes
        WHERE t.writes < excluded.writes
    RETURNING name
), driven AS (
    UPDATE ptc_threads t
    SET updated = $9, summary = sent.summary, writes = sent.number, background = sent.background,
        cancel = t.cancel AND sent.background,
        lease = tstzrange(now(), now() + make_interval(secs => $10))
    FROM sent
    WHERE t.name = ANY($1) AND t.name = sent.name AND sent.door IS NULL
        AND t.claim = sent.claim AND t.writes < sent.number
    RETURNING t.name
), accepted AS (
    SELECT * FROM sent WHERE name IN (SELECT name FROM audited UNION ALL SELECT name FROM driven)
), stored AS (
    INSERT INTO ptc_batches (thread, written, entries)
    SELECT name, $9, entries FROM accepted WHERE entries IS NOT NULL
)
SELECT claim FROM accepted
UNION ALL
SELECT claim FROM sent JOIN ptc_threads t USING (name, claim)
WHERE t.name = ANY($1) AND t.writes >= sent.number
