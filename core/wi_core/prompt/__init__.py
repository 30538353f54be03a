"""From a scan's outcome to the messages that a model is sent.

A layout in `layouts` decides where the lore goes, which gives a `placement`. Then `assemble` sets
it into the system text and the history, keeping to the rules in `providers`. `messages` reads and
writes any framework's messages for them.
"""
