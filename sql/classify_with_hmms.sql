-- The class of each sequence, by one hidden Markov model for each class. The models learn from the
-- sequences that have a label, so their own predictions are optimistic; those with none come first.
--
-- Variables:
--   source  events   the table, view, file or glob
--   by      user_id  the column that tells sequences apart
--   time    ts       the time column
--   event   page     the event column
--   label   device   the column with each sequence's class, or null where it is to be predicted
--   states  3        the hidden states of each model

WITH event_rows AS NOT MATERIALIZED (
    SELECT
        COLUMNS([coalesce(getvariable('by'), 'user_id')]) AS key,
        COLUMNS([coalesce(getvariable('time'), 'ts')]) AS time,
        COLUMNS([coalesce(getvariable('event'), 'page')]) AS event,
        COLUMNS([coalesce(getvariable('label'), 'device')]) AS label
    FROM query_table(coalesce(getvariable('source'), 'events'))
),

-- Events at one time are put in the order of their names.
journeys AS MATERIALIZED (
    SELECT key, label, sequence_agg(event, time, tiebreak := event) AS path
    FROM event_rows
    GROUP BY key, label
),

models AS MATERIALIZED (
    SELECT
        label AS class,
        fit_hmm(path, states := coalesce(getvariable('states'), 3)) AS model,
        ln(count(*)) AS log_prior
    FROM journeys
    WHERE label IS NOT NULL AND path IS NOT NULL
    GROUP BY label
),

scores AS MATERIALIZED (
    SELECT key, label, class, log_prior + hmm_log_likelihood(path, model) AS score
    FROM journeys, models
    WHERE path IS NOT NULL
),

-- Bayes' rule, with the best score taken out so that nothing underflows.
odds AS (
    SELECT *, exp(score - max(score) OVER (PARTITION BY key, label)) AS odds
    FROM scores
)

SELECT key, label, min(class) FILTER (odds = 1) AS predicted, 1 / sum(odds ORDER BY class) AS probability
FROM odds
GROUP BY key, label
ORDER BY label IS NOT NULL, key, label;
