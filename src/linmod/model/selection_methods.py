"""`Model`'s methods for testing terms, and for changing and choosing them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal, Self, TypeAlias, Unpack

from linmod.data import open_data
from linmod.data.row_labels import check_row_labels
from linmod.fit import fit_model
from linmod.formula import update
from linmod.model.base import ModelBase
from linmod.options import FitOptions, spells_out_options
from linmod.printing import Table

CriterionName: TypeAlias = Literal["AIC", "BIC"]


class SelectionMethods(ModelBase):
    """Testing terms, and changing and choosing them."""

    __slots__ = ()

    @spells_out_options
    def update(self, formula: str | None = None, *, data: Any = None, **options: Unpack[FitOptions]) -> Self:
        """Fit again, with another formula, other data or other options.

        Args:
            formula: The new formula, in which `.` stands for the old side.
            data: Other data, of any kind that `lm` takes.
            **options: Those of `lm`. One that is left out stays as it was, and None restores its default.

        Returns:
            The new model. This one is unchanged.

        Examples:
            >>> model.update(". ~ . - Topo").formula
            'abundance ~ WatrCont'
            >>> model.update(subset="SubsDens > 30").nobs
            52
        """
        dataset = self._fit.data("update()")[0] if data is None else open_data(data)
        text = self.formula if formula is None else update(self._fit.terms, formula)
        changed = self._fit.options.with_changes(options)
        check_row_labels(dataset.row_labels(), changed.arrays)
        if self._fit.dataset is None:
            from linmod.saving import refuse_lost_arrays

            refuse_lost_arrays(changed)
        return type(self)(fit_model(text, dataset, changed))

    def anova(self, type: Literal[1, 2, 3] = 1, effect_size: bool = False) -> Table:
        """Test each term, by an F test.

        Args:
            type: 1 adds the terms in order. 2 tests each after all that do not contain it. 3 tests each after all the
                others, under sum-to-zero coding whatever the model's contrasts.
            effect_size: Whether to add `partial_eta_squared`: a term's sum of squares, over that plus the residuals'.

        Returns:
            A row per term, and one for the residuals: `term df sumsq meansq statistic p_value`.

        Examples:
            >>> model.anova()["sumsq"].round(1)
            array([ 795.6, 2077.7, 8185.8])
            >>> model.anova(type=2)["sumsq"].round(1)
            array([  41.1, 2077.7, 8185.8])
        """
        from linmod.inference.anova import anova_table

        return anova_table(self._fit, type, effect_size)

    def drop1(self, scope: str | None = None, criterion: CriterionName = "AIC") -> Table:
        """Fit the model without each term in turn.

        Args:
            scope: The terms to try, such as `"~ Topo"`. By default, all that no other term contains.
            criterion: `"AIC"` or `"BIC"`.

        Returns:
            A row for the model as it is, then one per term: `term df sumsq rss aic statistic p_value`.

        Examples:
            >>> model.drop1()["aic"].round(2)
            array([339.32, 337.67, 353.15])
        """
        from linmod.inference.selection.single_terms import drop1

        return drop1(self._fit, scope, criterion)

    def add1(self, scope: str, criterion: CriterionName = "AIC") -> Table:
        """Fit the model with each further term in turn, on the same rows.

        Args:
            scope: The largest model, such as `"~ . + Topo + Shrub"`.
            criterion: `"AIC"` or `"BIC"`.

        Returns:
            A row for the model as it is, then one per term: `term df sumsq rss aic statistic p_value`.

        Examples:
            >>> model.add1("~ . + Shrub")["aic"].round(2)
            array([339.32, 336.73])
        """
        from linmod.inference.selection.single_terms import add1

        return add1(self._fit, scope, criterion)

    def step(
        self,
        direction: Literal["both", "backward", "forward"] | None = None,
        scope: str | Mapping[str, str] | None = None,
        criterion: CriterionName = "AIC",
        trace: bool = False,
    ) -> Self:
        """Add or drop one term at a time for as long as the criterion falls.

        Args:
            direction: As in R, both ways if there is a `scope`, and otherwise backward.
            scope: The largest model, such as `"~ .^2"`, or a dict with the formulas `lower` and `upper`.
            criterion: `"AIC"` or `"BIC"`.
            trace: Whether to print the candidates at each step.

        Returns:
            The model at which the search stopped. Its `step_path` shows the way there.

        Examples:
            >>> lm("abundance ~ WatrCont + Topo + SubsDens + Shrub", "mites.csv").step().formula
            'abundance ~ Topo + SubsDens + Shrub'
        """
        from linmod.inference.selection.stepwise import step

        return type(self)(step(self._fit, direction, scope, criterion, trace))

    def step_path(self) -> Table:
        """Show the moves by which `step` reached this model.

        Returns:
            A row for the start, then one per move: `step df sumsq df_residual rss aic`.

        Examples:
            >>> lm("abundance ~ WatrCont + Topo + SubsDens + Shrub", "mites.csv").step().step_path()["step"].tolist()
            ['<start>', '- WatrCont']
        """
        from linmod.inference.selection.stepwise import step_path

        return step_path(self._fit)
