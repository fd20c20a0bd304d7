"""Evaluate the arithmetic in a LaTeX formula."""

import math
import re

_GROUP = r"\{([^{}]*)\}"
_LATEX_TO_PYTHON_RULES = [
    (rf"\^{_GROUP}", r"**(\1)"),
    (rf"\\sqrt{_GROUP}", r"sqrt(\1)"),
    (rf"\\frac{_GROUP}{_GROUP}", r"[(\1)/(\2)]"),
]


def evaluate_latex(latex):
    """Translate the numeric expression `latex` to Python and return its value."""
    text = re.sub(r"([\d.]+)\\times10\^\{(-?\d+)\}", r"\1e\2", latex)
    text = text.replace(r"\left", "").replace(r"\right", "").replace(r"\times", "*").replace(r"\infty", "inf")
    text = re.sub(r"\^(\d)", r"**\1", text)
    while "{" in text:
        previous_text = text
        for pattern, replacement in _LATEX_TO_PYTHON_RULES:
            text = re.sub(pattern, replacement, text)
        assert text != previous_text, latex
    text = re.sub(r"\\(log_2|ln) (\[[^\]]*\]|[\d.]+(?:e-?\d+)?)", r"\1(\2)", text)
    text = re.sub(r"([\d\]])(log_2|ln)", r"\1*\2", text).replace("[", "(").replace("]", ")")
    names = {"sqrt": math.sqrt, "inf": math.inf}
    names |= {"log_2": lambda x: math.log2(x) if x else -math.inf, "ln": lambda x: math.log(x) if x else -math.inf}
    return eval(text, {"__builtins__": {}}, names)
