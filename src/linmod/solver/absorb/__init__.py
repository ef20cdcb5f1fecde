"""Least squares on the dummies D of factors with very many levels, from sums alone.

D'WD holds each level's total weight on its diagonal, and off it the weight that each pair of levels shares. With the
sums by level D'WZ, the effects that fit the columns Z are the solution A of (D'WD) A = D'WZ. No step reads the rows.

    pair_tables   the blocks of D'WD: summing them, and multiplying by them
    links         products with the largest factor's blocks, on threads
    level_graph   what the pattern of D'D tells: connected parts, nested factors, and rows alone in a level
    system        the equations, with the largest factor eliminated
    methods       three ways to solve what is left
    leverages     the effects' part in each row's leverage
"""
