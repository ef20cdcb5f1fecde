"""OLD: use `linmod.fit.OncePerFit`."""

from linmod.fit import OncePerFit as once_per_fit

__all__ = ["once_per_fit"]
