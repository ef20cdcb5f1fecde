"""What a contender is. Run as a program, it times one Python contender in a process of its own."""

import json
import sys
import time
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import polars as pl

SECONDS, MOST_REPEATS, TOO_SLOW_TO_REPEAT = 1.0, 2000, 1.5


class Work(NamedTuple):
    run: Callable[[Any], Any]  # timed; it is given what `prepare` returns
    answer: Callable[[Any], Sequence[float]]  # numbers from its result, to compare with the other contenders'
    prepare: Callable[[], Any] = lambda: None  # before each repeat, so that none profits from an earlier one


class RCode(NamedTuple):
    run: str  # the data is `d`
    answer: str  # from `result`
    packages: tuple[str, ...] = ()
    prepare: str = "NULL"


Contender: TypeAlias = Callable[[pl.DataFrame], Work] | RCode


def timed(work: Work) -> tuple[float, Any]:
    prepared = work.prepare()
    start = time.perf_counter()
    result = work.run(prepared)
    return time.perf_counter() - start, result


def main(case: str, name: str, folder: str) -> None:
    import data
    from cases import CASES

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
