"""Every entry of a saved model, with its type and size. docs/saved-models.md gives their meanings.

An entry's default is what a file without that entry means, so a new optional part needs no migration. Declare the part
here, with a line in `array_shapes` for each array: its reading, writing, checks and checksum follow. Then fill it in
`describe_fit`, and use it in `restore_fit`. An option needs only its line in `SavedOptions`.

An unknown entry is refused, since ignoring it could give wrong results. So a released version gains no entries.
"""

from __future__ import annotations

import sys
from typing import Annotated, Any, Literal, TypeAlias

import numpy as np
from msgspec import Meta, Struct

from linmod.data import Kind

FORMAT = "linmod model"
VERSION = 2

_LARGEST_FLOAT = sys.float_info.max
_LARGEST_EXACT_INTEGER = 2**53

Number: TypeAlias = Annotated[float, Meta(ge=-_LARGEST_FLOAT, le=_LARGEST_FLOAT)]
NonNegative: TypeAlias = Annotated[float, Meta(ge=0, le=_LARGEST_FLOAT)]
Count: TypeAlias = Annotated[int, Meta(ge=0, le=_LARGEST_EXACT_INTEGER)]
PositiveCount: TypeAlias = Annotated[int, Meta(ge=1, le=_LARGEST_EXACT_INTEGER)]
Vector: TypeAlias = np.ndarray[tuple[int], np.dtype[np.float64]]
Matrix: TypeAlias = np.ndarray[tuple[int, int], np.dtype[np.float64]]
ContrastMatrix: TypeAlias = tuple[tuple[Number, ...], ...]
Tree: TypeAlias = dict[str, Any]  # an expression, which `formula.from_json` checks


class Header(Struct):
    """The entries that every version has."""

    format: Literal["linmod model"]
    version: PositiveCount
    sha256: str = ""


class SavedPart(Struct, forbid_unknown_fields=True):
    """An object in the file."""


class SavedNamedContrasts(SavedPart):
    """The names are a list, since reformatting may reorder an object's entries, and their order matters."""

    names: tuple[str, ...]
    rows: ContrastMatrix
    levels: tuple[str, ...]


class SavedOptions(SavedPart):
    """The arguments of `lm`, under the names that `Options` has for them."""

    weights: str | None
    offset: str | None
    subset: str | None
    levels: dict[str, tuple[str, ...]]
    ordered: dict[str, tuple[str, ...]]
    baseline: dict[str, str]
    contrasts: dict[str, str | ContrastMatrix | SavedNamedContrasts]
    se: str
    cluster: str | tuple[str, ...] | None
    tol: Number
    frequency: str | None = None
    time: str | None = None
    lags: Count | None = None


class SavedColumn(SavedPart):
    name: str
    in_data: str | None
    kind: Kind
    declared_factor: bool
    zone: str | None = None
    labels: tuple[tuple[Number, str], ...] = ()
    text_labels: tuple[tuple[str, str], ...] = ()


class SavedVariable(SavedPart):
    label: str
    expression: Tree
    written: Tree | None = None
    returns: tuple[Annotated[int, Meta(ge=1, le=10_000)] | Literal["logical", "text"], ...] = ()


class SavedEnvironment(SavedPart):
    values: dict[str, Tree]
    functions: tuple[str, ...]


class SavedFactor(SavedPart):
    variable: Count
    levels: tuple[str, ...]
    contrasts: str | ContrastMatrix
    contrast_names: tuple[str, ...] = ()


class SavedTerms(SavedPart):
    """How rows become the columns of the model matrix."""

    columns: list[SavedColumn]
    response: SavedVariable
    variables: list[SavedVariable]
    offsets: list[SavedVariable]
    offset: SavedVariable | None
    weights: SavedVariable | None
    subset: SavedVariable | None
    cluster: SavedVariable | None
    intercept: bool
    terms: list[tuple[Count, ...]]
    response_was_term: bool
    factors: list[SavedFactor]
    coefficient_names: tuple[str, ...]
    frequency: SavedVariable | None = None
    time: SavedVariable | None = None
    further_clusters: list[SavedVariable] = []
    absorbed_variables: list[SavedVariable] = []
    absorbed_terms: list[tuple[Count, ...]] = []
    env: SavedEnvironment | None = None


class SavedCounts(SavedPart):
    rows: Count
    observations: PositiveCount
    missing: Count
    zero_weight: Count
    sum_log_weights: Number
    repeats: Count = 0
    missing_repeats: Count = 0


class SavedResiduals(SavedPart):
    values: Vector
    rows: tuple[PositiveCount, ...] | None
    weights_differ: bool


