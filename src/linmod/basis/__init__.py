"""The working basis: the centred columns in which a fit is computed. Only this package knows how they are held."""
