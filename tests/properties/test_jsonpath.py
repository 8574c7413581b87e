"""Generated paths give the values that kubectl gives, wherever it gives no error."""

import json
import random
import subprocess

from informers import ConfigError
from informers._objects.jsonpath import compile_path

ITEMS = [
    {"type": "Ready", "n": 1, "x": 0.5, "on": True, "tags": ["a", "b)"], "in": {"type": "deep", "n": 7}},
    {"type": "é\t'\"", "n": -20, "x": 2.25, "on": False, "tags": ["c", "=d", "e]"]},
    {"type": "a<b", "n": 300, "x": -1.5, "tags": ["f"], "in": {"n": 8}},
]
KEYS = ["a.io/b-c", "0", "é", "a=b", "f(x)", "<!>", "*x", "a b", "a,b", "$ref", "me@x", "it's", "a:b", "_"]
SPEC = {"items": ITEMS, "grid": [[1, 2], [3, 4]], "keys": {key: {"n": n} for n, key in enumerate(KEYS)}}
DOCUMENT = {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "a"}, "spec": SPEC}


def literal(pick, value):
    if isinstance(value, str):
        single = value.replace("'", "\\'").replace("\t", "\\x09")
        return pick([json.dumps(value), json.dumps(value, ensure_ascii=False), f"'{single}'"])
    return json.dumps(value) if isinstance(value, bool) else pick([f"{value}", f"{value:+}", f"{value:06}"])


def a_filter(pick, item):
    field = pick([key for key in item if key not in ("tags", "in")]) if isinstance(item, dict) else None
    left = pick([f"@.{field}", f"@['{field}']", f".{field}", f"$.{field}"]) if field else "@"
    value, gap = item[field] if field else item, pick(["", "", " "])
    comparison = pick(["==", "!="] + ["<", "<=", ">", ">="] * (not isinstance(value, bool)))
    right = literal(pick, value)
    forms = [f"{left}{gap}{comparison}{gap}{right}"] * 4 + [left, f"{left}{comparison}{left}", ""]
    forms += [f"{right}{comparison}{left}"] * (not any(sign in right for sign in "<="))
    return f"[?({gap}{pick(forms)}{gap})]"


def step(pick, value):
    """A step that suits the value, and one of the values that it leads to."""
    if isinstance(value, list):
        last = len(value) - 1
        if not isinstance(value[0], list) and pick([True, False]):
            return a_filter(pick, item := pick(value)), item
        single = [
            "",
            "0",
            "-1",
            "-0",
            "00",
            f"{last}",
            "*",
            ":",
            "::",
            "0:",
            ":1",
            "-1:",
            "::2",
            ":1:",
            "0:1:5",
        ]
        return f"[{pick([',', ', ']).join(pick(single) for _ in range(pick([1, 1, 2])))}]", value[0]
    key = pick(list(value))
    name = "".join("\\" * (letter in ". ,$@") + letter for letter in key)
    forms = [f".{name}"] * 4 + [f" .{name}", f"@.{name}", f"$.{name}", f".{name}$", ".absent"]
    forms += [f"..{name}"] * key[0].isalnum() + [f"...{name}"]
    if not any(sign in key for sign in ",'"):
        forms += [f"['{name}']", f"['{name}', 'absent']", f"..['{name}']", f"['.{name}']" * key[0].isalnum()]
    if not any(isinstance(each, str) for each in value.values()):
        forms += [".*", "['*']"]
    return pick([form for form in forms if form]), value[key]


def generate(seed, count):
    pick, paths = random.Random(seed).choice, set()
    while len(paths) < count:
        path, value = pick([".spec", "$.spec", "['spec']"]), SPEC
        while isinstance(value, dict | list) and pick([True] * 7 + [False]):
            text, value = step(pick, value)
            path += text
            if text.startswith(("..", "['.", ".*", "['*")) and not text.endswith(("n", "n']")):
                break  # the values differ in type, so a further step would mostly be an error to kubectl
        paths.add(path)
    return sorted(paths)


def kubectls(program, paths):
    """What it prints for each path that it takes. One error spoils a whole run, so those are halved."""
    template = "".join(f'{{range {path}}}{{@}}{{"\\r"}}{{end}}{{"\\n"}}' for path in paths)
    command = [program, "patch", "--local", "--type=merge", "-p={}", "-f-", f"-o=jsonpath={template}"]
    done = subprocess.run(command, input=json.dumps(DOCUMENT).encode(), capture_output=True)
    if done.returncode == 0:
        lines = done.stdout.decode().split("\n")[:-1]
        return {path: sorted(line.split("\r")[:-1]) for path, line in zip(paths, lines, strict=True)}
    half = len(paths) // 2
    return kubectls(program, paths[:half]) | kubectls(program, paths[half:]) if half else {}


def ours(path):
    """Sorted, as Go walks a map in any order."""
    try:
        values = compile_path(path)(DOCUMENT)
    except ConfigError as error:
        return str(error)

    def printed(value):
        text = json.dumps(value, separators=(",", ":"), sort_keys=True, ensure_ascii=False)
        return value if isinstance(value, str) else text.replace("<", "\\u003c").replace(">", "\\u003e")

    return sorted(map(printed, values))


def test_generated_paths_give_the_values_that_kubectl_gives(kubectl_program):
    theirs = kubectls(kubectl_program, generate(seed=1, count=500))
    assert {path: ours(path) for path in theirs} == theirs
    assert sum(map(bool, theirs.values())) > 350
