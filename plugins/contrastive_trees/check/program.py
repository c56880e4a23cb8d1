"""An integer program over variables from 0 to 1, which HiGHS solves in a thread of its own."""

import math
import time
from collections.abc import Generator, Mapping
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate
from queue import Empty, SimpleQueue
from threading import TIMEOUT_MAX, Event
from typing import Any, NamedTuple

import highspy
import numpy as np

from contrastive import BackendError
from contrastive_trees.arrays import Array

Linear = Mapping[int, float]
"""The coefficient of each variable."""
_SETTINGS = {"output_flag": False, "threads": 1, "mip_rel_gap": 0.0, "mip_abs_gap": 0.0}
_LEEWAY = 1e-5
"""Ten times the widest of HiGHS's tolerances."""


class Report(NamedTuple):
    """News from the solver: a bound and, if it has a better solution, that solution's values."""

    bound: float
    """No solution is below this. Infinite if there is none."""
    values: Array | None = None


class Program:
    """Linear constraints that are added one by one. A variable is its number."""

    def __init__(self) -> None:
        self._is_binary: list[bool] = []
        self._rows: list[tuple[float, Linear, float]] = []

    def variables(self, count: int, is_binary: bool) -> range:
        """Adds `count` variables, binary or else continuous, and returns their numbers."""
        self._is_binary += [is_binary] * count
        return range(len(self._is_binary) - count, len(self._is_binary))

    def require(self, terms: Linear, least: float = -math.inf, most: float = math.inf) -> None:
        """Adds a constraint with small integer coefficients, which no tolerance can blur."""
        self._rows.append(
            (least, {variable: factor for variable, factor in terms.items() if factor}, most)
        )

    def require_roughly(self, terms: Linear, most: float) -> None:
        """Adds an upper limit that loses no solution to rounding, but admits near misses."""
        scale = max(map(abs, terms.values()), default=0) or 1
        scaled = {variable: factor / scale for variable, factor in terms.items()}
        tiny = {
            variable: factor for variable, factor in scaled.items() if abs(factor) < _LEEWAY / 100
        }
        leeway = _LEEWAY - sum(min(factor, 0) for factor in tiny.values())
        self.require(scaled | dict.fromkeys(tiny, 0), most=most / scale + leeway)

    def minimise(self, objective: Linear, deadline: float) -> Generator[Report, None, None]:
        """Yields better solutions and bounds as they come. The last report is the optimum.

        Raises TimeoutError at the deadline.
        """
        highs = self._loaded(objective)
        is_unwanted = Event()
        bound = -math.inf
        reports: SimpleQueue[Report | None] = SimpleQueue()

        def on_solution(event: Any) -> None:
            """Passes on a better solution."""
            reports.put(Report(bound, np.array(event.data_out.mip_solution)))

        def on_pause(event: Any) -> None:
            """Passes on a better bound, and stops HiGHS if nobody reads the reports any more."""
            nonlocal bound
            event.data_in.user_interrupt = is_unwanted.is_set()
            if bound < event.data_out.mip_dual_bound < math.inf:
                bound = event.data_out.mip_dual_bound
                reports.put(Report(bound))

        highs.cbMipImprovingSolution.subscribe(on_solution)
        highs.cbMipInterrupt.subscribe(on_pause)
        seconds_left = deadline - time.monotonic()
        if seconds_left <= 0:
            raise TimeoutError
        highs.setOptionValue("time_limit", seconds_left)
        thread = ThreadPoolExecutor(1)  # A callback cannot yield.
        running = thread.submit(highs.run)
        running.add_done_callback(lambda _: reports.put(None))
        try:
            while report := reports.get(
                timeout=min(max(deadline - time.monotonic(), 0), TIMEOUT_MAX)
            ):
                yield report
        except Empty:
            raise TimeoutError from None
        finally:
            is_unwanted.set()
            thread.shutdown(wait=False)  # HiGHS looks at the clock only now and then.
        running.result()
        yield _last_report(highs)

    def _loaded(self, objective: Linear) -> Any:
        """Returns a HiGHS solver that holds this program."""
        highs, count = highspy.Highs(), len(self._is_binary)
        for name, value in _SETTINGS.items():
            highs.setOptionValue(name, value)
        lowers, sums, uppers = zip(*self._rows, strict=True)
        model, types = highspy.HighsLp(), highspy.HighsVarType
        model.num_col_, model.num_row_ = count, len(sums)
        model.col_cost_ = np.array(
            [objective.get(variable, 0) for variable in range(count)], dtype=float
        )
        model.col_lower_, model.col_upper_ = np.zeros(count), np.ones(count)
        model.row_lower_, model.row_upper_ = np.array(lowers, float), np.array(uppers, float)
        model.integrality_ = [
            types.kInteger if is_binary else types.kContinuous for is_binary in self._is_binary
        ]
        matrix = model.a_matrix_
        matrix.format_ = highspy.MatrixFormat.kRowwise
        matrix.start_ = list(accumulate(map(len, sums), initial=0))
        matrix.index_ = [variable for terms in sums for variable in terms]
        matrix.value_ = [factor for terms in sums for factor in terms.values()]
        if highs.passModel(model) == highspy.HighsStatus.kError:
            raise BackendError("wrote a program that HiGHS does not take")
        return highs


def _last_report(highs: Any) -> Report:
    """Returns the result of a solver that has ended, or raises the reason why it has none."""
    status, statuses = highs.getModelStatus(), highspy.HighsModelStatus
    if status == statuses.kOptimal:
        return Report(highs.getInfo().mip_dual_bound, np.array(highs.getSolution().col_value))
    if status == statuses.kInfeasible:
        return Report(math.inf)
    if status == statuses.kTimeLimit:
        raise TimeoutError
    raise BackendError(f"was stopped by HiGHS: {highs.modelStatusToString(status)}")
