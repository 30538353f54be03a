"""One scan: books, a chat and the previous state in; activated entries and a new state out.

`catalog` is what an engine prepares once. `run` drives a scan through its `passes`, each of which
applies `filters`, `groups` and the `budget`. `explain` gives the reasons afterwards.
"""
