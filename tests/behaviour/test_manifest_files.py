"""Manifests are read as kubectl reads them, and a file past a limit is refused quickly."""

import json
import subprocess
import sys
from textwrap import indent

import pytest

from informers import ConfigError
from informers._manifests import yaml_limits
from informers._manifests.references import contents, references

HEAD = "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: a}\n"
JSON = '{"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "b"}, "spec": %s}'
ONE = JSON % 1

VALUES = {
    "anchors defined twice": "[&reads [get], *reads, &reads [list], *reads, &a [&a 1, *a], *a]",
    "an alias as a key": "[&a 1, {*a : b}, *a]",
    "merges": "[{a: 1, <<: {a: 2}}, {<<: {a: 2}, a: 1}, {<<: [{a: 1}, {a: 2, b: 2}]}, {!!merge <<: {a: 1}}]",
    "not merges": '[<<, =, {"<<": {a: 1}}]',
    "unknown tags": "[!Ref a, !Ref 12, !Ref [a], !Ref {!Ref a: b}, ! 12, !!python/name:os.getpid '']",
    "tags on collections": "[!!set {a, b}, !!omap [a: 1], !!pairs [a: 1], !!map [a], !!str [a], !!seq a]",
    "tags on scalars": "[!!str 1, !!int '1', !!float 1, !!bool 'yes', !!null '', !!timestamp 2026-01-05]",
    "binary": "[!!binary aGk=, !!binary /w==]",
    "whole numbers": "[0, 0_, 1_000, 017, 08, 0o17, 0O17, 0X1F, +0x1f, 0B11, -0b11, 100000000000000000000]",
    "fractions": "[1., 1_0.5, 1._5, .5_0, -.5, +.5e3, 1e3, 1E+3, 089.5]",
    "not numbers": f"[0x_, 0b_, _1, ._5, 1e999, 0x{'f' * 18}, 1:30, 2026-13-45, 1.2.3, 1e, {'1' * 5000}]",
    "words": "[y, N, yes, yEs, On, OFF, ~, Null, nULL, inf, nan]",
    "keys": "{1: a, 1.5: b, yes: c, 1e3: d, 0x10: e, 2.0: f, 1e10: g, 2026-01-05: h, a: 1, a: 2}",
    "colons in brackets": """[c:, a:b, {a:}, {a:b}, {"a":[1]}, 'a:,', "[::]", b:]""",
    "an escaped apostrophe": r"""["it\'s", "a\\'b", 'a\', a\'b]""",
}
FILES = {name: f"{HEAD}spec: {value}\n".encode() for name, value in VALUES.items()} | {
    "a stream of JSON": f"{ONE}{ONE}\n{ONE} null".encode(),
    "a stream of JSON in UTF-16": f"{ONE}{ONE}".encode("utf-16"),
    "JSON and then YAML": f"{ONE}\n{HEAD}---\n{ONE}".encode(),
    "nearly JSON": (JSON % "[NaN, 1,],").encode(),
    "surrogates in JSON": (JSON % r'["\ud83d", "\ud83d\ude00", "\\ud83d"]').encode(),
    "comments on separators": f"---\n{HEAD}--- # a\n{HEAD}---# b\n{HEAD}---\n~\n---".encode(),
    "files with BOMs joined": f"\ufeff{HEAD}---\n\ufeff{HEAD}".replace("\n", "\r\n").encode(),
    "a comment after a document's end": f"{HEAD}...\n# rest\n---\n{ONE}".encode(),
    "no last line break": f"{HEAD}spec: |\n  a".encode(),
    "UTF-16 with the high byte first": f"\ufeff{HEAD}spec: café\n".encode("utf-16-be"),
    "JSON with a BOM": f"\ufeff{ONE}{ONE}".encode(),
    "control characters in JSON": (JSON % '"\x7f\x80"').encode(),
    "a repeated inner key in JSON": (JSON % '{"a": 1, "a": 2}' * 2).encode(),
    "a line that is there twice": f"kind: Widget\n{HEAD}".encode(),
    "a merge at the top": f"<<: {{kind: Gadget}}\n{HEAD}".encode(),
    "Markdown in a value": f"{HEAD}spec: |\n  ```\n  \xa0a\n  ```\n".encode(),
    "no-break spaces in values": f"{HEAD}spec:\n  a: Note:\xa0b\n  b: \xa0c\n  '\xa0c': d\n".encode(),
    "a list of another kind": f"apiVersion: v1\nkind: Bundle\nitems: [{ONE}, {ONE}]".encode(),
}


