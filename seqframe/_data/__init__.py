"""Arrow in and out: sequences, symbols, times and event rows.

- Arrow and memory: `arrow`, `batches`, `pool`, `packing`.
- Symbols to codes: `symbols`, `alphabet`, over `cells` and `cell_index`; `sorting`.
- Times to ticks: `clock`, `durations`, `tiebreaks`.
- Columns of lists to `sequences`: `columns`, `patterns`, `text`.
- A table of event rows to sequences: `events`, over `keys`, `close_keys`, `shards` and `grouping`.
  `aggregate` takes rows that an engine has grouped, and both use `ordering`.
- What several families derive from sequences: `distinct`, `kgrams`, `kgram_counts`.
"""
