"""A network that is fitted to predict, as a scikit-learn estimator."""

import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hornbeam._kernels.arrays import Floats
from hornbeam.data import Column, Dataset
from hornbeam.data.sheet import unique_names
from hornbeam.errors import InputError, MissingExtraError
from hornbeam.learning.recipe import Recipe
from hornbeam.queries.common import uninterrupted
from hornbeam.queries.learn import learn_from
from hornbeam.queries.predicting import predict
from hornbeam.queries.suggest import suggest
from hornbeam.runtime.options import Options
from hornbeam.runtime.run import Run

try:
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils import check_random_state
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import (
        check_array,
        check_consistent_length,
        check_is_fitted,
        column_or_1d,
        validate_data,
    )
except ImportError:
    raise MissingExtraError.of("unlike `learn(target=...)`, Classifier needs scikit-learn", "sklearn") from None


class Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Takes a raw frame or array: numbers, text, Booleans and gaps. The options are those of `learn` with a target.

    After `fit`, `network_` is an ordinary network whose beliefs in the variable `target_` are what `predict_proba`
    gives, and `remarks_` says what became of the columns. A label that was never seen counts as a gap.
    """

    def __init__(
        self,
        *,
        bins: int | None = None,
        max_parents: int | None = None,
        time_limit: float | None = None,
        random_state: Any = None,
    ) -> None:
        self.bins = bins
        self.max_parents = max_parents
        self.time_limit = time_limit
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(copy.deepcopy(state))  # joblib may hand over read-only arrays, which kernels do not take

    def _dataset(self, rows: Any, *, reset: bool) -> Dataset:
        if hasattr(rows, "columns") and min(rows.shape):
            validate_data(self, rows, reset=reset, skip_check_array=True)
            return Dataset.read(rows)
        return Dataset.read(validate_data(self, rows, reset=reset, dtype=None, ensure_all_finite=False))

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """A row's weight is the number of cases that it stands for."""
        name = getattr(y, "name", None)
        y = validate_data(self, y=y, skip_check_array=True)
        data = self._dataset(X, reset=True)
        y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
        check_classification_targets(y)
        check_consistent_length(X, y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        *_, self.target_, weight = unique_names([*data.names, str(name or "target"), "weight"])
        added = [Column(self.target_, "categories", codes, list(map(str, self.classes_)))]
        if sample_weight is not None:
            added.append(Column(weight, "numbers", _checked_weights(sample_weight, len(y))))
        chosen: dict[str, Any] = {"bins": self.bins, "max_parents": self.max_parents}
        recipe = Recipe(self.target_, weight=None if sample_weight is None else weight, **chosen)
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        run = Run(Options(self.time_limit, seed=seed))
        result = uninterrupted(learn_from(replace(data, columns=(*data.columns, *added)), recipe, run, "classifier"))
        self._names = data.names
        self.network_ = result.network
        self.remarks_ = result.remarks
        return self

    @property
    def feature_importances_(self) -> Floats:
        """Each column's mutual information with the target in the network, as a share of that of all."""
        check_is_fitted(self)
        told = {own.variable: own.mutual_information for own in suggest(self.network_, target=self.target_).suggestions}
        information = np.array([told.get(name, 0.0) for name in self._names])
        shares: Floats = information / (information.sum() or 1)
        return shares

    def predict_proba(self, X: Any) -> Floats:
        check_is_fitted(self)
        data = self._dataset(X, reset=False)
        named = (replace(column, name=name) for column, name in zip(data.columns, self._names, strict=True))
        known = set(self.network_.names)
        data = replace(data, columns=tuple(column for column in named if column.name in known) or data.columns[:1])
        target = self.network_.variables.find_variable(self.target_)
        return predict(self.network_, data, target, Options(), nearest=True).chances

    def predict(self, X: Any) -> NDArray[Any]:
        likeliest = self.predict_proba(X).argmax(axis=1)
        found: NDArray[Any] = self.classes_[likeliest]
        return found


def _checked_weights(given: Any, rows: int) -> Floats:
    weights: Floats = check_array(given, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weights.shape != (rows,):
        raise InputError(f"sample_weight needs one number for each of the {rows:,} rows, not the shape {weights.shape}")
    if not weights.any():
        raise InputError("every weight is zero, so there are no rows to learn from")
    return weights
