"""A collection too large to create in a test, served by the proxy with no server behind it."""

import json

from tests.support.proxy import status_body

_ITEM = (
    '{"metadata":{"name":"m%05d","namespace":"big","uid":"u%d","resourceVersion":"%d","labels":{"n":"%d"}}}'
)


class Synthetic:
    """ConfigMaps m00000, m00001... in the namespace big, each with a label n of its own."""

    def __init__(self, proxy, count):
        self.count, self.version, self.proxy = count, 1, proxy
        self._listed_version, self._changed = 1, {}
        proxy.default = self.answer

    def change_all(self):
        """Every object changes, and the watch is told that its resourceVersion has expired."""
        watch = self._watch()
        self.version += 1
        self._listed_version, self._changed = self.version, {}
        watch.muted = True
        watch.send({"type": "ERROR", "object": status_body(410, "Expired")})

    def change(self, number):
        self.version += 1
        self._changed[number] = self.version
        self._watch().send(f'{{"type":"MODIFIED","object":{self._item(number)}}}\n'.encode())

    def delete_all(self):
        watch, events = self._watch(), []
        for number in range(self.count):
            self.version = self._changed[number] = self.version + 1
            events.append(f'{{"type":"DELETED","object":{self._item(number)}}}\n')
        self.count = 0
        watch.send("".join(events).encode())

    def answer(self, exchange):
        query = exchange.query
        if "watch" in query:
            exchange.start()
            exchange.hang()
        numbers, metadata = range(self.count), {"resourceVersion": str(self.version)}
        if selector := query.get("fieldSelector") or query.get("labelSelector"):
            digits = selector.rpartition("=")[2].lstrip("m")
            numbers = [int(digits)] if digits.isdecimal() and int(digits) < self.count else []
        start = int(query.get("continue", 0))
        end = start + int(query.get("limit", self.count))
        metadata |= {"continue": str(end)} if end < len(numbers) else {}
        items = ",".join(map(self._item, numbers[start:end]))
        exchange.respond(200, f'{{"metadata":{json.dumps(metadata)},"items":[{items}]}}'.encode())

    def _watch(self):
        def find():
            watches = (each for each in self.proxy.seen("watch") if "/configmaps" in each.target)
            return [each for each in watches if each.started and not (each.done or each.muted)]

        return self.proxy.wait(find)[-1]

    def _item(self, number):
        return _ITEM % (number, number, self._changed.get(number, self._listed_version), number)
