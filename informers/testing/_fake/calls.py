"""One request to a resource, from its verb to its reply. The caller holds the storage's lock."""

from __future__ import annotations

from dataclasses import dataclass

from informers._schema.model import built_in
from informers.testing._fake.access.reviews import answered
from informers.testing._fake.bodies import parse_object
from informers.testing._fake.deletes import delete
from informers.testing._fake.errors import (
    NoSuchPage,
    bad_request,
    method_not_allowed,
    no_such_resource,
    unsupported,
)
from informers.testing._fake.evictions import evict
from informers.testing._fake.lists import page, reach, version_of
from informers.testing._fake.messages import Request, Response
from informers.testing._fake.options import DeleteOptions, ListOptions, WriteOptions
from informers.testing._fake.patching import check_patch_type, patch
from informers.testing._fake.pod_logs import pod_log
from informers.testing._fake.selection import Selection
from informers.testing._fake.served import ServedResource
from informers.testing._fake.state import State
from informers.testing._fake.subresources import bind, decoded, read_scale, subresources_of, write_scale
from informers.testing._fake.targets import Target
from informers.testing._fake.views import View, view_for
from informers.testing._fake.watches import Watches
from informers.testing._fake.writes import Writer
from informers.testing._plain import Object, value_at

_SUCCESS = {"kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Success"}


