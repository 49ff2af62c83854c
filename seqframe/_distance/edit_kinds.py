"""The metrics that count edits, as the numbers by which kernels know them."""

LEVENSHTEIN, OSA, DAMERAU, INDEL, HAMMING = range(5)

EDIT_METRICS = {
    "levenshtein": LEVENSHTEIN,
    "osa": OSA,
    "damerau": DAMERAU,
    "indel": INDEL,
    "hamming": HAMMING,
}
