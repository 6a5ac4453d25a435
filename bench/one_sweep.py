"""Time a sweep with whichever jaxteach is on the path, through what every release offers."""

import json
import statistics
import sys
import time
import warnings

import jaxteach

warnings.simplefilter("ignore", jaxteach.TeachingWarning)
jaxteach.use_all_cores()
job = json.loads(sys.argv[1])
scenario = jaxteach.make_scenario(jaxteach.load_problem(job["problem"]), **job["scenario"])
teacher = getattr(jaxteach, job["teacher"])(**job["options"])
times, compiling = [], []
for _ in range(job["runs"] + 1):
    began = time.perf_counter()
    results = jaxteach.sweep(scenario, teacher, **job["run"])
    times.append(time.perf_counter() - began)
    compiling.append(results.seconds_compile)
row = jaxteach.summarize(results).to_dict("records")[0]
figures = {name: row[name] for name in ("episodes", "adjusted_cost", "adjusted_stderr")}
figures["share_cut"] = int(results.cut_plans.sum()) / max(int(results.plans.sum()), 1)
print(
    json.dumps(figures | {"seconds": statistics.median(times[1:]), "compile_seconds": compiling[0]})
)
