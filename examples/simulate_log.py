"""Write simulated_log.csv: 150 simulated pupils of three kinds, taught at random. None is real."""

import numpy as np
import pandas as pd

STYLES = "diagram", "exercise", "story"
LEVELS = 8

random, rows = np.random.default_rng(0), []
for pupil, kind in enumerate(np.repeat(STYLES, [75, 45, 30])[random.permutation(150)]):
    level = 0
    while level < LEVELS:
        style = random.choice(STYLES)
        change = random.choice([1, 0, -1], p=[0.8, 0.2, 0] if style == kind else [0.1, 0.8, 0.1])
        before, level = level, max(level + change, 0)
        rows.append((f"sim-{pupil}", f"level {before}", style, f"level {level}"))

log = pd.DataFrame(rows, columns=["learner", "state", "action", "next_state"])
log.to_csv("simulated_log.csv", index=False)
print(f"Wrote {len(log):,} rows.")
