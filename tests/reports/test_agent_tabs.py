from tests.reports.made_up import agent
from toolpin.views.pages.agent_tabs import TABS
from toolpin.views.subjects import Subject
from toolpin_analysis.model.comparison import Arm, Experiment


def test_the_experiments_tab_shows_ten_and_says_where_the_rest_are():
    arm = Arm(sessions=9, outcomes=0, successes=0)
    tried = [Experiment(name=f"try-{n}", status="measuring", summary="", control=arm, treatment=arm) for n in range(12)]
    busy = agent("front desk", experiments=tried)
    *shown, rest = filter(None, TABS["experiments"].sections(Subject(busy, busy.lead)))
    assert [each.given for each in shown] == [each.name for each in tried[:10]]
    (words,) = rest.blocks[0].spans
    assert "10 of 12" in words and "--agent 'front desk'" in words
