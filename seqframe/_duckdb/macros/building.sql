-- function _sf_sequence_order = building.sequence_order RETURNS BIGINT[]
-- function _sf_events_as_text = building.sequence_events RETURNS VARCHAR[]
-- function _sf_events_as_integers = building.sequence_events RETURNS BIGINT[]

-- A VARIANT carries any time, but the usual ones are several times quicker as they are.
-- volatile function _sf_sequences = building.sequences RETURNS
--   STRUCT(_sf_key VARIANT, sequence STRUCT(time VARIANT, tiebreak VARCHAR, event VARCHAR)[])[]
-- volatile function _sf_sequences_by_timestamp = building.sequences RETURNS
--   STRUCT(_sf_key VARIANT, sequence STRUCT(time TIMESTAMP, tiebreak VARCHAR, event VARCHAR)[])[]
-- volatile function _sf_sequences_by_instant = building.sequences RETURNS
--   STRUCT(_sf_key VARIANT, sequence STRUCT(time TIMESTAMPTZ, tiebreak VARCHAR, event VARCHAR)[])[]
-- volatile function _sf_sequences_by_integer = building.sequences RETURNS
--   STRUCT(_sf_key VARIANT, sequence STRUCT(time BIGINT, tiebreak VARCHAR, event VARCHAR)[])[]

CREATE MACRO _sf_in_order(rows) AS list_select(rows, _sf_sequence_order(rows, $options));

-- Aggregate: the group's events in time order, as STRUCT(time, event)[]. Events with equal time are
-- one element, unless tiebreak orders them. Rows with a null time or event are skipped.
CREATE MACRO sequence_agg(event, time) AS
    _sf_in_order(list({'time': time, 'event': _sf_unquoted(event, 'event')})),
    (event, time, tiebreak) AS _sf_in_order(list({
        'time': time, 'tiebreak': _sf_unquoted(tiebreak, 'tiebreak'), 'event': _sf_unquoted(event, 'event')
    }));

-- The events of a sequence as a plain list, without times or itemsets.
CREATE MACRO sequence_events(sequence) AS _sf_by_event_type(
    _sf_event_type(sequence),
    [_sf_event_type(sequence)],
    _sf_events_as_integers(sequence, $options),
    _sf_events_as_text(sequence, $options)
);

CREATE MACRO _sf_sequence_rows(events, time, example) AS CASE
    WHEN typeof(time) IN ('TIMESTAMP', 'TIMESTAMP_S', 'TIMESTAMP_MS')
        THEN cast_to_type(_sf_sequences_by_timestamp(events, $options), example)
    WHEN typeof(time) = 'TIMESTAMP WITH TIME ZONE'
        THEN cast_to_type(_sf_sequences_by_instant(events, $options), example)
    WHEN _sf_is_integer(time) THEN cast_to_type(_sf_sequences_by_integer(events, $options), example)
    ELSE cast_to_type(_sf_sequences(events, $options), example)
END;

CREATE MACRO _sf_keyed_sequences(source, key, time, event, tiebreak, element) AS TABLE
    SELECT
        unnest(_sf_named_key(source, key, _sf_row._sf_key), recursive := true),
        _sf_detached(_sf_row.sequence) AS sequence
    FROM (
        SELECT unnest(_sf_sequence_rows(
            _sf_events, _sf_element['time'], [{'_sf_key': NULL::VARIANT, 'sequence': [_sf_element]}]
        )) AS _sf_row
        FROM _sf_feed(source, key, time, event, tiebreak),
            (SELECT _sf_column_type(source, element) AS _sf_element)
    );

-- One row for each key, in key order, with its sequence as sequence_agg gives it.
CREATE MACRO sequences(source, key, time, event) AS TABLE (
    FROM _sf_keyed_sequences(source, key, time, event, NULL, {'time': time, 'event': event})
), (source, key, time, event, tiebreak) AS TABLE (
    FROM _sf_keyed_sequences(
        source, key, time, event, tiebreak, {'time': time, 'tiebreak': tiebreak, 'event': event}
    )
);
