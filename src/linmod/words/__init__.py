"""A fitted model as an equation, and in plain words."""

from linmod.words.equations import equation
from linmod.words.explanation import explain
from linmod.words.text import Block, Bullet, Bullets, Equation, Equations, Heading, Paragraph, Text

__all__ = ["Block", "Bullet", "Bullets", "Equation", "Equations", "Heading", "Paragraph", "Text", "equation", "explain"]
