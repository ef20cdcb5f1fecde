"""What R would build from a formula and some rows. Nothing here knows how a fit is computed.

There are three stages, each of which knows more of the data than the last.

1. A `Specification` knows the names of the columns. It is the formula and the options, matched to those names.
2. A `FrameBuilder` knows their types, and what functions such as `poly` have learned. It evaluates the variables on
   any batch of rows and marks those that can be used, which is R's `model.frame`.
3. A `Schema` also knows each factor's levels and contrasts, and so the columns of R's `model.matrix` and their names.

The modules, in the order to read them:

    specification     stage 1
    variables         whether each variable is numeric or categorical, and what it is computed from
    model_frame       stage 2
    contrasts         a factor's `Coding`, and the matrices of R's four schemes
    factor_coding     the choice of each coding, from the rows and the options
    schema            stage 3
    predictor_values  chosen values of the variables, without any data
    labelled_columns  columns with value labels whose codes are used as numbers
    no_rows           the error that says why no rows are left to fit
"""
