"""Frequent patterns, by depth-first growth of prefixes (PrefixSpan; Pei et al., 2004).

`request` reads the options, and `parts` cuts a large population into pieces. For each, `miner` runs
the stages: `database` prepares the sequences, `scheduler` shares the `search` among threads, and
`tree` turns what it found into patterns.
"""
