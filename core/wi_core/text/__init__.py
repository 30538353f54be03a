"""Text alone, with nothing of entries: keys, regexes, stems, BM25 and tokens."""
