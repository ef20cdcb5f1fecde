"""The covariance of the estimates, under each kind of standard error."""
