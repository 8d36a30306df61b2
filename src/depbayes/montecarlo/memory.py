"""Scoring a scenario in this process's memory, with no workflow and no file."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Any

from depbayes.montecarlo.blocks import CHUNK, Block, pages, split
from depbayes.montecarlo.chain import score_by_size
from depbayes.montecarlo.own import sessions
from depbayes.montecarlo.precision import total_replicates
from depbayes.montecarlo.preparation import with_trials
from depbayes.montecarlo.results import Results
from depbayes.montecarlo.run import Run
from depbayes.montecarlo.scores import Scores
from depbayes.montecarlo.statements import Pair
from depbayes.montecarlo.study import Study
from depbayes.montecarlo.trials import check_errors, try_runs

# Told how many more replicates there are to do, and then how many more are done.
Progress = Callable[[int, int], object]


def tried(study: Study, runs: Sequence[Run]) -> list[Run]:
    """Users' code passes its trial, and is then imported afresh."""
    trials = try_runs(runs, study.check)
    check_errors(runs, trials)
    runs = [with_trials(study, run, its) for run, its in zip(runs, trials, strict=True)]
    if any(run.own_calls for run in runs):
        sessions[-1].import_again()
    return [_searched(study, run) for run in runs]


def scored(
    study: Study, runs: Sequence[Run], threads: int, progress: Progress
) -> list[Results[Any]]:
    """Each further thread has a child process of its own, where users' code does the work."""
    parts: list[list[dict[Pair, Scores]]] = [[] for _ in runs]
    totals, pool = [0] * len(runs), ThreadPoolExecutor(threads)

    def score(task: tuple[int, Block]) -> dict[Pair, Scores]:
        run, block = runs[task[0]], task[1]
        by_mode = {mode: score_by_size(run, mode, block) for mode in run.modes}
        return {(name, mode): x for mode, its in by_mode.items() for name, x in its.items()}

    def up_to(least: int) -> list[Results[Any]]:
        tasks = list[tuple[int, Block]]()
        for index, run in enumerate(runs):
            more = Block(totals[index], max(least, run.scenario.replicates))
            tasks += [(index, block) for block in split(more, CHUNK, CHUNK)]
            totals[index] = more.stop
        progress(sum(len(block) for _, block in tasks), 0)
        found = pool.map(score, tasks) if threads > 1 else map(score, tasks)
        for (index, block), scores in zip(tasks, found, strict=True):
            parts[index].append(scores)
            progress(0, len(block))
        return [_results(study, run, its) for run, its in zip(runs, parts, strict=True)]

    try:
        results = up_to(0)
        if runs[0].scenario.target_se:
            results = up_to(total_replicates(results)["replicates"])
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    return results


def _searched(study: Study, run: Run) -> Run:
    if not (search := study.search(run)):
        return run
    found = search.function(search.run, **search.arguments)
    return run.updated(**{name: array.tolist() for name, array in found.items()})


def _results(study: Study, run: Run, parts: Sequence[dict[Pair, Scores]]) -> Results[Any]:
    whole = {pair: Scores.stacked([each[pair] for each in parts]) for pair in parts[0]}
    formulas = study.formulas(run).items()
    return Results(
        run,
        pages(Block(0, next(iter(whole.values())).shape[0])),
        lambda pair, page: whole[pair][page.start : page.stop],
        {name: cache(partial(x.function, x.run, **x.arguments)) for name, x in formulas},
    )
