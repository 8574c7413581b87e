"""What is public, found by looking at the package. `python -m tools.public_api` rewrites docs/api.md."""

import ast
import enum
import importlib
import inspect
import itertools
import re
import textwrap
from pathlib import Path
from typing import NamedTuple

from informers._base.closing import Closing
from informers._objects.mapping_methods import ReadOnlyMapping
from informers._objects.resource import _Part

REFERENCE = Path(__file__).parents[1] / "docs/api.md"
MODULES = [
    "informers",
    *(
        f"informers.{name}"
        for name in (
            "conditions",
            "kinds",
            "indexes",
            "metrics",
            "conversion",
            "testing",
            "aliases",
            "pickles",
        )
    ),
]
# Their constructors are not public.
HANDED_OUT = {
    *("Informer", "Registration", "EventStream", "ConditionFuture", "Resource", "ResourceList"),
    *("InformerStatus", "Progress", "TypedRecord", "TypedResource", "AsgiApplication", "WsgiApplication"),
    *("Cluster", "Fault", "Faults", "Kubelet", "LoggedRequest", "RequestLog", "LeaderElection"),
}
PROTOCOLS = {
    "__enter__": "`with`",
    "__aenter__": "`async with`",
    "__iter__": "`for`",
    "__aiter__": "`async for`",
    "__await__": "`await`",
    "__call__": "being called",
    "__getitem__": "`[]`",
    "__contains__": "`in`",
    "__len__": "`len`",
    "__and__": "`&`",
    "__or__": "`|`",
    "__invert__": "`~`",
}
_PLAIN_BASES = ("object", "Generic", "Struct", "ReadOnlyMapping", "DeclaredResource")
_FIRST = ["InformerFactory", "Informer", "Resource"]
_OPENING = """# API reference

Everything here is public and stays; the rest is private. Times are seconds or `timedelta`, and `timeout=None`
has no limit. A class that is shown without arguments is handed out by the library. `R` is the informer's
[type](types.md), and `Resource` if it has none. This page is made from the source by
`python -m tools.public_api`.
"""


class Entry(NamedTuple):
    name: str
    shape: str
    doc: str
    members: tuple = ()
    bases: tuple = ()
    protocols: tuple = ()
    prefix: str = ""

    def __str__(self):
        return _plain_type_variables(f"{self.prefix}{self.name}{self.shape}")


class _Text(str):
    __repr__ = str.__str__


def entries(module_name):
    module = importlib.import_module(module_name)
    values = _assignments(ast.parse(inspect.getsource(module)))
    for name in _written_by_hand(module):
        value = getattr(module, name)
        if name in values:
            yield values[name]
        elif inspect.isclass(value) and value.__module__.startswith("informers"):
            yield _class(name, value)
        elif inspect.isfunction(value):
            yield _function(name, value)
        elif not inspect.ismodule(value) and name != "__version__":
            yield _assignments(ast.parse(inspect.getsource(_home_of(name, module))))[name]


def _written_by_hand(module):
    return [name for name in module.__all__ if not getattr(getattr(module, name), "_table_name", "")]


def signatures():
    kinds = importlib.import_module("informers.kinds")
    yield from (f"informers.kinds.{name}" for name in sorted({*kinds.__all__} - {*_written_by_hand(kinds)}))
    for module in MODULES:
        for entry in entries(module):
            yield f"{module}.{entry}" + "".join(f" is {base}" for base in entry.bases)
            yield from (f"    {member}" for member in (*entry.members, *entry.protocols))


def reference():
    parts = [_OPENING]
    for module in MODULES:
        parts.append(f"## {module}\n\n{_lines(inspect.getdoc(importlib.import_module(module)))}\n")
        found = list(entries(module))
        errors = [entry for entry in found if entry.name.endswith("Error")]
        if simple := [entry for entry in found if not entry.members and entry not in errors]:
            parts.append("".join(map(_item, simple)))
        for entry in sorted((entry for entry in found if entry.members and entry not in errors), key=_rank):
            call = f"`{entry}`\n\n" if entry.shape else ""
            parts.append(f"### {entry.name}\n\n{call}{_lines(_about(entry))}\n")
            is_twin = entry.name.startswith("Async")
            names = ", ".join(f"`{member.name}`" for member in entry.members)
            parts.append(f"{_lines(names)}\n" if is_twin else "".join(map(_item, entry.members)))
        if errors:
            parts += [f"### Errors of {module}\n", "".join(map(_item, errors))]
    return "\n".join(parts)


def _rank(entry):
    return [*_FIRST, entry.name].index(entry.name), entry.name.startswith("Async")


def _about(entry):
    bases = " and ".join(f"`{base}`" for base in entry.bases)
    uses = ", ".join(PROTOCOLS[name] for name in entry.protocols)
    return " ".join(
        filter(None, [entry.doc, bases and f"Derives from {bases}.", uses and f"Supports {uses}."])
    )


def _item(entry):
    attributes = ", ".join(f"`{member.name}`" for member in entry.members)
    about = _about(entry) + (f" Has {attributes}." if attributes else "")
    return f"- `{entry}`" + (f"\\\n{textwrap.indent(_lines(about), '  ')}" if about else "") + "\n"


def _lines(text):
    return textwrap.fill(" ".join(text.split()), 125, break_on_hyphens=False, break_long_words=False)


def _home_of(name, module):
    imports = (node for node in ast.parse(inspect.getsource(module)).body if isinstance(node, ast.ImportFrom))
    return importlib.import_module(
        next(node.module for node in imports if name in [a.name for a in node.names])
    )


