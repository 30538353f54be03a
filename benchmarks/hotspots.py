"""Where a turn's time goes, by cProfile. It needs the workload in ../shared."""

import cProfile
import pstats

from cases import calls, engine_for
from scaling import workload
from timing import print_table

STEPS = {
    "Checking the rules and keys of likely entries": ["candidates"],
    "Rolls, macros and the budget": ["consider"],
    "Searching messages and fed content": ["add_messages", "add_feed"],
    "The clock, the state and timers": ["moment_of"],
    "The outcome and its placement": ["_outcome", "lay_out"],
    "Groups": ["winners"],
}


def shares(entries: int, language: str) -> dict[str, float]:
    case, profile = workload(entries, language), cProfile.Profile()
    for _ in range(10):
        engine, state = engine_for(case, "sillytavern"), None
        for messages, options in calls(case):
            state = profile.runcall(engine.scan, messages, state=state, **options).state
    spent = pstats.Stats(profile).get_stats_profile().func_profiles
    return {
        step: sum(spent[name].cumtime for name in names) / spent["scan"].cumtime
        for step, names in STEPS.items()
    }


if __name__ == "__main__":
    books = {"English, 300": shares(300, "en"), "Chinese, 3,000": shares(3_000, "zh")}
    print_table(
        [
            {"Step": step} | {name: f"{own[step]:.0%}" for name, own in books.items()}
            for step in STEPS
        ]
    )
