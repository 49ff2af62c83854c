"""The public functions of both engines, read from the code.

`python -m tests.api` writes docs/reference.md from them.
"""

import ast
import inspect
from functools import cache
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, get_args

import polars as pl

import seqframe as sf

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"
# The topic page of each module in _polars.
TOPICS = {
    "sequences": ["building"],
    "matching": ["matching", "paths"],
    "mining": ["mining"],
    "distances": ["distance", "neighbors", "clusters"],
    "models": ["models", "scores"],
    "classification": ["kgrams"],
}
OPTION_MODULES = {
    "matching": "matching",
    "mining": "mining",
    "distances": "distance",
    "models": "models",
}
# Groups whose options share a name with another group's.
SCOPES = {
    "ClusterOptions": " of `cluster`",
    "MarkovOptions": " of a chain",
    "HMMOptions": " of an HMM",
    "OutlierOptions": " of `outliers`",
}

INTRODUCTION = """\
# Reference

<!-- Written by `python -m tests.api`. Edit the docstrings and the macros' comments instead. -->

A function has the same name, options and meaning in both engines. Options are keywords: `max_gap="1h"` in Python and
`max_gap := '1h'` in SQL. [Options](#options) says what the shared ones mean.

| Form | Python | SQL |
|---|---|---|
| Expression or aggregate | `sf.name(expr, ...)`, or `expr.seq.name(...)`. A bare string names a column | `name(column, ...)` |
| Whole table | `table.name(...)`, on an [`EventTable`](#eventtable) | `FROM name('source', key, time, event, ...)`, with the option `tiebreak` |

Types are named as in Polars. Positions count from 0 in Polars and from 1 in SQL.
"""  # noqa: E501


class Macro(NamedTuple):
    parameters: list[str]  # of all its overloads
    description: str | None


@cache
def macros(kind):
    """The public SQL macros of the kind "macro" or "table_macro"."""
    query = """
        SELECT function_name, list_filter(parameters, lambda name: name <> '_sf_unnamed'), comment
        FROM duckdb_functions()
        WHERE database_name = 'temp' AND function_type = ? AND NOT starts_with(function_name, '_')
        ORDER BY function_name, len(parameters)
    """
    rows = sf.connect().execute(query, [kind]).fetchall()
    return {name: Macro(parameters, comment) for name, parameters, comment in rows}


def functions_of(owner):
    members = inspect.getmembers(owner, inspect.isfunction)
    return {name: function for name, function in members if not name.startswith("_")}


def expressions():
    return {
        name: function
        for name, function in functions_of(sf).items()
        if function.__annotations__.get("return") in (pl.Expr, "pl.Expr")
    }


def option_group(function):
    """The TypedDict behind a function's `**options`, if it has one."""
    for parameter in inspect.signature(function).parameters.values():
        if parameter.kind is parameter.VAR_KEYWORD:
            hint = parameter.annotation
            return get_args(eval(hint, function.__globals__) if isinstance(hint, str) else hint)[0]
    return None


def arguments(function):
    parameters = inspect.signature(function).parameters.values()
    return [p.name for p in parameters if p.kind is p.POSITIONAL_OR_KEYWORD and p.name != "self"]


def options(function):
    parameters = inspect.signature(function).parameters.values()
    own = [p.name for p in parameters if p.kind is p.KEYWORD_ONLY]
    return own + list(getattr(option_group(function), "__annotations__", []))


def signature(prefix, function):
    """As it is called: with defaults, and without types."""
    whole = inspect.signature(function)
    plain = [p.replace(annotation=p.empty) for p in whole.parameters.values() if p.name != "self"]
    return f"`{prefix}{function.__name__}{inspect.Signature(plain)}`"


def prose(documented):
    """A docstring without its examples, a line for each paragraph."""
    paragraphs = (inspect.getdoc(documented) or "").partition(">>>")[0].strip().split("\n\n")
    return "\n\n".join(" ".join(paragraph.split()) for paragraph in paragraphs)


def _names(names):
    return ", ".join(f"`{name}`" for name in names)


