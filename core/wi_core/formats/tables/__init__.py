"""CSV, TSV, workbooks and records: one row is one entry."""