@pytest.mark.parametrize("form", FILES)
def test_what_kubectl_takes_is_read_as_kubectl_reads_it(kubectl_program, form):
    command = [kubectl_program, "patch", "--local", "--type=merge", "-p={}", "-f-", '-o=jsonpath={@}{"\\n"}']
    printed = subprocess.run(command, input=FILES[form], capture_output=True, check=True).stdout
    assert [found.content for found in contents(FILES[form])] == list(map(json.loads, printed.splitlines()))


@pytest.mark.parametrize(
    "text", [f"# a\n%YAML 1.1\n---\n{HEAD}--- {ONE}", f"{HEAD}...\n%YAML 1.1\n---\n{ONE}"]
)
def test_yaml_that_kubectl_cannot_split_is_taken_too(text):
    assert [found.name for found in references(text)] == ["a", "b"]


OTHER = HEAD.replace("name: a", "name: b")
BLOCK = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: a\nstringData:\n  s3cr3t: b\n"
MISREAD = {
    "joined": (HEAD + OTHER, "line 6: .*repeats.*--- missing"),
    "joined, of one name": (HEAD + HEAD.replace("Widget", "Gadget"), "line 5: .*repeats"),
    "joined, with BOMs": (f"\ufeff{HEAD}\ufeff{OTHER}", "line 4: .*--- missing"),
    "joined, with the separator in a comment": (f"{HEAD}# end---\n{OTHER}", "repeats"),
    "joined lists": (f"kind: List\nitems: [{ONE}]\nkind: List\nitems: []\n", "line 4: .*repeats"),
    "joined items": ("kind: List\nitems:\n- " + indent(HEAD + OTHER, "  ")[2:], "line 8: .*repeats"),
    "joined in JSON": (JSON % '1, "metadata": {"name": "a"}', "line 1: .*repeats"),
    "indented, and then not": (indent(HEAD, "  ") + OTHER, "line 4: .*--- were missing"),
    "after a document's end": (f"{HEAD}---\n{HEAD}...\n{OTHER}", "line 9: .*--- were missing"),
    "JSON after a comment": (f"# a\n{ONE}\n{ONE}\n", "line 3: .*--- were missing"),
    "JSON after a separator": (f"{HEAD}---\n{ONE}\n{ONE}\n", "line 6: .*--- were missing"),
    "fenced": (f"```yaml\n{HEAD}```\n", "Line 1 .*Markdown fence"),
    "fenced and indented": (indent(f"```yaml\n{HEAD}```\n", "  "), "Line 1 .*Markdown fence"),
    "fenced with tildes": (f"~~~yaml\n---\n{HEAD}~~~\n", "Markdown fence"),
    "fenced JSON": (f"```json\n{ONE}\n```\n", "Line 1 .*Markdown fence"),
    "fenced after prose": (f"Apply this:\n\n```\n{HEAD}```\n", "Line 3 .*Markdown fence"),
    "the last fence alone": (f"{HEAD}---\n{HEAD}```\n", "Line 8 .*Markdown fence"),
    "no-break indents": (BLOCK.replace("  ", "\xa0\xa0"), "Line 4 .*no-break space"),
    "mixed indents": (BLOCK.replace("  ", " \xa0"), "Line 4 .*no-break space"),
    "one no-break indent": (BLOCK.replace("  s", "\u202f\u202fs"), "Line 6 .*no-break space"),
    "only no-break spaces": (BLOCK.replace(" ", "\xa0"), "Line 1 .*no-break space"),
    "a no-break space after a key": (BLOCK.replace("name: ", "name:\xa0"), "Line 4 .*no-break space"),
    "no-break indents in JSON": (ONE.replace(', "kind', ',\n\xa0"kind'), "Line 2 .*no-break space"),
    "Latin-1": (f"{HEAD}spec: café\n".encode("latin-1"), "line 4 is not UTF-8"),
    "Latin-1 in JSON": ((JSON % '"café"').encode("latin-1"), "line 1 is not UTF-8"),
    "UTF-16 without a BOM": (HEAD.encode("utf-16-le"), "byte order mark"),
}


@pytest.mark.parametrize("form", MISREAD)
def test_what_would_lose_or_garble_an_object_is_refused_with_its_cause(form):
    text, cause = MISREAD[form]
    with pytest.raises(ConfigError, match=cause) as caught:
        references(text)
    assert "s3cr3t" not in str(caught.value)


def test_markdown_in_a_value_is_not_blamed_for_another_mistake():
    with pytest.raises(ConfigError, match="line 7") as caught:
        references(f"{HEAD}spec: |\n  ```\n  ```\nstatus: a: b\n")
    assert "Markdown" not in str(caught.value)


