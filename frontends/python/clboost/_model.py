"""The part of a booster that describes its model: attributes, columns, dumps and importance."""

import os
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import IO, Any

import numpy as np

from ._errors import XGBoostError
from ._input import PathLike
from ._native import Booster as Native

_NODE_COLUMNS = {
    **dict.fromkeys(["Tree", "Target", "Node"], "Int64"),
    **dict.fromkeys(["ID", "Feature"], "string"),
    "Split": "Float64",
    **dict.fromkeys(["Yes", "No", "Missing"], "string"),
    **dict.fromkeys(["Gain", "Cover"], "Float64"),
    "Category": "object",
}


class Model:
    """What can be asked of a model without data."""

    _native: Native

    def attributes(self) -> dict[str, str]:
        """The text that is saved with the model."""
        return self._native.attributes()

    def attr(self, key: str) -> str | None:
        """One attribute, if it is set."""
        return self.attributes().get(key)

    def set_attr(self, **kwargs: Any) -> None:
        """Sets attributes, and removes those given as None."""
        self._native.set_attributes(
            {key: None if value is None else str(value) for key, value in kwargs.items()}
        )

    def _early_stopping(self, key: str) -> str:
        if (value := self.attr(key)) is None:
            raise AttributeError(f"`{key}` is set only by early stopping")
        return value

    @property
    def best_iteration(self) -> int:
        """The round, counted from 0, in which early stopping saw the best score."""
        return int(self._early_stopping("best_iteration"))

    @best_iteration.setter
    def best_iteration(self, iteration: int) -> None:
        self.set_attr(best_iteration=iteration)

    @property
    def best_score(self) -> float:
        """The best score that early stopping saw."""
        return float(self._early_stopping("best_score"))

    @best_score.setter
    def best_score(self, score: float) -> None:
        self.set_attr(best_score=score)

    @property
    def feature_names(self) -> Sequence[str] | None:
        """The names of the columns that the model reads."""
        return self._native.names()

    @feature_names.setter
    def feature_names(self, names: Sequence[str] | None) -> None:
        self._native.set_names(None if names is None else list(names))

    @property
    def feature_types(self) -> Sequence[str] | None:
        """The type of each column, such as `float`, or `c` for categories."""
        return self._native.types() or ["float"] * len(self.feature_names or ()) or None

    @feature_types.setter
    def feature_types(self, types: Sequence[str] | None) -> None:
        self._native.set_types([] if types is None else list(types))

    def num_boosted_rounds(self) -> int:
        """The number of rounds."""
        return self._native.rounds()

    def num_features(self) -> int:
        """The number of columns that the model reads."""
        return self._native.columns()

    def _mapped(self, fmap: PathLike) -> Native:
        """The model with the columns of a feature map, whose lines hold a number, a name and a type."""
        if not fmap:
            return self._native
        lines = [line.split() for line in Path(fmap).expanduser().read_text("utf-8").splitlines() if line]
        lines = lines[: self.num_features()]
        mapped = self._native.copy()
        mapped.set_names([" ".join(fields[1:-1]) for fields in lines])
        mapped.set_types([fields[-1] for fields in lines])
        return mapped

    def get_score(self, fmap: PathLike = "", importance_type: str = "weight") -> dict[str, float]:
        """The `weight`, `gain`, `cover`, `total_gain` or `total_cover` of each column that a split tests."""
        model = self._mapped(fmap)
        names = model.names()
        return {names[at] if names else f"f{at}": score for at, score in model.importance(importance_type)}

    def get_fscore(self, fmap: PathLike = "") -> dict[str, float]:
        """The number of splits on each column that has any."""
        return self.get_score(fmap)

    def get_dump(self, fmap: PathLike = "", with_stats: bool = False, dump_format: str = "text") -> list[str]:
        """Each tree as `text`, `json` or `dot`."""
        return self._mapped(fmap).dump(dump_format, with_stats)

    def dump_model(
        self,
        fout: PathLike | IO[str],
        fmap: PathLike = "",
        with_stats: bool = False,
        dump_format: str = "text",
    ) -> None:
        """Writes `get_dump` to a file, for reading. `save_model` writes one that loads."""
        trees = self.get_dump(fmap, with_stats, dump_format)
        if dump_format == "json":
            text = "[\n" + ",\n".join(trees) + "\n]"
        else:
            text = "".join(f"booster[{number}]:\n{tree}" for number, tree in enumerate(trees))
        if isinstance(fout, str | os.PathLike):
            Path(fout).expanduser().write_text(text, "utf-8")
        else:
            fout.write(text)

    def trees_to_dataframe(self, fmap: PathLike = "") -> Any:
        """A pandas frame with a row for each split and each leaf value, which stands under `Gain`."""
        import pandas

        rows: list[dict[str, Any]] = []
        for node in sorted(self._mapped(fmap).nodes(), key=lambda node: (node["tree"], node["node"])):
            tree, split, values = node["tree"], node["split"], node["values"]
            row = {"Tree": tree, "Node": node["node"], "ID": f"{tree}-{node['node']}", "Cover": node["cover"]}
            if split is None:
                row |= {"Feature": "Leaf", "Category": None}
                rows += [
                    row | {"Target": at, "Gain": value} for at, value in enumerate(values, node["output"])
                ]
                continue
            row |= zip(
                ("Yes", "No", "Missing"), (f"{tree}-{child}" for child in split["children"]), strict=True
            )
            row |= {"Feature": split["feature"], "Split": split["threshold"], "Category": split["categories"]}
            rows.append(row | {"Target": node["output"] if len(values) == 1 else None, "Gain": split["gain"]})
        return pandas.DataFrame(rows, columns=list(_NODE_COLUMNS)).astype(_NODE_COLUMNS)

    def get_split_value_histogram(
        self, feature: str, fmap: PathLike = "", bins: int | None = None, as_pandas: bool = True
    ) -> Any:
        """For each bin that holds thresholds of a column, its upper edge and their number."""
        splits = [node["split"] for node in self._mapped(fmap).nodes() if node["split"]]
        thresholds = [split["threshold"] for split in splits if split["feature"] == feature]
        if None in thresholds:
            raise XGBoostError(f"column {feature!r} holds categories, whose splits have no thresholds")
        finite = [threshold for threshold in thresholds if np.isfinite(threshold)]
        counts, edges = np.histogram(finite, max(min(len(set(finite)), bins or len(finite)), 1))
        table = np.column_stack([edges[1:], counts])[counts > 0]
        if not (as_pandas and find_spec("pandas")):
            return table
        import pandas

        return pandas.DataFrame(table, columns=["SplitValue", "Count"])
