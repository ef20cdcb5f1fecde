"""Absorbed effects in a saved model. Their levels and values are there only if they were asked for.

A fit holds the effects on every column, which are close to each person's or firm's means. The file has only those on
the fitted values, and those that tell which rows a rank-deficient model can predict.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from linmod.arrays import Floats
from linmod.basis.within import Absorbed, LevelEffects, WithinBasis
from linmod.basis.working_basis import Basis
from linmod.data import Column, Factor
from linmod.design.absorbed_levels import AbsorbedLevels
from linmod.fit import Fit
from linmod.saving.damage import check_length, damage
from linmod.saving.format import SavedAbsorbed, SavedEffectLevels, SavedEffects
from linmod.solver.double_double import rounded
from linmod.solver.solution import Solution


def describe_absorbed(fit: Fit, with_effects: bool) -> SavedAbsorbed | None:
    if not isinstance(basis := fit.basis, WithinBasis):
        return None
    absorbed = basis.absorbed
    return SavedAbsorbed(
        level_counts=absorbed.level_counts,
        rank=absorbed.rank,
        rank_is_exact=absorbed.rank_is_exact,
        singletons=absorbed.singletons,
        weight=absorbed.weight,
        means=absorbed.means,
        squares=absorbed.squares,
        effects=_describe_effects(fit, basis) if with_effects else None,
    )


def _describe_effects(fit: Fit, basis: WithinBasis) -> dict[str, SavedEffects]:
    found, effects = fit.level_estimates("fixed_effects=True"), basis.effects
    assert effects is not None
    dependences = effects.combined(fit.solution.null_space.T)
    return {
        basis.absorbed.labels[term]: SavedEffects(
            levels=list(map(_describe_levels, own.values)),
            estimates=own.estimates,
            null_effects=dependences[term][:, own.codes] if len(dependences[term]) else None,
            null_probe=None if effects.null_probe is None else effects.null_probe[term][own.codes],
        )
        for term, own in enumerate(found)
    }


def _describe_levels(values: NDArray[Any]) -> SavedEffectLevels:
    """Integers are written as text, since a JSON number holds only 15 digits."""
    if values.dtype.kind == "f":
        return SavedEffectLevels("number", tuple(map(repr, values.tolist())))
    return SavedEffectLevels("text" if values.dtype.kind == "T" else "integer", tuple(map(str, values.tolist())))


def restore_absorbed(saved: SavedAbsorbed | None, basis: Basis) -> Basis:
    """The basis of a model whose effects are yet to be restored."""
    labels = tuple(term.label for term in basis.schema.terms.absorbed)
    check_length("absorbed.level_counts", 0 if saved is None else len(saved.level_counts), len(labels))
    if saved is None:
        return basis
    if not labels or (saved.squares < 0).any():
        raise damage("absorbed", "does not go with the terms")
    facts = saved.level_counts, saved.rank, saved.rank_is_exact, saved.singletons
    return WithinBasis.of(basis, Absorbed(labels, *facts, saved.weight, saved.means, saved.squares), None)


def restore_effects(saved: SavedAbsorbed | None, basis: Basis, solution: Solution) -> Basis:
    if saved is None or saved.effects is None:
        return basis
    assert isinstance(basis, WithinBasis)
    labels = basis.absorbed.labels
    if saved.effects.keys() != set(labels):
        raise damage("absorbed.effects", "are not those of the absorbed terms")
    effects = [saved.effects[label] for label in labels]
    levels, vector = AbsorbedLevels(basis.schema.terms), rounded(solution.residual_vector)
    codes = []
    for term, (own, count) in enumerate(zip(effects, saved.level_counts, strict=True)):
        _check_effects(
            f"absorbed.effects.{labels[term]}", own, count, len(levels.members[term]), solution.null_space.shape[1]
        )
        codes.append(levels.add_to_term(term, list(map(_restore_levels, own.levels))))
    # Effects on the response and on the aliased columns alone, chosen to give the saved combinations.
    vectors = np.vstack([solution.null_space.T, vector])
    columns = np.delete(np.arange(len(vector)), solution.kept)
    is_fitted, values = [], []
    probes: list[Floats] = []
    for term, (own, at, size) in enumerate(zip(effects, codes, levels.sizes, strict=True)):
        estimates = own.estimates + (0.0 if term else vector @ basis.constants())
        combinations = estimates[None] if own.null_effects is None else np.vstack([own.null_effects, estimates])
        is_fitted.append(np.bincount(at, minlength=size) > 0)
        values.append(np.zeros((len(vector), size)))
        values[-1][np.ix_(columns, at)] = np.linalg.solve(vectors[:, columns], combinations)
        probes.append(np.zeros(size) if own.null_probe is None else np.bincount(at, own.null_probe, size).astype(float))
    probe = probes if any(own.null_probe is not None for own in effects) else None
    return replace(basis, effects=LevelEffects(levels, is_fitted, None, values, None, probe, [], is_whole=False))


def _check_effects(place: str, saved: SavedEffects, count: int, variables: int, aliased: int) -> None:
    check_length(f"{place}.levels", len(saved.levels), variables)
    check_length(f"{place}.null_effects", 0 if saved.null_effects is None else len(saved.null_effects), aliased, "rows")
    for each in saved.levels:
        check_length(f"{place}.levels", len(each.values), count)
    for name in ("estimates", "null_effects", "null_probe"):
        if (array := getattr(saved, name)) is not None:
            check_length(f"{place}.{name}", array.shape[-1], count)


def _restore_levels(saved: SavedEffectLevels) -> Column:
    if saved.type == "text":
        codes = {label: code for code, label in enumerate(dict.fromkeys(saved.values))}
        return Factor(np.array([codes[label] for label in saved.values], np.intp), tuple(codes))
    return (
        np.array(list(map(int, saved.values)), np.int64) if saved.type == "integer" else np.array(saved.values, float)
    )
