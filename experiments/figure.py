"""Draw the depth experiment's figure, docs/figures/depth.png. Each arm is shown with its first seed."""

from statistics import fmean

from matplotlib.ticker import PercentFormatter
from tables import FIGURES, read_figures

from markovtune.eval.drawing import grid_figure, line_style, save_figures, with_legend


def main() -> None:
    arms = [arm for arm in read_figures() if arm["training"] and not arm["seed"]]
    families, names = (list(dict.fromkeys(arm[key] for arm in arms)) for key in ("family", "arm"))
    depths = sorted({int(depth) for arm in arms for depth in arm["depths"]})
    figure, grid = grid_figure(-(-len(families) // 2), min(len(families), 2))
    for family, axes in zip(families, grid.flat, strict=False):
        for arm in (arm for arm in arms if arm["family"] == family):
            cells, style = arm["depths"].values(), line_style(names.index(arm["arm"]), "cot")
            reached = [int(depth) for depth in arm["depths"]]
            axes.plot(reached, [100 * fmean(map(int, cell["right"])) for cell in cells], label=arm["arm"], **style)
            low, high = ([100 * cell["ci95"][end] for cell in cells] for end in (0, 1))
            axes.fill_between(reached, low, high, color=style["color"], alpha=0.15, linewidth=0)
        axes.set_xscale("log", base=2)
        axes.set_xticks(depths, map(str, depths))
        axes.set(title=family, xlabel="Depth, trained to 4", ylabel="Score, with 95% interval", ylim=(-3, 103))
        axes.set_xlim(depths[0] / 1.1, depths[-1] * 1.1)
        axes.yaxis.set_major_formatter(PercentFormatter())
    for axes in grid.flat[len(families) :]:
        axes.remove()
    save_figures([(FIGURES.stem, with_legend(figure))], FIGURES.parent)


if __name__ == "__main__":
    main()
