"""The conversion example's kind."""

import base64
import runpy
from pathlib import Path

import trustme
import yaml

EXAMPLE = Path(__file__).parents[2] / "examples/conversion"
ENDPOINTS = [{"host": "a", "port": 1}, {"host": "b", "port": 2}]


def example_converter():
    return runpy.run_path(str(EXAMPLE / "webhook.py"))["converter"]


def gadget(version="v1", name="a", metadata=None, **spec):
    return {
        "apiVersion": f"example.com/{version}",
        "kind": "Gadget",
        "metadata": {"name": name} | (metadata or {}),
        "spec": spec,
    }


def definition(client_config=None):
    document = yaml.safe_load((EXAMPLE / "definition.yaml").read_text())
    if client_config:
        document["spec"]["conversion"]["webhook"]["clientConfig"] = client_config
    return document


class Certificate:
    """For 127.0.0.1."""

    def __init__(self, folder):
        self._authority, self.file = trustme.CA(), folder / "tls.pem"
        self._authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(self.file)

    def client_config(self, port):
        bundle = base64.b64encode(self._authority.cert_pem.bytes()).decode()
        return {"url": f"https://127.0.0.1:{port}/convert", "caBundle": bundle}
