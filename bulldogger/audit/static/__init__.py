"""The static audit. `pipeline` runs the stages, and `solve` keeps the result of the last three.

1. `summarise/` turns each file into a `summary`, which is cached until the file changes.
2. `resolve/` joins the summaries, and works out on demand what an expression can be.
3. `entry_points` finds the code that the loop starts, and `call_graph` follows it to blocking
   operations. `frameworks` lists what libraries do with the project's functions.
4. `chains` picks the way to each operation that its finding shows.
"""
