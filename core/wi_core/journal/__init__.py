"""What a chat has established: a `journal` has `facts`, and a `timeline` that tells which are void.

`learning` has what a model is asked for new ones. `scan/facts.py` chooses a turn's, and
`adapter/keeper.py` takes the steps that need a store or a model.
"""
