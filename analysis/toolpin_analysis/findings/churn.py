"""A tool list that is hardly ever the same twice."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from toolpin_analysis import display
from toolpin_analysis.findings.view import AgentView
from toolpin_analysis.model.findings import Finding

CODES = ("tools_keep_changing",)
MIN_LISTS, NOTABLE_SHARE = 20, 0.75
_COMPARED = 200  # of the latest lists; more would only take longer
_CAUSE_AND_CURE = {
    "edited": ("The text of {} keeps changing.", "Move dates, ids and user data from definitions to the messages."),
    "added": ("Tools come and go, such as {}.", "Send one fixed list, and defer the tools that are seldom needed."),
    "reordered": ("The same tools come in a new order.", "Sort the tools by name before each request."),
}


def find(agent: AgentView) -> Iterator[Finding]:
    requests, setups = agent.evidence.requests, agent.evidence.setups
    sent = requests.setup[np.argsort(requests.time, kind="stable")]
    sent = sent[sent >= 0]
    if len(setups) < max(MIN_LISTS, NOTABLE_SHARE * len(sent)):
        return
    lists = (dict(zip(setups[i].tools.tolist(), setups[i].definitions, strict=True)) for i in sent[-_COMPARED:])
    causes, tools = Counter[str](), {cause: Counter[int]() for cause in _CAUSE_AND_CURE}
    for old, new in pairwise(lists):
        edited = [tool for tool in new if tool in old and old[tool] != new[tool]]
        added = sorted(old.keys() ^ new.keys())
        if edited or list(old) != list(new):
            cause = "edited" if edited else "added" if added else "reordered"
            causes[cause] += 1
            tools[cause].update(edited or added)
    if not causes:
        return
    ((cause, _),) = causes.most_common(1)
    changing = [tool for tool, _ in tools[cause].most_common()]
    what, cure = _CAUSE_AND_CURE[cause]
    yield Finding(
        "tools_keep_changing",
        f"{display.plural(len(sent), 'request')} sent {len(setups):,} different tool lists. "
        f"{what.format(agent.few(changing))} A change to a loaded tool loses the prompt cache.",
        agent.listed(changing),
        cure,
        {"cause": cause, "lists": len(setups), "requests": len(sent)},
    )
