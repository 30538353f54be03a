"""An `Outcome` in, a `Placement` out, and weaving that into any framework's messages."""
