-- function _sf_kgrams_as_text = kgrams.kgrams RETURNS VARCHAR[][]
-- function _sf_kgrams_as_integers = kgrams.kgrams RETURNS BIGINT[][]
-- volatile function _sf_kgram_counts = kgrams.kgram_counts RETURNS
--   STRUCT(kgram VARCHAR[], occurrences BIGINT, sequences BIGINT, support DOUBLE)[]

-- The runs of k consecutive events, as a list of lists. One starts at every stride-th event.
CREATE MACRO kgrams(sequence, k, stride := NULL) AS _sf_by_event_type(
    _sf_event_type(sequence),
    [[_sf_event_type(sequence)]],
    _sf_kgrams_as_integers(sequence, $options(k, stride)),
    _sf_kgrams_as_text(sequence, $options(k, stride))
);

-- Each run of k events in a table of event rows, with its occurrences, the sequences that have it
-- and their support, by occurrences descending and then by k-gram.
CREATE MACRO kgram_counts(source, key, time, event, k, tiebreak := NULL, min_count := NULL) AS TABLE
    SELECT
        cast_to_type(_sf_detached(_sf_row.kgram), [_sf_column_type(source, event)]) AS kgram,
        _sf_row.* EXCLUDE (kgram)
    FROM (
        SELECT unnest(_sf_kgram_counts(_sf_events, $options(k, min_count))) AS _sf_row
        FROM _sf_feed(source, key, time, event, tiebreak)
    );
