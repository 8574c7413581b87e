"""Medians as Markdown tables and as a chart. They are keyed by server, measure, contender and figure."""

from html import escape

OURS, OFFICIAL, LEAN = "informers", "kubernetes.informer", "lean pipeline"
GO_JSON, GO_PROTOBUF = "client-go, JSON", "client-go, protobuf"


def _number(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _time(seconds):
    unit, size = next((pair for pair in (("s", 1), ("ms", 1e-3)) if seconds >= pair[1] / 4), ("µs", 1e-6))
    return f"{_number(seconds / size)} {unit}"


def _megabytes(value):
    return f"{_number(value)} MB"


def _table(heads, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in (heads, ["---"] * len(heads), *rows))


def _contenders(medians, server, measure):
    return list(dict.fromkeys(key[2] for key in medians if key[:2] == (server, measure)))


def _by_contender(medians, title, server, measure, **columns):
    def cell(name, figure):
        value = medians.get((server, measure, name, figure))
        return "" if value is None else _megabytes(value) if figure.startswith("memory") else _time(value)

    rows = [
        [name, *(cell(name, figure) for figure in columns)] for name in _contenders(medians, server, measure)
    ]
    return _table([title, *columns.values()], rows)


def headlines(medians):
    comparisons = [
        ("CPU for a lone update, real server", ("real", "lone", "update"), (GO_PROTOBUF, LEAN)),
        ("CPU for the first sync, real server", ("real", "sync", "cpu"), (GO_PROTOBUF, LEAN)),
        ("Memory after the first sync", ("real", "sync", "memory"), (GO_PROTOBUF,)),
        ("CPU for a sync, replay", ("replay", "updates", "cpu"), (OFFICIAL,)),
        ("CPU for an update in a burst, replay", ("replay", "updates", "update"), (OFFICIAL,)),
    ]
    rows = [
        [work, other, f"{medians[server, measure, OURS, figure] / theirs:.2g}"]
        for work, (server, measure, figure), others in comparisons
        for other in others
        if (theirs := medians.get((server, measure, other, figure)))
    ]
    return _table(["Work", "Other", "Ratio, informers ÷ other"], rows)


def _others(medians, larger_by):
    def ours(figure, measure="updates", server="replay"):
        return medians[server, measure, OURS, figure]

    def larger(figure, per=1):
        return f"{ours(figure, 'lookups', 'large') / per / ours(figure):.2f}"

    wait, bare = (ours(figure, "wake_up", "real") for figure in ("wait", "bare"))
    relist = {
        figure: ours(figure, "relist") for figure in ("peak", "steady", "reused", "stall", "usual_stall")
    }
    every_field = [medians["replay", "every_field", name, "every_field"] for name in (OURS, OFFICIAL)]
    scanned = [medians["replay", "scans", name, "memory_scanned"] for name in (OURS, OFFICIAL)]
    get, field = (ours(figure) / ours("locked") for figure in ("get", "field"))
    awaited = ours("update", "awaited") / ours("update")
    return [
        ["Lone updates a second", _number(ours("rate", "lone", "real"))],
        ["Peak memory in a relist", f"{_megabytes(relist['peak'])}, from {_megabytes(relist['steady'])}"],
        ["Objects reused by a relist, with a tenth changed", f"{relist['reused']:.0%}"],
        ["CPU for an update that compares the old and new containers", _time(ours("update", "comparing"))],
        ["`get`, and reading a field again", f"{get:.1f} and {field:.1f} of a locked dict lookup"],
        ["Write to wake-up, real server", f"{_time(wait)}, against {_time(bare)} for a bare watch"],
        [
            "1,000 pending waits",
            f"{awaited - 1:+.0%} for an update, and {ours('threads', 'awaited'):.0f} threads",
        ],
        [
            f"{larger_by} times the pods: CPU and memory for each",
            f"{larger('cpu', larger_by)} and {larger('memory', larger_by)} times",
        ],
        [f"{larger_by} times the pods: `get` and select", f"{larger('get')} and {larger('select')} times"],
        ["Memory after two scans", " against ".join(map(_megabytes, scanned))],
        [f"The same with {larger_by} times the pods", _megabytes(ours("memory_scanned", "scans", "large"))],
        [
            "A field selector that an index answers",
            f"{_time(ours('selector', 'by_field'))}, against {_time(ours('index', 'by_field'))} by index",
        ],
        ["Reading every field of a pod", f"{_time(every_field[0])} against {_time(every_field[1])}"],
        ["The same from `to_dict()`", _time(ours("as_dicts", "every_field"))],
        ["First read of one field", _time(ours("one_field"))],
        [
            "A reader's stall in a relist",
            f"{_time(relist['stall'])} at most, {_time(relist['usual_stall'])} at the median",
        ],
    ]


def scans(medians, larger_by):
    def row(title, server, measure, *figures):
        """The official models' time for a pod is that of their later passes in the smaller cache."""
        theirs = medians["replay", measure, OFFICIAL, figures[-1]]
        ours = [medians[server, measure, OURS, figure] for figure in figures]
        cells = [f"{_time(each)}, {each / theirs:.2g} times" for each in ours]
        return [title, *[""] * (3 - len(cells)), *cells, _time(theirs)]

    def passes(server, measure, ending=""):
        figures = [key[3] for key in medians if key[:3] == (server, measure, OURS)]
        names = [figure.removesuffix(" 1") for figure in figures if figure.endswith(" 1")]
        rows = [row(name + ending, server, measure, *(f"{name} {n}" for n in "123")) for name in names]
        if "changing" in figures:
            rows.append(row(f"requests, 1% changing{ending}", server, measure, "changing"))
        return rows

    larger = passes("large", "scans", f", {larger_by} times the pods")
    rows = [each for measure in ("scans", "other_scans", "scan_by_key") for each in passes("replay", measure)]
    return _table(["Scan, for each pod", "First pass", "Second", "Later", OFFICIAL], rows + larger)


def tables(medians, larger_by):
    in_use = {"memory_used": "Memory after use", "update": "CPU for an update", "select": "Select 20"}
    return "\n\n".join(
        [
            _by_contender(medians, "First sync", "real", "sync", cpu="CPU", wall="Wall", memory="Memory"),
            _by_contender(medians, "Lone update", "real", "lone", update="CPU"),
            _by_contender(medians, "Replay", "replay", "updates", **in_use),
            _by_contender(
                medians, "Mixed pods", "mixed", "updates", cpu="Sync CPU", memory="Memory", **in_use
            ),
            scans(medians, larger_by),
            _table(["Work", f"informers, beside {OFFICIAL}"], _others(medians, larger_by)),
        ]
    )


def chart(medians, count):
    names = [name for name in _contenders(medians, "real", "sync") if name != LEAN]
    names.sort(key=lambda name: medians["real", "sync", name, "memory"])
    parts = [f'<text x="10" y="22" font-weight="bold">Syncing {count:,} pods from a real server</text>']
    parts += [
        f'<text x="160" y="{76 + 26 * row}" text-anchor="end">{escape(name)}</text>'
        for row, name in enumerate(names)
    ]
    for left, title, figure, spell in ((170, "CPU", "cpu", _time), (480, "Memory", "memory", _megabytes)):
        values = [medians["real", "sync", name, figure] for name in names]
        parts.append(f'<text x="{left}" y="50" fill="#57606a">{title}</text>')
        for row, (name, value) in enumerate(zip(names, values, strict=True)):
            width, top = 220 * value / max(values), 62 + 26 * row
            colour = "#0969da" if name == OURS else "#8c959f"
            parts.append(f'<rect x="{left}" y="{top}" width="{width:.1f}" height="18" fill="{colour}"/>')
            parts.append(f'<text x="{left + width + 6:.1f}" y="{top + 14}">{spell(value)}</text>')
    size = f'width="790" height="{70 + 26 * len(names)}"'
    font = 'font-family="sans-serif" font-size="14" fill="#1f2328"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>'
    return "\n".join([opening, f'<rect {size} fill="#fff"/>', *parts, "</svg>", ""])
