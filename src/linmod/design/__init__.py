"""From a formula and rows to the model's columns: variables, levels, contrasts and the working basis."""
