"""The static audit. `pipeline` and `outcome` run the stages:

1. `extract` (statements) and `lower` (expressions) turn each file into a `summary`, by way of a
   `draft`. They use `annotations`, `conditions`, `effects`, `handover` and `rest`.
2. `index` joins the summaries.
3. `evaluate` (with `members`, `calls`, `parameters`, `library`) works out, on demand, which
   `values` an expression can have.
4. `entries` finds the code that the loop starts, and `walk` follows it to blocking operations.
5. `chains` picks the way to each operation that its finding shows.
"""
