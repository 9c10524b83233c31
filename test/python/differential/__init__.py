"""Random rlx programs on every back end, against the interpreter.

In `test/python`, `python -m differential --help` says how to run many.
"""
