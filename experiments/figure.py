"""Draw the depth experiment's figure, docs/figures/depth.png. Each arm is shown with its first seed."""

from statistics import fmean

from tables import FIGURES, read_figures

from markovtune.eval.drawing import grid_figure, line_style, save_figures, with_legend
from markovtune.eval.plots import score_by_depth


def main() -> None:
    arms = [arm for arm in read_figures() if arm["training"] and not arm["seed"]]
    families, names = (list(dict.fromkeys(arm[key] for arm in arms)) for key in ("family", "arm"))
    depths = sorted({int(depth) for arm in arms for depth in arm["depths"]})
    figure, grid = grid_figure(-(-len(families) // 2), min(len(families), 2))
    for family, axes in zip(families, grid.flat, strict=False):
        for arm in (arm for arm in arms if arm["family"] == family):
            cells = arm["depths"].items()
            row = {
                "by_depth": {depth: fmean(map(int, cell["right"])) for depth, cell in cells},
                "by_depth_ci95": {depth: cell["ci95"] for depth, cell in cells},
            }
            score_by_depth(axes, row, line_style(names.index(arm["arm"]), "cot") | {"label": arm["arm"]})
        axes.set_xticks(depths, map(str, depths))
        axes.set(title=family, xlabel="Depth, trained to 4")
        axes.set_xlim(depths[0] / 1.1, depths[-1] * 1.1)
    for axes in grid.flat[len(families) :]:
        axes.remove()
    save_figures([(FIGURES.stem, with_legend(figure))], FIGURES.parent)


if __name__ == "__main__":
    main()