def _form(function, prefix, start=""):
    """One form of a function: its two signatures, its options and what it gives."""
    name, python = function.__name__, signature(prefix, function)
    sql = [*([start] if start else []), *arguments(function)]
    sql += [f"{p} := ..." for p in options(function) if p in inspect.signature(function).parameters]
    sql += ["..."] * (option_group(function) is not None)
    lines = [f"- Python: {python}", f"- SQL: `{'FROM ' * bool(start)}{name}({', '.join(sql)})`"]
    if group := option_group(function):
        lines.append(f"- Options: {_names(group.__annotations__)}")
    return "\n".join([*lines, "", prose(function), ""])


def _topics():
    rows, verbs = expressions(), functions_of(sf.EventTable)
    topic_of = {module: topic for topic, modules in TOPICS.items() for module in modules}
    by_topic = {topic: [] for topic in TOPICS}
    for name, function in sorted({**verbs, **rows}.items()):
        by_topic[topic_of[function.__module__.rpartition(".")[2]]].append(name)
    yield "| Topic | Functions |\n|---|---|"
    for topic, names in by_topic.items():
        links = ", ".join(f"[`{name}`](#{name})" for name in names)
        yield f"| [{topic.capitalize()}]({topic}.md) | {links} |"
    yield ""
    for topic, names in by_topic.items():
        yield f"## {topic.capitalize()}\n"
        for name in names:
            yield f"### {name}\n"
            if name in rows:
                yield _form(rows[name], "sf.")
            if name in verbs:
                yield _form(verbs[name], "table.", "'source', key, time, event")


def _only_in_sql():
    yield "## Only in SQL\n\nIn Python these are classes, and their attributes and methods.\n"
    yield "| Call | Result |\n|---|---|"
    in_python = {"macro": expressions(), "table_macro": functions_of(sf.EventTable)}
    calls = [
        (name, kind, macro)
        for kind, known in in_python.items()
        for name, macro in macros(kind).items()
        if name not in known
    ]
    for name, kind, macro in sorted(calls):
        like_cluster = macro.parameters == macros("table_macro")["cluster"].parameters
        listed = (
            "'source', key, time, event, k, ..." if like_cluster else ", ".join(macro.parameters)
        )
        yield f"| `{'FROM ' * (kind != 'macro')}{name}({listed})` | {macro.description} |"
    yield ""


def _summary(documented):
    return prose(documented).partition("\n")[0].replace("|", "\\|")


def _only_in_python():
    yield "## Only in Python\n\n### EventTable\n"
    yield signature("sf.", sf.EventTable) + f"\n\n{prose(sf.EventTable)}\n"
    for kind in sf.HMM, sf.MarkovChain, sf.Clustering, sf.DistanceMatrix:
        members = {*getattr(kind, "__dataclass_fields__", []), *dir(kind)}
        shown = [
            name + "()" * callable(getattr(kind, name, None))
            for name in sorted(members)
            if not name.startswith("_")
        ]
        yield f"### {kind.__name__}\n"
        if kind in (sf.HMM, sf.MarkovChain):
            yield signature("sf.", kind) + "\n"
        yield f"{prose(kind)}\n\nMembers: {_names(shown)}\n"
    yield "### Other modules\n\n| Call | Result |\n|---|---|"
    for function in sf.connect, sf.register:
        yield f"| {signature('sf.', function)} | {_summary(function)} |"
    for name in "datasets", "learn", "plot":
        module = import_module(f"seqframe.{name}")
        for member in map(module.__dict__.get, module.__all__):
            yield f"| {signature(f'sf.{name}.', member)} | {_summary(member)} |"
    yield "\n[Batch and Spark](batch.md) lists the functions of `sf.spark`.\n"


def _options():
    """The docstrings under the fields of the option groups, by topic."""
    yield "## Options\n\nEach topic's page has its options in full, with their defaults.\n"
    for topic, module in OPTION_MODULES.items():
        yield f"| Option of [{topic}]({topic}.md) | Meaning |\n|---|---|"
        for group in ast.parse(
            inspect.getsource(import_module(f"seqframe._options.{module}"))
        ).body:
            for field, after in pairwise(group.body if isinstance(group, ast.ClassDef) else []):
                if isinstance(field, ast.AnnAssign) and isinstance(after, ast.Expr):
                    scope = SCOPES.get(group.name, "")
                    yield f"| `{field.target.id}`{scope} | {' '.join(after.value.value.split())} |"
        yield ""


def reference():
    parts = [INTRODUCTION, *_topics(), *_only_in_sql(), *_only_in_python(), *_options()]
    return "\n".join(parts).rstrip() + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