@dataclass
class Call:
    state: State
    watches: Watches
    served: ServedResource
    target: Target
    request: Request
    any_field_selector: bool
    warnings: list[str]

    def respond(self) -> Response:
        verb, _, _, namespace, name, part = self.target
        if self.served.kind.type.namespaced and not namespace and verb not in ("list", "watch"):
            raise (
                NoSuchPage if self.served.is_custom else no_such_resource() if name else method_not_allowed()
            )
        if part and part not in subresources_of(self.served.rules):
            raise self.served.subject(name).not_found() if self.served.is_custom else no_such_resource()
        if self.served.rules.is_review:
            return self._review()
        if verb == "patch":
            check_patch_type(self.served, self.request)
        match verb, bool(name), part:
            case "list", _, _:
                return Response(self._view(is_list=True).many(*self._page()))
            case "watch", _, _:
                options = ListOptions.of(self.request.query, watch=True)
                return Response(self.watches.start(self._selection(), options, self._view()))
            case "get", _, "" | "status":
                return Response(self._view().one(self.served.shown(self._stored())))
            case "get" | "update" | "patch", _, "scale":
                return Response(self._scale())
            case ("create", False, _) | ("update" | "patch", True, "" | "status") | ("update", _, "finalize"):
                view, (result, is_new) = self._view(), self._write()
                return Response(view.one(result), 201 if is_new else 200)
            case "create", _, "binding":
                return self._bind()
            case "create", _, "token":
                return self._token()
            case "get", _, "log":
                return pod_log(self.state, self._stored(), self.request.query)
            case "create", _, "eviction":
                return self._evict()
            case "delete", _, "":
                return Response(self._delete())
            case "deletecollection", _, _ if self.served.resource != "namespaces":
                return Response(self._delete_collection())
            case _, _, "" | "status" | "scale" | "binding" | "eviction" | "finalize" | "log" | "token":
                raise method_not_allowed()
        needs_a_node = part in ("attach", "exec", "portforward", "proxy")
        raise unsupported(
            f"{self.target.plural}/{part}",
            f"Use {'a cluster with real nodes' if needs_a_node else 'ControlPlane'} for this test.",
        )

    def _view(self, *, is_list: bool = False) -> View:
        return view_for(self.served, self.request, is_list=is_list)

    def _selection(self) -> Selection:
        return Selection(
            self.served, self.target.namespace, self.request.query, any_field=self.any_field_selector
        )

    def _page(self) -> tuple[Object, list[Object]]:
        selection = self._selection()
        return page(self.state.storage, selection, ListOptions.of(self.request.query, watch=False))

    def _stored(self) -> Object:
        if self.target.verb == "get":
            reach(self.state.storage, version_of(self.request.query.get("resourceVersion", "")))
        if stored := self.state.storage.get(self.served.resource, self.target.namespace, self.target.name):
            return stored
        raise self.served.subject(self.target.name).not_found()

    def _writer(self) -> Writer:
        options = WriteOptions.of(self.request, self.target.verb, self.warnings)
        return Writer(self.state, self.served, self.target.namespace, options, self.target.part)

    def _write(self) -> tuple[Object, bool]:
        writer = self._writer()
        if self.target.verb == "patch":
            return patch(writer, self.target.name, self.request)
        body = parse_object(self.request, self.served.schema)
        return writer.replace(self.target.name, body) if self.target.name else (writer.create(body), True)

    def _scale(self) -> Object:
        scaling = self.served.rules.scaling
        assert scaling is not None
        if self.target.verb == "get":
            return read_scale(self.served.shown(self._stored()), scaling)
        return write_scale(self._writer(), self.target.name, self.request, scaling)

    def _bind(self) -> Response:
        node = value_at(self._admitted("core.v1.Binding", "v1"), "target.name")
        bind(self.state.storage, self._stored(), node, dry_run=self._writer().options.dry_run)
        return Response(_SUCCESS | {"code": 201}, 201)

    def _evict(self) -> Response:
        eviction = self._admitted("policy.v1.Eviction", "policy/v1")
        if eviction["metadata"].get("name") != self.target.name:
            raise bad_request("name in URL does not match name in Eviction object")
        asked = {"dryRun": ["All"] * self._writer().options.dry_run} | eviction.get("deleteOptions", {})
        evict(self.state, self._stored(), DeleteOptions.of({}, asked, self.warnings))
        return Response(_SUCCESS | {"code": 201}, 201)

    def _admitted(self, type_name: str, api_version: str) -> Object:
        """The body of a request to a subresource that has a type of its own."""
        schema = built_in(type_name)
        body = decoded(parse_object(self.request, schema), schema)
        body |= {"apiVersion": api_version, "kind": type_name.rpartition(".")[2]}
        body["metadata"]["namespace"] = self.target.namespace
        self.state.admit(self.served, self._writer().options, body, None, self.target.part)
        return body

    def _review(self) -> Response:
        if self.target.verb != "create" or self.target.name:
            raise no_such_resource() if self.target.name else method_not_allowed()
        writer = self._writer()
        review = writer.read(parse_object(self.request, self.served.schema))
        writer.note_owner(None, review)
        return Response(answered(self.state.storage, self.state.tokens, self.request.user, review), 201)

    def _token(self) -> Response:
        asked = self._admitted("authentication.v1.TokenRequest", "authentication.k8s.io/v1")
        return Response(self.state.tokens.issue(self._stored(), asked), 201)

    def _delete_options(self) -> DeleteOptions:
        schema = built_in("meta.v1.DeleteOptions")
        body = decoded(parse_object(self.request, schema), schema) if self.request.body else None
        if body is not None:
            hidden = self.request.query.keys() & schema.properties.keys() - body.keys()
            self.warnings.extend(
                f"{name} in the query is ignored, as the request has a body" for name in sorted(hidden)
            )
        return DeleteOptions.of(self.request.query, body, self.warnings)

    def _delete(self) -> Object:
        view, options = self._view(), self._delete_options()
        shown = self.served.shown(stored := self._stored())  # what cannot be converted is not deleted
        self.state.admit(self.served, options, None, shown)
        last, is_gone = delete(self.state.storage, self.served, stored, options)
        if is_gone and not self.served.rules.delete_returns_object:
            return _SUCCESS | {
                "details": self.served.subject(self.target.name).details | {"uid": last["metadata"]["uid"]}
            }
        return view.one(self.served.shown(last))

    def _delete_collection(self) -> Object:
        view, options, storage = self._view(is_list=True), self._delete_options(), self.state.storage
        metadata, items = self._page()
        for item in items:
            if stored := storage.get(self.served.resource, self.target.namespace, item["metadata"]["name"]):
                self.state.admit(self.served, options, None, item)
                delete(storage, self.served, stored, options)
        return view.many(metadata, items)
