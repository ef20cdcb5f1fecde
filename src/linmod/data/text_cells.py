"""Moved."""

from linmod.data.cell_rules import AMOUNT as AMOUNT
from linmod.data.cell_rules import GROUPING as GROUPING
from linmod.data.cell_rules import MISSING as MISSING
from linmod.data.cell_rules import NUMBERS as NUMBERS
from linmod.data.cell_rules import Cell as Cell
from linmod.data.cell_rules import is_missing as is_missing
from linmod.data.cell_rules import is_number as is_number
from linmod.data.cell_rules import level_of as level_of
from linmod.data.cell_rules import likeness as likeness
from linmod.data.cell_rules import or_as_factor as or_as_factor
from linmod.data.cell_rules import quoted as quoted
from linmod.data.cell_rules import stray_cell as stray_cell
