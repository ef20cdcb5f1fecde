"""From cells of text to numbers, dates, truth values and levels, by the same rules in every format.

`spellings` lists how values are written, `type_evidence` chooses a column's spelling or refuses the column,
`parsers` converts its cells, and `typed_columns` does all this for a table.
"""
