"""Rows of named numbers and categories, with gaps."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from colonnade.errors import InputError, require

_NUMBER = Real | np.bool_ | Decimal


@dataclass(frozen=True)
class Column:
    """A numeric column, or a categorical one if it lists `categories`."""

    name: str
    categories: tuple[str, ...] | None = None


@dataclass(frozen=True, eq=False)
class Table:
    """`values[row, column]` is a number or the position of a category, and NaN in a gap."""

    columns: tuple[Column, ...]
    values: NDArray[np.float64]

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: slice | NDArray[Any]) -> "Table":
        return Table(self.columns, self.values[rows])

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    @classmethod
    def from_columns(cls, cells: Mapping[Any, Sequence[Any]]) -> "Table":
        """Build a table from a DataFrame or a dict of lists. A column with any text is categorical."""
        parsed = [_parse(str(name), column) for name, column in cells.items()]
        require(parsed, "The table has no columns.")
        [(name, count)] = Counter(column.name for column, _ in parsed).most_common(1)
        require(count == 1, f"More than one column is called {name}.")
        lengths = {len(values): column.name for column, values in parsed}
        require(len(lengths) == 1, f"The columns {' and '.join(lengths.values())} differ in length.")
        return cls(tuple(column for column, _ in parsed), np.column_stack([values for _, values in parsed]))

    def select(self, columns: tuple[Column, ...]) -> "Table":
        """Match `columns` by name. A category that they do not list becomes a gap."""
        if columns == self.columns:
            return self
        positions = {column.name: position for position, column in enumerate(self.columns)}
        missing = [column.name for column in columns if column.name not in positions]
        require(not missing, f"These columns are missing: {', '.join(missing)}.")
        return Table(columns, np.column_stack([self._recode(positions[c.name], c) for c in columns]))

    def _recode(self, position: int, wanted: Column) -> NDArray[np.float64]:
        values, categories = self.values[:, position], self.columns[position].categories
        if wanted.categories is None:
            require(categories is None, f"The column {wanted.name} must hold numbers.")
            return values
        if categories is None:
            _, values = parsed = _as_categories(wanted.name, values)
            categories = parsed[0].categories or ()
        codes = {category: code for code, category in enumerate(wanted.categories)}
        lookup = np.array([*(codes.get(category, np.nan) for category in categories), np.nan])
        return lookup[np.nan_to_num(values, nan=-1).astype(np.intp)]


def _parse(name: str, column: Any) -> tuple[Column, NDArray[np.float64]]:
    require(
        np.iterable(column) and not isinstance(column, str), f"The column {name} must be a list of cells."
    )
    dtype = getattr(column, "dtype", None)
    if not (isinstance(dtype, np.dtype) and dtype.kind in "biuf"):
        if hasattr(column, "isna"):  # pandas has several kinds of gap
            column = column.astype(object).mask(column.isna(), None)
        column = [None if cell != cell else cell for cell in column]
        if str(dtype) == "category" or not all(cell is None or isinstance(cell, _NUMBER) for cell in column):
            return _as_categories(name, column)
    values = np.array(column, dtype=np.float64)
    if np.isinf(values).any():
        raise InputError(f"The column {name} contains infinity.")
    return Column(name), values


def _as_categories(name: str, cells: Iterable[Any]) -> tuple[Column, NDArray[np.float64]]:
    texts = [_text(cell) for cell in cells]
    categories = tuple(sorted({text for text in texts if text is not None}))
    codes: dict[str | None, int] = {category: code for code, category in enumerate(categories)}
    return Column(name, categories), np.array([codes.get(text, np.nan) for text in texts], dtype=np.float64)


def _text(cell: Any) -> str | None:
    """A number has one spelling, whatever its type and whatever else its column holds."""
    if cell is None or cell != cell:
        return None
    if isinstance(cell, str) or not isinstance(cell, _NUMBER):
        return str(cell)
    return np.format_float_positional(float(cell), trim="-")
