"""One reader for each file format. Each gives a `RawTable`, and leaves the types of its text to `cells`.

Text: `delimited`, with `dialect` and `chunks`. Workbooks: `sheets` and `workbook`. JSON: `json_records`.
Parquet, Arrow and Delta: `columnar`. Stata, SPSS, SAS and R: `stat_packages`, with `from_readstat` and `from_r`.
"""
