"""From scores to a study's results: curves, sample sizes and their differences, and what the theory says."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from markovtune.data_gen.demos.cells import Cell
from markovtune.eval.study.scoring import Scores
from markovtune.readings import Row
from markovtune.theory import bounds, curves, kernels
from markovtune.theory.kernels import Floats

Scored = Mapping[tuple[str, Cell], Scores]
LAW_TARGET = 0.9


def summarise(scored: Scored, targets: Sequence[float], seed: int) -> dict[str, list[Row]]:
    results: dict[str, list[Row]] = {"rows": [], "sample_sizes": [], "delta_n": []}
    needed = {
        (model, cell): curves.sample_size(curves.resampled(scores.right, seed), cell.sizes, targets)
        for (model, cell), scores in scored.items()
    }  # [2 bounds, the estimate and then its replicates, targets]
    for (model, cell), scores in scored.items():
        labels, direct = {"model": model, **cell.labels}, (model, replace(cell, style="direct"))
        columns = {"accuracy": scores.right.mean(0), "se": _se(scores.right), **scores.extras}
        results["sample_sizes"] += _read_off(labels, "n", needed[model, cell], targets)
        if cell.style != "direct" and direct in scored:
            gains = scores.right - scored[direct].right
            columns |= {"gain": gains.mean(0), "gain_se": _se(gains)}
            results["delta_n"] += _read_off(
                labels, "delta_n", curves.difference(needed[model, cell], needed[direct]), targets
            )
        for place, n in enumerate(cell.sizes):
            results["rows"].append(labels | {"n": n} | {key: float(value[place]) for key, value in columns.items()})
    return results


def laws(scored: Scored, seed: int) -> list[Row]:
    """How the sample size for 90% depends on T: as a power of it, and as a line in its logarithm."""
    series: dict[tuple[str, str, str, float], dict[int, Floats]] = {}
    for (model, cell), scores in scored.items():
        low, high = curves.sample_size(curves.resampled(scores.right, seed), cell.sizes, [LAW_TARGET])[..., 0]
        points = series.setdefault((model, cell.labels["condition"], cell.style, cell.setting.p), {})
        if low[0] == high[0]:
            points[cell.setting.T] = np.where(low == high, low, np.nan)
    rows = []
    for key, points in series.items():
        row: Row = dict(zip(("model", "condition", "style", "p"), key, strict=True)) | {"T": sorted(points)}
        row |= dict.fromkeys(("slope", "slope_ci95", "per_ln_T", "r_squared_ln_T"))
        if len(points) > 1:
            x, n = np.log(list(points)), np.stack(list(points.values()))  # [T, the estimate and its replicates]
            weights = (x - x.mean()) / ((x - x.mean()) ** 2).sum()  # of a least-squares slope
            slopes = weights @ np.log(n)
            spread = np.stack([np.nan_to_num(slopes[1:], nan=limit) for limit in (-np.inf, np.inf)])
            row |= {"slope": float(slopes[0]), "slope_ci95": _numbers(curves.interval(spread))}
            row["per_ln_T"] = float(weights @ n[:, 0])
            row["r_squared_ln_T"] = float(np.corrcoef(x, n[:, 0])[0, 1] ** 2) if np.ptp(n[:, 0]) else None
        rows.append(row)
    return rows


def theory(cell: Cell) -> Row:
    """The theorems' quantities for the cell's first prompt. A bound that says nothing is None."""
    chain = cell.setting.rules(np.arange(1)).kernels()[0]
    law = kernels.stationary(chain[0])
    values = {
        "local_margin": kernels.margin(chain).min(),
        "end_to_end_margin": kernels.end_to_end_margin(chain),
        "pi_min": law.min(),
        "chi0": kernels.chi0(np.full(len(law), 1 / len(law)), law),
        "pseudo_spectral_gap": kernels.pseudo_spectral_gap(chain[0]),
        "direct_bound": bounds.direct_bound(chain),
        "cot_bound": (bounds.aligned_bound if cell.setting.aligned else bounds.misaligned_bound)(chain),
    }
    return (
        {key: value for key, value in cell.labels.items() if key != "style"}
        | dict(zip(values, _numbers(np.array(list(values.values()))), strict=True))
        | {"assumptions": {name: bool(holds) for name, holds in bounds.assumptions(chain).items()}}
    )


def _read_off(labels: Row, name: str, values: Floats, targets: Sequence[float]) -> Iterator[Row]:
    intervals = curves.interval(values[:, 1:])
    for place, target in enumerate(targets):
        low, high = _numbers(values[:, 0, place])
        known = {name: low if low == high else None, "bounds": [low, high], "ci95": _numbers(intervals[:, place])}
        yield labels | {"target": target} | known


def _se(scores: Floats) -> Floats:
    """Over prompts, since the queries of one prompt share its demonstrations."""
    return scores.std(0, ddof=1) / np.sqrt(len(scores))


def _numbers(values: Floats) -> list[float | None]:
    """JSON has no infinity."""
    return [float(value) if np.isfinite(value) else None for value in values]