def test_a_folder_named_like_a_manifest_is_skipped(tmp_path):
    (tmp_path / "old.yaml").mkdir()
    (tmp_path / "new.yaml").write_text(HEAD)
    assert [found.name for found in references(tmp_path)] == ["a"]


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("!!bool s3cr3t", "does not fit its tag"),
        ("!!int ''", "does not fit its tag"),
        ("!!binary s3cr3t*", "not base64"),
        ("&a [*a]", "inside its own anchor"),
        ("*s3cr3t", "undefined alias"),
        ("{[s3cr3t]: b}", "a key is a list or a mapping"),
        ("{<<: s3cr3t}", "<< takes a mapping"),
        ("{<<: [s3cr3t]}", "<< takes a mapping"),
        (r'"\ud83d"', "escape"),
        ("{{ s3cr3t }}", "a template"),
        ("@s3cr3t", "not tabs, and quote a value"),
        ("s3cr3t: b", "not allowed"),
    ],
)
def test_bad_yaml_is_refused_with_its_line(value, cause):
    with pytest.raises(ConfigError, match=f"line 6: .*{cause}") as caught:
        references(f"{ONE}\n---\n{HEAD}spec: {value}\n")
    assert "s3cr3t" not in str(caught.value)


def test_a_large_install_manifest_with_aliases_is_within_the_limits():
    rules = "".join(f"- {{name: rule-{n}, verbs: *reads, note: {'x' * 600}}}\n" for n in range(1000))
    text = f"---\n{HEAD}reads: &reads [get, list, watch]\nrules:\n{rules}" * 12
    assert (len(text) > 7_000_000, len(references(text))) == (True, 12)


@pytest.mark.parametrize("form", [HEAD + "spec: %s", JSON])
def test_the_nesting_limit_is_exact(form):
    inner = yaml_limits.MAX_DEPTH - 1
    assert references(form % ("[" * inner + "]" * inner))
    with pytest.raises(ConfigError, match="more than 512 levels"):
        references(form % ("[" * (inner + 1) + "]" * (inner + 1)))


def aliases(first, form, levels=10, width=9):
    lines = (f"a{n + 1}: &a{n + 1} {form % ', '.join([f'*a{n}'] * width)}\n" for n in range(levels))
    return f"a0: &a0 {first}\n" + "".join(lines)


PAST_A_LIMIT = {
    "aliases": (aliases("[a]", "[%s]"), "1,000,000 values"),
    "merges": (aliases("{a: b}", "{<<: [%s]}"), "1,000,000 values"),
    "aliases in many documents": ((HEAD + aliases("[a]", "[%s]", 5) + "---\n") * 1000, "1,000,000 values"),
    "aliases of long text": (aliases("x" * 100_000, "[%s]", 4), "64 MiB"),
    "nesting through aliases": (aliases("[a]", "[" * 100 + "%s" + "]" * 100, 50, 1), "512 levels"),
    "brackets": ("[" * 50_000, "512 levels"),
    "closed brackets": ("a: " + "[" * 50_000 + "]" * 50_000, "512 levels"),
    "JSON": ('{"a":' * 200_000, "512 levels"),
    "dashes": ("- " * 50_000, "512 levels"),
}
UNDER_CAPS = """
import pathlib, resource, sys
import informers
from informers._manifests.references import references
from informers._cli.main import main

resource.setrlimit(resource.RLIMIT_DATA, (500 << 20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (20,) * 2)
for path in map(pathlib.Path, sys.argv[1:]):
    for read in (references, lambda path: informers.InformerFactory(kubeconfig=path)):
        try:
            read(path)
        except informers.ConfigError as error:
            print(error)
sys.exit(main(["wait", "-f", "-", "--kubeconfig", "kubeconfig"]))
"""


def test_files_past_a_limit_are_refused_under_caps_on_memory_and_time(tmp_path):
    for name, (text, _) in PAST_A_LIMIT.items():
        (tmp_path / name).write_text(text)
    with (tmp_path / "huge").open("wb") as huge:
        huge.truncate(2 << 30)
    (tmp_path / "kubeconfig").write_text(
        "{current-context: a, contexts: [{name: a, context: {cluster: a}}],"
        " clusters: [{name: a, cluster: {server: 'http://127.0.0.1:1'}}]}"
    )
    limits = {name: limit for name, (_, limit) in PAST_A_LIMIT.items()} | {"huge": "64 MiB"}
    with (tmp_path / "huge").open("rb") as huge:
        command = [sys.executable, "-c", UNDER_CAPS, *limits]
        done = subprocess.run(command, cwd=tmp_path, stdin=huge, capture_output=True, text=True)
    assert (done.returncode, "64 MiB" in done.stderr) == (2, True), done.stderr
    expected = [pair for pair in limits.items() for _ in ("manifest", "kubeconfig")]
    for error, (name, limit) in zip(done.stdout.splitlines(), expected, strict=True):
        assert f"{name}: " in error
        assert limit in error