def _is_private(cls):
    modules = map(importlib.import_module, MODULES)
    return not any(cls.__name__ in each.__all__ and getattr(each, cls.__name__) is cls for each in modules)


def _class(name, cls):
    ours = [each for each in cls.__mro__ if each.__module__.startswith("informers")]
    ours = [each for each in ours if each is not ReadOnlyMapping]
    # What a public base has is listed there.
    own = [cls, *itertools.takewhile(_is_private, ours[1:])]
    members = {}
    for each in reversed(own):
        members |= _members(each)
    has_constructor = any("__init__" in vars(each) for each in own) or hasattr(cls, "__struct_fields__")
    is_made = has_constructor and not (
        name in HANDED_OUT or name.startswith("Async") or issubclass(cls, enum.Enum)
    )
    closing = [Closing] * (Closing in own)
    bases = [base for each in own for base in each.__bases__ if base not in own]
    return Entry(
        name,
        _signature(cls).removesuffix(" -> None") if is_made else "",
        inspect.cleandoc(vars(cls).get("__doc__") or ""),
        tuple(member for key, member in members.items() if not key.startswith("_")),
        tuple(base.__name__ for base in bases if base.__name__ not in _PLAIN_BASES),
        tuple(protocol for protocol in PROTOCOLS if any(protocol in vars(each) for each in [cls, *closing])),
    )


def _members(cls):
    # Errors and values name another module than the one that they are written in.
    sources = (
        path.read_text()
        for path in Path(inspect.getfile(importlib.import_module("informers"))).parent.rglob("*.py")
        if path.name != "kinds.py"  # which has another Event
    )
    texts = [inspect.getsource(inspect.getmodule(cls))]
    node = next(
        node
        for text in itertools.chain(texts, sources)
        if f"class {cls.__name__}" in text
        for node in ast.parse(text).body
        if isinstance(node, ast.ClassDef) and node.name == cls.__name__
    )
    members = _assignments(node)
    if not issubclass(cls, enum.Enum):
        members = {
            name: entry._replace(shape=entry.shape.partition(" = ")[0]) for name, entry in members.items()
        }
    for inner in ast.walk(node):
        if (
            isinstance(inner, ast.Attribute)
            and isinstance(inner.ctx, ast.Store)
            and ast.unparse(inner.value) == "self"
        ):
            assert inner.attr.startswith("_") or any(
                inner.attr in inspect.get_annotations(each) for each in cls.__mro__
            ), f"Declare {cls.__name__}.{inner.attr} in its class, or make it private."
    for name, value in vars(cls).items():
        if isinstance(value, property):
            members[name] = Entry(name, f": {value.fget.__annotations__['return']}", value.__doc__ or "")
        elif isinstance(value, _Part):
            members[name] = Entry(name, ": Any", "")
        elif isinstance(value, classmethod) and not name.startswith("_"):
            members[name] = _function(name, value.__func__)._replace(prefix=f"{cls.__name__}.")
        elif inspect.isfunction(value) and not name.startswith("_"):
            members[name] = _function(name, value)
    return members


def _function(name, function):
    prefix = "async " * inspect.iscoroutinefunction(function)
    return Entry(name, _signature(function), inspect.getdoc(function) or "", prefix=prefix)


def _signature(function):
    signature = inspect.signature(function)
    parameters = [
        each.replace(annotation=_annotation(each.annotation), default=_default(each.default))
        for number, each in enumerate(signature.parameters.values())
        if number or each.name not in ("self", "cls")
    ]
    return str(
        signature.replace(parameters=parameters, return_annotation=_annotation(signature.return_annotation))
    )


def _annotation(annotation):
    if annotation is inspect.Parameter.empty:
        return annotation
    text = annotation if isinstance(annotation, str) else inspect.formatannotation(annotation)
    return _Text(re.sub(r"builtins\.|informers(\.\w+)*\.", "", _plain_type_variables(text)))


def _plain_type_variables(text):
    text = text.replace("typing.Any", "Any")
    return re.sub(r"(?:typing\.)?Optional\[(\w+)]", r"\1 | None", re.sub(r"\+?\bR_co(?:ntra)?\b", "R", text))


def _default(value):
    if isinstance(value, enum.Enum) and not type(value).__name__.startswith("_"):
        return _Text(f"{type(value).__name__}.{value.name}")
    if inspect.isclass(value) and value is not inspect.Parameter.empty:
        return _Text(value.__name__)
    return _Text("InformerConfig()") if type(value).__name__ == "InformerConfig" else value


def _assignments(node):
    found = {}
    for statement, following in itertools.pairwise([*node.body, None]):
        doc = getattr(following.value, "value", "") if isinstance(following, ast.Expr) else ""
        match statement:
            case ast.AnnAssign(target=ast.Name(name), annotation=annotation, value=value):
                kind = ast.unparse(annotation)
                shape = "" if kind in ("Final", "TypeAlias") else f": {kind}"
                is_shown = isinstance(value, ast.Constant) or kind == "TypeAlias"
                found[name] = Entry(name, shape + (f" = {ast.unparse(value)}" if is_shown else ""), doc)
            case ast.Assign(targets=[ast.Name(name)], value=ast.Constant(value)):
                found[name] = Entry(name, f" = {value!r}", doc)
    return found


if __name__ == "__main__":
    REFERENCE.write_text(reference())