class SavedBaseColumn(SavedPart):
    expression: Tree
    column: Count | None


class SavedPower(SavedPart):
    quantity: Count
    power: PositiveCount
    shifted: bool


class SavedSubterm(SavedPart):
    columns: list[Count]
    powers: list[SavedPower]


class SavedGrid(SavedPart):
    least: NonNegative
    noise: NonNegative
    low: Number
    high: Number


class SavedBasis(SavedPart):
    """The working basis, in which the matrices are expressed."""

    quantities: list[SavedBaseColumn]
    shifts: Vector
    scales: Vector | None
    products: list[SavedSubterm]
    rank_rule: Literal["grids", "stored precision"]
    grids: list[SavedGrid] | None


class SavedMatrixSum(SavedPart):
    """A matrix in float64, or in double-double if it has a `low` part."""

    high: Matrix
    low: Matrix | None


class SavedVectorSum(SavedPart):
    """A vector in float64, or in double-double if it has a `low` part."""

    high: Vector
    low: Vector | None


class SavedSolution(SavedPart):
    estimated: tuple[Count, ...]
    coefficients: Vector
    effects: Vector
    rss: NonNegative
    root: Matrix
    working_root: Matrix
    residual_combination: SavedVectorSum
    null_space: Matrix
    null_limits: Vector


class SavedCovariance(SavedPart):
    df: PositiveCount
    root: Matrix
    note: str


class SavedNumbers(SavedPart):
    name: str
    mean: Number | None
    sd: NonNegative | None
    two_values: tuple[Number, Number] | None
    steps: dict[str, tuple[tuple[str, Number], ...]]


class SavedLevels(SavedPart):
    name: str
    levels: tuple[str, ...]
    counts: tuple[Count, ...]
    numbers: tuple[Number, ...] | None
    order: Literal["text", "number", "declared", "logical"]
    declared: tuple[str, ...]
    ordered: bool


class SavedCells(SavedPart):
    columns: tuple[str, ...]
    levels: tuple[tuple[Count, ...], ...]
    weights: tuple[NonNegative, ...]


class SavedPredictors(SavedPart):
    """What marginal means need of the fitted rows."""

    numbers: list[SavedNumbers]
    factors: list[SavedLevels]
    mean_offset: Number
    nested_in: dict[str, tuple[str, ...]]
    nested_cells: list[SavedCells]
    cell_weights: list[SavedCells]


class SavedEffectLevels(SavedPart):
    type: Literal["text", "integer", "number"]
    values: tuple[str, ...]


class SavedEffects(SavedPart):
    """Those of one absorbed term. Each array has an entry, or a column, for each level."""

    levels: list[SavedEffectLevels]
    estimates: Vector
    null_effects: Matrix | None
    null_probe: Vector | None


class SavedAbsorbed(SavedPart):
    level_counts: tuple[PositiveCount, ...]
    rank: PositiveCount
    rank_is_exact: bool
    singletons: Count
    weight: NonNegative
    means: Vector
    squares: Vector
    effects: dict[str, SavedEffects] | None  # by the label of the term


class SavedModel(SavedPart):
    """The whole file, apart from its checksum."""

    format: str
    version: int
    written_by: str
    formula: str
    data: str | None
    options: SavedOptions
    model: SavedTerms
    counts: SavedCounts
    residuals: SavedResiduals
    basis: SavedBasis
    cross_products: SavedMatrixSum
    solution: SavedSolution
    robust_covariance: SavedCovariance | None
    predictors: SavedPredictors | None = None
    absorbed: SavedAbsorbed | None = None
    refined: bool = False

    def array_shapes(self) -> dict[str, tuple[int | None, ...]]:
        """The shape that each array must have, with None for any length. An array that is null is not checked."""
        p, rank = len(self.model.coefficient_names), len(self.solution.estimated)
        quantities = len(self.basis.quantities)
        return {
            "cross_products.high": (p + 1, p + 1),
            "cross_products.low": (p + 1, p + 1),
            "basis.shifts": (quantities + 1,),
            "basis.scales": (quantities + 1,),
            "solution.coefficients": (rank,),
            "solution.effects": (rank,),
            "solution.root": (p, rank),
            "solution.working_root": (p + 1, rank),
            "solution.residual_combination.high": (p + 1,),
            "solution.residual_combination.low": (p + 1,),
            "solution.null_space": (p + 1, p - rank),
            "solution.null_limits": (p - rank,),
            "absorbed.means": (p + 1,),
            "absorbed.squares": (p + 1,),
            "robust_covariance.root": (rank, None),
        }
