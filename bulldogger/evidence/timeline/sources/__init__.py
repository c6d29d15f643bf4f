"""One file for each library whose calls become events. `listener.py` lists them."""
