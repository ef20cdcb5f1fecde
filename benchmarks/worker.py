"""Time one Python contender in a process of its own, which run.py starts. worker.R does the same for R."""

import json
import sys
import time
import warnings
from pathlib import Path
from typing import Any

import data
from cases import CASES
from work import Work

# A first run can be slow for reasons of its own, such as memory that the system has yet to hand out.
SECONDS, MOST_REPEATS, TOO_SLOW_TO_REPEAT = 1.0, 2000, 10.0
PAUSE = 0.2  # seconds for run.py to take the size of the process before the first run


def timed(work: Work) -> tuple[float, Any]:
    prepared = work.prepare()
    start = time.perf_counter()
    result = work.run(prepared)
    return time.perf_counter() - start, result


def main(case: str, name: str, folder: str) -> None:
    warnings.simplefilter("ignore")
    contender, frame = CASES[case].contenders[name], data.read(Path(folder))
    timed(contender(frame.head(20_000)))  # imports and compilation count towards neither time nor memory
    work = contender(frame)
    prepared = work.prepare()
    print("ready", flush=True)
    time.sleep(PAUSE)
    start = time.perf_counter()
    result = work.run(prepared)
    times = [time.perf_counter() - start]
    print("ran", flush=True)
    answer = [float(value) for value in work.answer(result)]
    del result, prepared
    start = time.perf_counter()
    while times[0] < TOO_SLOW_TO_REPEAT and len(times) < MOST_REPEATS:
        times.append(timed(work)[0])
        if time.perf_counter() - start > SECONDS:
            break
    print(json.dumps({"seconds": min(times), "answer": answer}))


if __name__ == "__main__":
    main(*sys.argv[1:])
