"""A fitted model as an equation, and in plain words."""

from linmod.explain.document import Block, Bullet, Bullets, Equation, Equations, Heading, Paragraph, Text
from linmod.explain.equations import equation
from linmod.explain.explanation import explain

__all__ = ["Block", "Bullet", "Bullets", "Equation", "Equations", "Heading", "Paragraph", "Text", "equation", "explain"]
