"""The steps of admission, in the real server's order."""

from __future__ import annotations

from informers.testing._fake.admission.limit_ranges import add_default_resources, check_limits
from informers.testing._fake.admission.pod_security import check_pod_security
from informers.testing._fake.admission.policies import check_policies
from informers.testing._fake.admission.quotas import check_quotas
from informers.testing._fake.admission.service_accounts import attach_account
from informers.testing._fake.admission.webhooks import refuse_for_mutators, refuse_for_validators
from informers.testing._fake.state import State


def add_admission(state: State, *, skip_cel_rules: bool, skip_webhooks: bool) -> None:
    state.mutating += [add_default_resources, attach_account, *[refuse_for_mutators] * (not skip_webhooks)]
    state.validating += [
        check_limits,
        check_pod_security,
        *[check_policies] * (not skip_cel_rules),
        *[refuse_for_validators] * (not skip_webhooks),
        check_quotas,
    ]
