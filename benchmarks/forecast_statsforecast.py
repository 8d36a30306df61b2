# /// script
# dependencies = ["statsforecast==2.1.1"]
# ///
"""AutoETS and Theta, for `benchmarks.forecast_defaults`.

statsforecast needs an older pandas than we do, so uv runs this in an environment of its own.
It reads ``[history, steps, season]`` for each task as JSON, and prints the forecasts and the time.
"""

import json
import sys
import time
import warnings

import numpy as np
from statsforecast.models import AutoETS, Theta

warnings.simplefilter("ignore")
tasks, results = json.load(sys.stdin), {}
for model in (AutoETS, Theta):
    began, forecasts = time.process_time(), []
    for history, steps, season in tasks:
        found = model(season_length=season).forecast(np.array(history), steps, level=[90])
        forecasts.append(np.column_stack([found[k] for k in ("mean", "lo-90", "hi-90")]).tolist())
    results[model.__name__] = forecasts, time.process_time() - began
json.dump(results, sys.stdout)
