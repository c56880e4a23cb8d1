"""Draws how many problems each backend proves within a given time. It needs the extra `plot`."""

import io
from collections.abc import Sequence
from pathlib import Path

from contrastive.errors import InputError, unknown
from contrastive.harness.bench import Timing
from contrastive.textfiles import write_file

_FORMATS = (".svg", ".png", ".pdf")


def check_plot(path: Path) -> None:
    """Raises InputError if the file's format is unknown, or matplotlib is not installed."""
    from importlib.util import find_spec

    if path.suffix.lower() not in _FORMATS:
        raise unknown("plot format", path.suffix, _FORMATS)
    if not find_spec("matplotlib"):
        raise InputError('--plot needs the extra `plot`; in a clone, run: pip install ".[plot]"')


def write_plot(timings: Sequence[Timing], time_limit: float, path: Path) -> None:
    """Writes the plot, with a line for each backend, in the format of the path's suffix."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    with rc_context({"svg.fonttype": "none", "text.parse_math": False}):
        figure = Figure(figsize=(6.4, 3.6), layout="constrained")
        axes = figure.subplots()
        end = min(time_limit, 2 * max(timing.seconds for timing in timings))
        for backend in dict.fromkeys(timing.backend for timing in timings):
            times = sorted(
                timing.seconds for timing in timings if timing.backend == backend and timing.proved
            )
            counts = [*range(1, len(times) + 1), len(times)]
            axes.step([*times, end], counts, where="post", label=backend)
        axes.set(xscale="log", xlabel="seconds for each problem", ylabel="problems proved", ylim=0)
        axes.xaxis.set_major_formatter("{x:g}")
        axes.grid(alpha=0.3)
        axes.legend(loc="lower right")
        picture = io.BytesIO()
        figure.savefig(picture, format=path.suffix.lower()[1:])
    write_file(path, picture.getvalue())
