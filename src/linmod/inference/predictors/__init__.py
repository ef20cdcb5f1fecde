"""What the data's columns behind the predictors were like in the fitted rows."""
