"""What is public, found by looking at the package. `python -m tools.public_api` rewrites docs/api.md."""

import ast
import collections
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
# A parameter that has the same type in this many signatures gets that type once, in a table.
_COMMON_FROM = 3
_OPENING = """# API reference

Everything here is public and stays; the rest is private. Times are seconds or `timedelta`, and `timeout=None`
has no limit. A class that is shown without arguments is handed out by the library. A function that is shown
without a result returns `None`. `R` is the informer's [type](types.md), and `Resource` if it has none. This
page is made from the source by `python -m tools.public_api`.

A parameter that is shown without a type has the one in this table, or else that of its default. One
whose default is `None` also takes `None`. [Aliases](#informersaliases) explains the names.

| Type | Parameters |
|---|---|"""
_TWINS = """### Async classes

The `.aio` of an object has async versions of its methods, with the same arguments and results.
[asyncio](asyncio.md) says what runs where.

| Class | Methods |
|---|---|"""
_ERRORS = "All derive from `InformerError`, and have their keyword arguments as attributes.\n"


class Entry(NamedTuple):
    name: str
    shape: str
    doc: str
    members: tuple = ()
    bases: tuple = ()
    protocols: tuple = ()
    prefix: str = ""
    parameters: tuple = ()
    """The name and the annotation of each parameter in `shape`."""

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
    found = {module: list(entries(module)) for module in MODULES}
    common = _common_parameters(itertools.chain(*found.values()))
    parts = [_OPENING + _table_of(common)]
    for module, its_entries in found.items():
        parts.append(f"## {module}\n\n{_lines(inspect.getdoc(importlib.import_module(module)))}\n")
        parts += _sections(module, [_shortened(entry, common) for entry in its_entries])
    return "\n".join(parts)


def _sections(module, found):
    errors = [entry for entry in found if entry.name.endswith("Error")]
    twins = [entry for entry in found if entry.name.startswith("Async")]
    others = [entry for entry in found if entry not in errors + twins]
    if simple := [entry for entry in others if not entry.members]:
        yield "".join(map(_item, simple))
    described = {}
    for entry in sorted((entry for entry in others if entry.members), key=_rank):
        yield from _class_section(entry, described)
    if twins:
        rows = (f"\n| `{each.name}` | {_names(member.name for member in each.members)} |" for each in twins)
        yield _TWINS + "".join(rows) + "\n"
    if errors:
        yield from (f"### Errors of {module}\n", _ERRORS, "".join(map(_error_item, errors)))


def _class_section(entry, described):
    """A member is only named if it needs no explanation, or `described` has a class that gave it."""
    bare = [each for each in entry.members if not each.doc and not each.shape.startswith("(")]
    rest, repeated = [], collections.defaultdict(list)
    for member in (each for each in entry.members if each not in bare):
        first = described.setdefault(member, entry.name)
        (rest if first == entry.name else repeated[first]).append(member)
    sentences = [_about(entry), *[f"Has {_names(bare)}."] * bool(bare)]
    sentences += (f"Has {_names(each.name for each in same)} like `{cls}`." for cls, same in repeated.items())
    call = f"`{entry}`\n\n" if entry.shape else ""
    yield f"### {entry.name}\n\n{call}{_lines(' '.join(sentences))}\n"
    if rest:
        yield "".join(map(_item, rest))


def _common_parameters(found):
    """For each name of a parameter, the type that it has most often."""
    uses = collections.Counter(
        parameter
        for entry in found
        if not entry.name.startswith("Async")
        for each in (entry, *entry.members)
        for parameter in each.parameters
    )
    return dict(parameter for parameter, count in reversed(uses.most_common()) if count >= _COMMON_FROM)


def _table_of(common):
    names = collections.defaultdict(list)
    for name, annotation in sorted(common.items()):
        names[annotation.replace("|", "\\|")].append(name)
    return "".join(f"\n| `{annotation}` | {_names(each)} |" for annotation, each in names.items()) + "\n"


def _shortened(entry, common):
    """Without the types that the opening explains, or that an attribute has from the constructor."""
    shape = entry.shape.removesuffix(" -> None").replace("timeout: SyncTimeout = ", "timeout=")
    for name, annotation in entry.parameters:
        typed = rf"\b{name}: {re.escape(annotation)}"
        if common.get(name) == annotation:
            shape = re.sub(rf"{typed}(?=[,)])", name, re.sub(f"{typed} = ", f"{name}=", shape))
        elif name not in common and annotation in ("bool", "int", "str"):
            shape = re.sub(f"{typed} = ", f"{name}=", shape)
    given = {f"{name}: {annotation}" for name, annotation in entry.parameters}
    members = (
        each._replace(shape="") if str(each) in given else _shortened(each, common) for each in entry.members
    )
    return entry._replace(shape=shape.replace(" | None = None", " = None"), members=tuple(members))


def _rank(entry):
    return [*_FIRST, entry.name].index(entry.name)


def _about(entry):
    bases = " and ".join(f"`{base}`" for base in entry.bases)
    uses = ", ".join(PROTOCOLS[name] for name in entry.protocols)
    return " ".join(
        filter(None, [entry.doc, bases and f"Derives from {bases}.", uses and f"Supports {uses}."])
    )


def _names(names):
    return ", ".join(f"`{name}`" for name in names)


def _error_item(entry):
    documented = [*dict(entry.parameters[1:]), *re.findall(r"`(\w+)`", entry.doc)]
    others = _names(member.name for member in entry.members if member.name not in documented)
    bases = tuple(base for base in entry.bases if base != "InformerError")
    return _item(entry._replace(doc=entry.doc + f" Has {others}." * bool(others), bases=bases))


def _item(entry):
    about = _about(entry)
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
        parameters=_parameters(cls) if is_made else (),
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
    doc = inspect.getdoc(function) or ""
    return Entry(name, _signature(function), doc, prefix=prefix, parameters=_parameters(function))


def _parameters(function):
    parameters = inspect.signature(function).parameters.values()
    return tuple(
        (each.name, _annotation(each.annotation)) for each in parameters if each.annotation is not each.empty
    )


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
