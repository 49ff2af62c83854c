-- The journeys that are nearest to an ideal path, with the edits that separate them from it.
--
-- Variables:
--   source  events             the table, view, file or glob
--   by      user_id            the column that tells sequences apart
--   time    ts                 the time column; events at one time are ordered by their value
--   event   page               the event column
--   path    [view, cart, buy]  the ideal path
--   metric  levenshtein        which edits count: levenshtein, osa, indel or hamming
--   top     20                 how many journeys to list

WITH event_rows AS NOT MATERIALIZED (
    SELECT
        COLUMNS([coalesce(getvariable('by'), 'user_id')]) AS key,
        COLUMNS([coalesce(getvariable('time'), 'ts')]) AS time,
        COLUMNS([coalesce(getvariable('event'), 'page')]) AS event
    FROM query_table(coalesce(getvariable('source'), 'events'))
),

journeys AS (
    SELECT
        key,
        sequence_events(sequence_agg(event, time, tiebreak := event)) AS journey,
        cast_to_type(coalesce(getvariable('path'), '[view, cart, buy]'), journey) AS ideal
    FROM event_rows
    GROUP BY key
),

nearest AS (
    SELECT *, edit_distance(journey, ideal, metric := getvariable('metric')) AS distance
    FROM journeys
    ORDER BY distance NULLS LAST, key
    LIMIT coalesce(getvariable('top'), 20)
)

SELECT
    key,
    distance,
    journey,
    [
        concat_ws(' ', edit.operation, edit.event, edit.other_event)
        FOR edit IN edit_operations(journey, ideal, metric := getvariable('metric'))
    ] AS edits
FROM nearest
ORDER BY distance NULLS LAST, key;
