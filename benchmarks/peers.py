"""Other libraries' classifiers, each set up for a table of numbers, text and missing values."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, train_test_split
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler, TargetEncoder


def one_hot(numbers: Any, classifier: Any) -> Pipeline:
    columns = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    return make_pipeline(columns, classifier)


def categories(X: pd.DataFrame) -> list[str]:
    return list(X.select_dtypes(exclude="number"))


def missing_as_states(X: pd.DataFrame) -> pd.DataFrame:
    return X.assign(**{c: X[c].astype(object).fillna("(gap)").astype(str) for c in categories(X)})


def plain_catboost(**options: Any) -> Any:
    from catboost import CatBoostClassifier

    quiet = {"verbose": 0, "allow_writing_files": False}
    return CatBoostClassifier(thread_count=1, random_seed=0, **quiet, **options)


def catboost() -> Pipeline:
    return one_hot("passthrough", plain_catboost())


def forest() -> Pipeline:
    return one_hot("passthrough", RandomForestClassifier(500, random_state=0))


def logistic() -> Pipeline:
    scaled = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    return one_hot(scaled, LogisticRegression(max_iter=2000))


class NativeCatBoost:
    def fit(self, X: pd.DataFrame, y: np.ndarray) -> "NativeCatBoost":
        self.model = plain_catboost(cat_features=categories(X), one_hot_max_size=64)
        self.model.fit(missing_as_states(X), y)
        return self

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        return self.model.predict_proba(missing_as_states(X))


class LightGBM:
    """A rate of 0.05, stopped after 50 idle rounds on 15% of the training rows."""

    def fit(self, X: pd.DataFrame, y: np.ndarray) -> "LightGBM":
        import lightgbm

        self.states = {
            name: pd.Index(missing_as_states(X)[name].unique()) for name in categories(X)
        }
        coded = self.coded(X)
        train, held = train_test_split(range(len(y)), test_size=0.15, stratify=y, random_state=0)
        self.model = lightgbm.LGBMClassifier(
            n_estimators=5000, learning_rate=0.05, colsample_bytree=0.7, n_jobs=1, verbose=-1
        ).fit(
            coded[train],
            y[train],
            eval_X=coded[held],
            eval_y=y[held],
            categorical_feature=[X.columns.get_loc(name) for name in self.states],
            callbacks=[lightgbm.early_stopping(50, verbose=False)],
        )
        return self

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        return self.model.predict_proba(self.coded(X))

    def coded(self, X: pd.DataFrame) -> np.ndarray:
        X = missing_as_states(X)
        codes = {name: states.get_indexer(X[name]) for name, states in self.states.items()}
        return X.assign(**codes).to_numpy(float)


class OptBinning:
    """Rare categories pooled and missing values as a bin; a regression on weights of evidence."""

    def fit(self, X: pd.DataFrame, y: np.ndarray) -> "OptBinning":
        from optbinning import BinningProcess

        commonest = {name: X[name].value_counts().max() / len(X) for name in categories(X)}
        pooled = {name: {"cat_cutoff": min(0.01, top / 2)} for name, top in commonest.items()}
        self.bins = BinningProcess(
            list(X), categorical_variables=categories(X), binning_fit_params=pooled
        ).fit(missing_as_states(X), y)
        self.model = LogisticRegression(max_iter=2000).fit(self.evidence(X), y)
        self.lines = int((self.bins.summary()["n_bins"] - 1).sum())
        return self

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        return self.model.predict_proba(self.evidence(X))

    def evidence(self, X: pd.DataFrame) -> pd.DataFrame:
        return self.bins.transform(missing_as_states(X), metric_missing="empirical")


class Figs:
    """FIGS on target-encoded categories, with a logistic curve fitted to its score."""

    def __init__(self, lines: int) -> None:
        self.lines = lines

    def fit(self, X: pd.DataFrame, y: np.ndarray) -> "Figs":
        from imodels import FIGSRegressor

        encoder = TargetEncoder(cv=KFold(5, shuffle=True, random_state=0))
        self.columns = make_column_transformer(
            (encoder, categories(X)), remainder=SimpleImputer(strategy="median")
        )
        numbers = self.columns.fit_transform(missing_as_states(X), y)  # no row sees its own label
        self.trees = FIGSRegressor(max_rules=self.lines, random_state=0)
        scores = self.trees.fit(numbers, y.astype(float)).predict(numbers)
        self.curve = LogisticRegression(C=1e4).fit(scores.reshape(-1, 1), y)
        return self

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        scores = self.trees.predict(self.columns.transform(missing_as_states(X)))
        return self.curve.predict_proba(scores.reshape(-1, 1))
