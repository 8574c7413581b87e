"""Converts a Gadget between its three versions.

v1 has spec.address as "host:port". v2 splits it. v3 has a list of endpoints, which is more than v1 can say.

uvicorn webhook:converter.asgi --host 0.0.0.0 --port 8443 --ssl-certfile tls.crt --ssl-keyfile tls.key
gunicorn webhook:application --bind :8443 --certfile tls.crt --keyfile tls.key
"""

import json

from informers.conversion import Converter

MORE_ENDPOINTS = "example.com/more-endpoints"


def split(address):
    host, _, port = address.rpartition(":")
    return {"host": host, "port": int(port)}


def v2_from_hub(gadget):
    gadget["spec"] |= split(gadget["spec"].pop("address"))
    return gadget


def v2_to_hub(gadget):
    spec = gadget["spec"]
    spec["address"] = f"{spec.pop('host')}:{spec.pop('port')}"
    return gadget


def v3_from_hub(gadget):
    more = json.loads(gadget["metadata"].get("annotations", {}).pop(MORE_ENDPOINTS, "[]"))
    gadget["spec"]["endpoints"] = [split(gadget["spec"].pop("address")), *more]
    return gadget


def v3_to_hub(gadget):
    first, *more = gadget["spec"].pop("endpoints")
    gadget["spec"]["address"] = f"{first['host']}:{first['port']}"
    if more:
        gadget["metadata"].setdefault("annotations", {})[MORE_ENDPOINTS] = json.dumps(more)
    return gadget


converter = Converter(group="example.com", kind="Gadget", hub="v1")
converter.spoke("v2", to_hub=v2_to_hub, from_hub=v2_from_hub)
converter.spoke("v3", to_hub=v3_to_hub, from_hub=v3_from_hub)
application = converter.wsgi
