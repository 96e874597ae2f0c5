"""A setup that pins by task gives each session the pins of its `task` label."""

from tests.support.assignments import announcing, experiment

BY_TASK = {"strategy": "search", "pins": ["a"], "task_pins": {"refund": ["b"], "browse": []}}


def test_assignment_and_apply_pick_by_task(project, collector):
    collector.assignments = announcing(experiment() | {"treatment": BY_TASK})
    code = """
    const tools = [..."abc"].map((name) => ({ name, input_schema: {} }));
    const loaded = (sent) => sent.filter((tool) => tool.input_schema && !tool.defer_loading).map((tool) => tool.name);
    const found = [];
    for (const task of ["refund", "browse", "constructor", undefined]) {
      const naming = { session: String(task), labels: { task } };
      const assigned = await toolpin.context(naming, () => toolpin.assignment({ waitMs: 60_000 }));
      const inContext = toolpin.context(naming, () => toolpin.apply(tools, input));
      const ways = [assigned.apply(tools), inContext, toolpin.apply(tools, input, { task })].map(loaded);
      found.push([...ways, [..."abc"].filter((name) => !assigned.defers(name))]);
    }
    print(found);"""
    found, _ = project.run(code, BY_TASK, TOOLPIN_URL=collector.url)
    assert found == [[pins] * 4 for pins in (["b"], [], ["a"], ["a"])]
