"""Models with some of a fit's terms, solved from its cross-products."""
