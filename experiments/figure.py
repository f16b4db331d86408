"""Draw the depth experiment's figures, docs/figures/depth.png and why.png. Each tuned arm has its first seed."""

from statistics import fmean

from depth import DEPTHS
from matplotlib.figure import Figure
from tables import FIGURES, QUESTIONS, comparisons

from markovtune.eval.drawing import grid_figure, line_style, save_figures, with_legend
from markovtune.eval.plots import score_by_depth


def draw(question: str) -> Figure:
    families = {family: arms for asked, family, arms in comparisons() if asked == question}
    figure, grid = grid_figure(-(-len(families) // 2), min(len(families), 2))
    for (family, arms), axes in zip(families.items(), grid.flat, strict=False):
        for arm in (arm for arm in arms if arm["training"] and not arm["seed"]):
            cells = arm["depths"].items()
            row = {
                "by_depth": {depth: fmean(map(int, cell["right"])) for depth, cell in cells},
                "by_depth_ci95": {depth: cell["ci95"] for depth, cell in cells},
            }
            score_by_depth(axes, row, line_style(QUESTIONS[question].index(arm["arm"]), "cot") | {"label": arm["arm"]})
        axes.set_xticks(DEPTHS, map(str, DEPTHS))
        axes.set(title=family, xlabel=f"Depth, trained to {DEPTHS[0]}", xlim=(DEPTHS[0] / 1.1, DEPTHS[-1] * 1.1))
    for axes in grid.flat[len(families) :]:
        axes.remove()
    return with_legend(figure)


def main() -> None:
    save_figures([(question, draw(question)) for question in ("depth", "why")], FIGURES.parent)


if __name__ == "__main__":
    main()
