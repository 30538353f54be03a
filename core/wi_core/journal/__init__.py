"""What a chat has established: the `facts`, and the `timeline` that tells when one is void.

`learning` has what a model is asked for new ones. `scan/facts.py` chooses a turn's, and
`adapter/keeper.py` takes the steps that need a store or a model.
"""
