"""The working basis: the columns in which a fit is computed. They span the same model as R's, but lose fewer digits.

linmod solves least squares from cross-products, which one pass over the rows can sum. Those of R's model matrix X
would be a poor start. They cancel when a predictor lies far from zero, and most of their arithmetic multiplies the
zeros of dummy columns. *Centring* cures the first fault and *cell sums* the second.

Take `y ~ year * g` on six rows, where g has the levels a and b.

>>> from linmod.basis.working_basis import Basis
>>> from linmod.data import open_data
>>> from linmod.design.specification import specify
>>> from linmod.options import Options
>>> data = {"year": [2001, 2002, 2003, 2004, 2005, 2006], "g": list("ababab"), "y": [3, 5, 4, 8, 6, 9]}
>>> specification, source = specify("y ~ year * g", open_data(data), Options())
>>> basis = Basis.learn(specification, source)
>>> basis.schema.names
('(Intercept)', 'year', 'gb', 'year:gb')

**Centring.** The numbers from which the columns are multiplied together, here y and year, are the *base columns*.
Each has a centre, which is the median of a sample of its values.

>>> basis.centres
[6.0, 2004.0]

The *working columns* Z are those of [X y], with the centres taken off before anything is multiplied:

    1,   year - 2004,   gb,   (year - 2004) gb,   y - 6

Each differs from its column of [X y] by multiples of other columns of X, so the fit is the same. The matrix
`from_model` holds the multiples, Z = [X y] @ from_model, and the solver uses it to report R's coefficients.

>>> print(basis.from_model())
[[ 1.000e+00 -2.004e+03  0.000e+00  0.000e+00 -6.000e+00]
 [ 0.000e+00  1.000e+00  0.000e+00  0.000e+00  0.000e+00]
 [ 0.000e+00  0.000e+00  1.000e+00 -2.004e+03  0.000e+00]
 [ 0.000e+00  0.000e+00  0.000e+00  1.000e+00  0.000e+00]
 [ 0.000e+00  0.000e+00  0.000e+00  0.000e+00  1.000e+00]]

In `y ~ year + year:g` the column gb is missing, so (year - 2004) gb would change the model. There, year is centred in
the first term only.

**Cell sums.** Z is never formed. A *block* of rows holds the distinct numeric parts of the working columns, called
the *dense* columns (an array row each), and the level codes of each factor.

>>> (block,) = basis.blocks(source.sample())
>>> print(block.dense)  # 1, year - 2004, y - 6
[[ 1.  1.  1.  1.  1.  1.]
 [-3. -2. -1.  0.  1.  2.]
 [-3. -1. -2.  2.  0.  3.]]

A cross-product with a dummy is a sum over the rows of one level: that of gb and y - 6 is -1 + 2 + 3. So a pass sums
the products of dense columns, in all and by level, at a cost that does not grow with the levels. Z'Z is assembled
from those sums at the end, and only then are contrasts applied.

>>> print(basis.working_gram(*block.cross_products()))
[[ 6. -3.  3.  0. -1.]
 [-3. 19.  0.  8. 19.]
 [ 3.  0.  3.  0.  4.]
 [ 0.  8.  0.  8.  8.]
 [-1. 19.  4.  8. 27.]]

A basis may end in several responses. They are its last columns, and share the rest.

The modules, in the order to read them:

    subterms          the columns, grouped by their numeric part
    centring          which base columns may be centred in each subterm, and `from_model`
    cell_sums         which sums by level are needed, and Z'Z from them
    block             some rows, and the products and sums that can be taken over them
    working_basis     `Basis`, which holds all that with the centres, and turns rows into blocks
    within            the basis of a model with absorbed effects
    recoding          one model's cross-products from another's
    value_grids       whether a variable's variation is real or only rounding
    evidence          what that implies for each working column, for the rule that decides the rank
"""
