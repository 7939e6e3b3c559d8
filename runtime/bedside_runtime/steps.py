"""How a question waits for the engine, so that one run can serve many requests.

A question's `answer` is a generator written for a single request:

    outputs = yield from run(graph, rows)

`run_together` advances many of them in step and merges what they ask of each graph.
"""

from collections import defaultdict
from collections.abc import Generator, Sequence
from typing import Any, NamedTuple, Protocol


class Batched[Row, T](Protocol):
    """A graph, or a question's own work around one."""

    def run(self, rows: Sequence[Row], /) -> list[T]:
        """An output for each row, whatever the other rows are."""


class Run(NamedTuple):
    graph: Batched[Any, Any]
    rows: Sequence[Any]


type Steps[T] = Generator[Run, list[Any], T]


def run[Row, T](graph: Batched[Row, T], rows: Sequence[Row]) -> Steps[list[T]]:
    return (yield Run(graph, rows))


def run_together[T](tasks: Sequence[Steps[T]]) -> list[T | Exception]:
    """Each task's value, or the exception that ended it. One task's failure touches no other."""
    results: dict[int, T | Exception] = {}
    replies: dict[int, list[Any] | Exception | None] = dict.fromkeys(range(len(tasks)))
    while replies:
        waiting: dict[Batched[Any, Any], dict[int, Sequence[Any]]] = defaultdict(dict)
        for index, reply in replies.items():
            try:
                graph, rows = _resume(tasks[index], reply)
                waiting[graph][index] = rows
            except StopIteration as finished:
                results[index] = finished.value
            except Exception as error:
                results[index] = error
        replies = {}
        for graph, asked in waiting.items():
            replies.update(_run_merged(graph, asked))
    return [results[index] for index in range(len(tasks))]


def run_alone[T](task: Steps[T]) -> T:
    [result] = run_together([task])
    if isinstance(result, Exception):
        raise result
    return result


def _resume[T](task: Steps[T], reply: list[Any] | Exception | None) -> Run:
    if reply is None:
        return next(task)
    return task.throw(reply) if isinstance(reply, Exception) else task.send(reply)


def _run_merged(
    graph: Batched[Any, Any], asked: dict[int, Sequence[Any]]
) -> dict[int, list[Any] | Exception]:
    try:
        outputs = iter(graph.run([row for rows in asked.values() for row in rows]))
    except Exception as error:
        if len(asked) == 1:
            return dict.fromkeys(asked, error)
        # Find whose rows were at fault.
        return {index: _run_merged(graph, {index: rows})[index] for index, rows in asked.items()}
    return {index: [next(outputs) for _ in rows] for index, rows in asked.items()}
