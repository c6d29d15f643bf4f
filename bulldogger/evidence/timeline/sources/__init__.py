"""One file for each library whose calls become events. `recorder.py` lists them."""
