"""An experiment or a comparison measures every session, however many there are. All traffic is generated."""

import numpy as np

from tests.support.scripted import Script
from toolpin_analysis.comparison.observed import observe, unsampled
from toolpin_analysis.model.policy import Policy
from toolpin_collector.records import Pass


def test_no_session_is_left_out_where_a_request_takes_several_passes():
    script, policy = Script({"tool": 900}, pins=[]), Policy(min_sessions=2)
    passes = [Pass(uncached=1000, output=50), Pass(uncached=2000, output=50)]
    for _ in range(60):
        script.open_session()
        script.request(finds=["tool"], server_side=True, calls=["tool"], passes=passes, uncached=3000, output=100)
    evidence = script.evidence()
    costs = observe(evidence, policy, unsampled(evidence, policy), []).quantities["cost_usd"].values
    assert np.count_nonzero(costs > 0) == 60
