"""Messages and the previous state in, a `Moment` out: the history, the clock and the timers."""
