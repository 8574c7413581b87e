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


def spec_of(gadget):
    """During a server-side apply any field may be missing or null, even a required one."""
    return gadget.get("spec") or {}


def v2_from_hub(gadget):
    spec = spec_of(gadget)
    if "address" in spec:
        spec |= split(spec.pop("address"))
    return gadget


def v2_to_hub(gadget):
    spec = spec_of(gadget)
    if "host" in spec or "port" in spec:
        spec["address"] = f"{spec.pop('host', '')}:{spec.pop('port', 0)}"
    return gadget


def v3_from_hub(gadget):
    spec, more = spec_of(gadget), (gadget["metadata"].get("annotations") or {}).pop(MORE_ENDPOINTS, "[]")
    if "address" in spec:
        spec["endpoints"] = [split(spec.pop("address")), *json.loads(more)]
    return gadget


def v3_to_hub(gadget):
    spec, metadata = spec_of(gadget), gadget["metadata"]
    if endpoints := spec.pop("endpoints", None):
        first, *more = endpoints
        spec["address"] = f"{first['host']}:{first['port']}"
        if more:
            metadata["annotations"] = (metadata.get("annotations") or {}) | {MORE_ENDPOINTS: json.dumps(more)}
    return gadget


converter = Converter(group="example.com", kind="Gadget", hub="v1")
converter.spoke("v2", to_hub=v2_to_hub, from_hub=v2_from_hub)
converter.spoke("v3", to_hub=v3_to_hub, from_hub=v3_from_hub)
application = converter.wsgi
