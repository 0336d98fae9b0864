"""A table's rows from the files that people keep them in: CSV, Excel workbooks and SQLite databases."""
