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

SECONDS, MOST_REPEATS, TOO_SLOW_TO_REPEAT = 1.0, 2000, 1.5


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
    time.sleep(0.2)
    start = time.perf_counter()
    result = work.run(prepared)
    times = [time.perf_counter() - start]
    print("ran", flush=True)
    answer = [float(value) for value in work.answer(result)]
    del result, prepared
    start = time.perf_counter()
    while times[0] < TOO_SLOW_TO_REPEAT and len(times) < MOST_REPEATS:
        times.append(timed(work)[0])
        if len(times) > 2 and time.perf_counter() - start > SECONDS:
            break
    print(json.dumps({"seconds": min(times), "answer": answer}))


if __name__ == "__main__":
    main(*sys.argv[1:])
