-- Passing constants, options and tables to the Arrow functions, and typing their results.
-- Internal names start with _sf_, since they would shadow the user's.

-- function _sf_intern = .constants.intern RETURNS BIGINT
-- function _sf_options = .constants.intern_options RETURNS BIGINT
-- volatile function _sf_open = .feeds.open_feed RETURNS BIGINT
-- volatile function _sf_push = .feeds.push RETURNS BIGINT

-- A column is not sent to Python to learn that it is one.
CREATE MACRO _sf_handle_of(value) AS
    CASE WHEN vector_type(value) = 'CONSTANT_VECTOR' THEN _sf_intern(value) END;

-- An argument that is often constant: then it travels as a handle, not as a copy in each row.
CREATE MACRO _sf_shared(value) AS {
    '_sf_handle': _sf_handle_of(value),
    '_sf_value': CASE WHEN _sf_handle_of(value) IS NULL THEN value END
};

-- An interval travels as text, because Arrow's nanoseconds overflow on a long one. A HUGEINT travels
-- as a decimal, because a setting can make it raw bytes.
CREATE MACRO _sf_packed(options) AS _sf_options(replace_type(replace_type(replace_type(options,
    NULL::INTERVAL, NULL::VARCHAR),
    NULL::HUGEINT, NULL::DECIMAL(38, 0)),
    NULL::UHUGEINT, NULL::DECIMAL(38, 0))
);

-- A column of an aggregate. In quotes, as Python has it, it would be the same text in every row.
CREATE MACRO _sf_unquoted(value, name) AS CASE
    WHEN alias(value) LIKE '''%''' THEN error(
        '`' || name || '` is the constant text ' || alias(value) || ', not a column. In SQL, single '
        || 'quotes make text. Write the column''s name without them.'
    )
    ELSE value
END;

CREATE MACRO _sf_is_integer(value) AS regexp_full_match(typeof(value), 'U?(TINYINT|SMALLINT|INTEGER)|BIGINT');

-- A function has one return type, and text carries any symbol, but integers are much quicker as they
-- are. This gives one of two calls the type of `example`; the other is dropped from the plan.
CREATE MACRO _sf_by_event_type(event, example, as_integers, as_text) AS CASE
    WHEN _sf_is_integer(event) THEN cast_to_type(as_integers, example)
    ELSE cast_to_type(as_text, example)
END;

-- For cast_to_type, which never evaluates its second argument: the type of a sequence's events.
-- It binds for any type, so that a wrong one reaches the function and gets its error.
CREATE MACRO _sf_event_type(sequence) AS (
    SELECT coalesce(*COLUMNS('^(event|_sf_x|_sf_none)$'))
    FROM (SELECT unnest(cast_to_type(NULL, [sequence]), recursive := true) AS _sf_x, NULL AS _sf_none)
);

-- For cast_to_type: the type of a column.
CREATE MACRO _sf_column_type(source, value) AS (SELECT value FROM query_table(source) LIMIT 0);

-- A VARIANT in the type of `example`. DuckDB casts one to an enum only by way of text.
CREATE MACRO _sf_from_variant(returned, example) AS CASE
    WHEN contains(typeof(example), 'ENUM(') THEN cast_to_type(returned::VARCHAR, example)
    ELSE cast_to_type(returned, example)
END;

-- Keys that came back as VARIANT, as a struct under the caller's names. Unnest it recursively.
CREATE MACRO _sf_named_key(source, key, returned) AS cast_to_type(
    row(_sf_from_variant(returned, _sf_column_type(source, key))),
    (SELECT struct_pack(*COLUMNS(*)) FROM (SELECT key FROM query_table(source) LIMIT 0))
);

-- A copy of a list that came out of `unnest`. Until then it shares the items of all the rows, and a
-- join or GROUP BY on it would hash them all again for each chunk.
CREATE MACRO _sf_detached(items) AS items || [];

-- One row of nulls that has the table's types.
CREATE MACRO _sf_null_row(source) AS TABLE
    FROM (FROM query_table(source) LIMIT 0) POSITIONAL JOIN (SELECT 1 AS _sf_row);

CREATE MACRO _sf_column_names(source) AS
    (SELECT struct_keys(struct_pack(*COLUMNS(*))) FROM _sf_null_row(source))[:-2];

CREATE MACRO _sf_open_feed(source, key, time, event, tiebreak, attributes, symbols) AS (
    SELECT _sf_open(
        [_sf_registration(), current_query_id()],
        {'key': key, 'time': time, 'event': event, 'tiebreak': tiebreak, 'attributes': attributes},
        [alias(key), alias(time), alias(event), alias(tiebreak), alias(attributes)],
        _sf_column_names(source),
        try(cast_to_type(symbols, [event]))
    )
    FROM _sf_null_row(source)
);

-- Streams a table to Python. Its one row has `_sf_events`, the argument for a whole-table function.
-- `attributes` is a struct of values that belong to a whole sequence; `wanted` filters the rows.
-- If the function looks only at certain `symbols`, other events are dropped as they arrive.
CREATE MACRO _sf_feed(
    source, key, time, event, tiebreak, attributes := NULL, wanted := true, symbols := NULL
) AS TABLE
    WITH _sf_opened AS MATERIALIZED (
        SELECT _sf_open_feed(source, key, time, event, tiebreak, attributes, symbols) AS _sf_token
    )
    SELECT {'_sf_feed': coalesce(max(
        -- Settled when the query is planned. Even a column of nulls costs time in every chunk.
        CASE WHEN regexp_full_match(typeof(tiebreak) || typeof(attributes), '"NULL"(STRUCT\(\w+ )?"NULL"\)?')
            THEN _sf_push((FROM _sf_opened), key, time, event)
            ELSE _sf_push((FROM _sf_opened), key, time, event, tiebreak, attributes)
        END
    ), (FROM _sf_opened))} AS _sf_events
    FROM query_table(source)
    WHERE wanted;

-- The same with `_sf_reference`, for a second table with the same columns. A macro cannot leave a
-- table out, so without one it scans no rows of the first, and the function gets None.
CREATE MACRO _sf_feeds(source, reference, key, time, event, tiebreak) AS TABLE
    SELECT _sf_events, {'_sf_optional': _sf_other, 'is_given': reference IS NOT NULL} AS _sf_reference
    FROM _sf_feed(source, key, time, event, tiebreak),
        _sf_feed(
            coalesce(reference, source), key, time, event, tiebreak, wanted := reference IS NOT NULL
        ) AS _sf_second(_sf_other);
