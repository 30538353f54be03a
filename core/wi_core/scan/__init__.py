"""A `Catalog`, a `Moment` and a scene in, an `Outcome` out.

In each of the `passes`, `search` finds keys, `candidates` asks the gates, `groups` keeps one of
each, `run` puts them in order, and `admission` rolls and spends the budget.
"""
