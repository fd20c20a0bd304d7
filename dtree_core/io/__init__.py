"""Read a file into a typed table. `loading` runs these stages in order.

1. Decode the bytes to text (`decoding`).
2. Parse the file into a `RawTable` of strings (`parsing` for delimited text, `workbook`, `arff`).
3. Locate the header and the data rows in it (`table_detection`).
4. Infer a `ColumnInference` for each column, and convert the column (`type_inference`).
5. Choose the default features and target (`roles`).
6. Derive the `Note`s from the results of the other stages (`diagnostics`).

Stages 1 to 5 return typed records. They neither create nor read a `Note`.
"""
