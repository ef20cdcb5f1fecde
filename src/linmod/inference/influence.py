"""How much each row pulls on the fit."""
