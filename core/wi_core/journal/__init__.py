"""What a chat has established: the `facts`, and the `timeline` that tells when one is void.

`learning` asks a model for new ones, and `pages` stores them. `scan/facts.py` chooses a turn's.
"""
