"""Pictures of a model, through matplotlib and graphviz."""

from io import BytesIO
from typing import Any

from ._errors import XGBoostError
from ._input import PathLike
from .interpret import booster_of


def plot_importance(
    booster: Any,
    *,
    ax: Any = None,
    height: float = 0.2,
    xlim: tuple[float, float] | None = None,
    ylim: tuple[float, float] | None = None,
    title: str | None = "Feature importance",
    xlabel: str | None = "Importance score",
    ylabel: str | None = "Features",
    fmap: PathLike = "",
    importance_type: str = "weight",
    max_num_features: int | None = None,
    grid: bool = True,
    show_values: bool = True,
    values_format: str = "{v}",
    **kwargs: Any,
) -> Any:
    """Draws a bar for each column of a booster, an estimator or a dict of scores, and returns the axes.

    Other keywords go to `barh`.
    """
    scores = booster if isinstance(booster, dict) else booster_of(booster).get_score(fmap, importance_type)
    if not scores:
        raise XGBoostError("the model has no splits, so no column has an importance")
    names = sorted(scores, key=scores.__getitem__)[-(max_num_features or 0) :]
    values = [scores[name] for name in names]
    ax = _axes(ax)
    bars = ax.barh(range(len(names)), values, height=height, **kwargs)
    ax.set_yticks(range(len(names)), names, parse_math=False)
    if show_values:
        ax.bar_label(bars, [values_format.format(v=value) for value in values], padding=3)
    ax.set(title=title, xlabel=xlabel, ylabel=ylabel)
    ax.set(xlim=xlim or (0, 1.15 * values[-1]), ylim=ylim or (-1, len(names)))
    ax.grid(grid)
    ax.set_axisbelow(True)
    return ax


def to_graphviz(
    booster: Any,
    *,
    fmap: PathLike = "",
    num_trees: int | None = None,
    rankdir: str | None = None,
    yes_color: str | None = None,
    no_color: str | None = None,
    condition_node_params: dict[str, Any] | None = None,
    leaf_node_params: dict[str, Any] | None = None,
    with_stats: bool = False,
    tree_idx: int = 0,
    **kwargs: Any,
) -> Any:
    """One tree as a `graphviz.Source`. `num_trees` is an older name of `tree_idx`.

    Other keywords are attributes of the graph.
    """
    from graphviz import Source

    graph = kwargs | ({"rankdir": rankdir} if rankdir else {})
    styles = [graph, condition_node_params or {}, leaf_node_params or {}]
    texts = [{name: str(value) for name, value in style.items()} for style in styles]
    tree = tree_idx if num_trees is None else num_trees
    return Source(booster_of(booster)._mapped(fmap).dot(tree, with_stats, (yes_color, no_color), texts))


def plot_tree(
    booster: Any,
    *,
    fmap: PathLike = "",
    num_trees: int | None = None,
    rankdir: str | None = None,
    ax: Any = None,
    with_stats: bool = False,
    tree_idx: int = 0,
    **kwargs: Any,
) -> Any:
    """Draws `to_graphviz` on matplotlib axes, and returns them. It needs Graphviz's `dot` program."""
    from matplotlib.image import imread

    graph = to_graphviz(
        booster,
        fmap=fmap,
        num_trees=num_trees,
        rankdir=rankdir,
        with_stats=with_stats,
        tree_idx=tree_idx,
        **kwargs,
    )
    picture = imread(BytesIO(graph.pipe(format="png")))
    ax = _axes(ax)
    ax.imshow(picture)
    ax.set_axis_off()
    return ax


def _axes(given: Any) -> Any:
    from matplotlib import pyplot

    return pyplot.subplots()[1] if given is None else given
