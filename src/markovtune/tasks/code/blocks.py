"""Which of a reply's code blocks is its program."""

import ast
import re
import textwrap
import warnings

MAX_PROGRAM_CHARS = 200_000

_FENCE = re.compile(r"^[^`\n]*```[ \t]*(\w*)[^\n`]*\n(.*?)(```|\Z)", re.MULTILINE | re.DOTALL)
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)


def find_program(text: str, finished: bool) -> str | None:
    """The last block that is a program in itself, with whatever later blocks define. Usage examples are left out."""
    blocks = [
        textwrap.dedent(code).strip()
        for language, code, close in _FENCE.findall(text[-MAX_PROGRAM_CHARS:])
        if language.lower() in ("", "py", "python", "python3") and (close or finished)
    ]
    if not blocks:
        return text if finished and (tree := parse(text)) and _is_program(tree, text) else None
    program, defined = None, set[str]()
    for block in blocks:
        tree = parse(block)
        if tree is None:
            if re.search(r"^(?:def|class) ", block, re.MULTILINE):  # a broken final version is still the answer
                program, defined = block, set()
            continue
        own = {node.name for node in ast.walk(tree) if isinstance(node, ast.FunctionDef | ast.ClassDef)}
        used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
        if used & (defined - own):
            added = tree.body if _reads_input(block) else [n for n in tree.body if isinstance(n, _DEFINITIONS)]
            program = "\n".join([program or "", *(ast.get_source_segment(block, node) or "" for node in added)])
            defined |= own
        elif _is_program(tree, block):
            program, defined = block, own
    return program or blocks[-1] or None


def parse(code: str) -> ast.Module | None:
    with warnings.catch_warnings(action="ignore"):
        try:
            return ast.parse(code) if len(code) <= MAX_PROGRAM_CHARS else None
        except SyntaxError, ValueError, RecursionError, MemoryError:
            return None


def _is_program(tree: ast.Module, code: str) -> bool:
    return any(isinstance(node, ast.FunctionDef | ast.ClassDef) for node in tree.body) or _reads_input(code)


def _reads_input(code: str) -> bool:
    return re.search(r"\binput\(|\bstdin\b|\bopen\(0", code) is not None
