"""Which sessions take part in an experiment, and what a Node process knows when it has just begun."""

from tests.integration.node.conftest import pointed_at
from tests.support import mixed_agent
from tests.support.assignments import (
    AFTER_SENDING,
    ALONE,
    HAIKU,
    MEMBERSHIP,
    ONE_OF_MANY,
    SONNET,
    announcing,
    experiment,
)
from tests.support.server import Server
from tests.support.stub_collector import StubCollector, http_answer

# A busy machine must not decide a test, so the limit on each blocking wait is noted and then lifted.
PATIENT = """
const [waits, wait] = [[], Atomics.wait];
Atomics.wait = (cell, index, value, ms) => (waits.push(ms), wait(cell, index, value, input?.waitMs ?? 60_000));
"""


def test_only_a_session_that_is_shown_to_be_in_the_cohort_takes_part(project, collector):
    collector.assignments = lambda path: announcing(experiment(MEMBERSHIP[int(path.rpartition("=")[2])][0]))
    code = """
    const arms = [];
    for (const [agent, [, model, environment]] of input.entries()) {
      const naming = { agent: String(agent), session: "s", labels: { environment } };
      arms.push((await toolpin.context(naming, () => toolpin.assignment({ model, waitMs: 60_000 }))).arm);
    }
    print(arms);"""
    arms, _ = project.run(code, MEMBERSHIP, TOOLPIN_URL=collector.url)
    assert arms == ["treatment" if takes_part else None for *_, takes_part in MEMBERSHIP]


def test_a_session_that_names_no_cohort_is_held_to_what_its_process_has_sent(project, collector):
    collector.assignments = announcing(experiment(ALONE, "promoted"))
    code = """
    const defers = [];
    for (const [place, [requests]] of input.entries()) {
      const agent = String(place);
      for (const [model, answeredBy, environment] of requests) {
        const request = { model, messages: [], tools: [{ name: "b" }] };
        toolpin.record(request, { model: answeredBy, content: [] }, { agent, labels: { environment } });
      }
      await toolpin.flush();
      defers.push((await toolpin.assignment({ agent, session: "next", waitMs: 60_000 })).defers("b"));
    }
    print(defers);"""
    defers, _ = project.run(code, AFTER_SENDING, TOOLPIN_URL=collector.url)
    assert defers == [takes_part for _, takes_part in AFTER_SENDING]


def test_the_first_call_waits_and_the_cohort_is_never_guessed(project, collector):
    collector.assignments = announcing(experiment(ONE_OF_MANY))
    code = """
    const ask = (session, model) => toolpin.assignment({ session, model }).arm;
    toolpin.instrument(fetch, { agent: "support", labels: { environment: "prod" } });
    const arms = [ask("resumed", input.sonnet), ask("resumed", input.haiku), ask("resumed"), ask("unsaid")];
    arms.push(ask("routed", input.haiku), ask("routed", input.sonnet));
    toolpin.instrument(fetch, { agent: "support", labels: { environment: "staging" } });
    print([[...arms, ask("either", input.sonnet)], waits.length]);"""
    found, warnings = project.run(PATIENT + code, {"sonnet": SONNET, "haiku": HAIKU}, TOOLPIN_URL=collector.url)
    assert found == [["treatment", None, "treatment", None, None, "treatment", None], 1]
    assert "several models" in warnings[0] and "differ in environment" in warnings[1]


def test_a_silent_collector_is_waited_for_once(project):
    code = """
    for (const agent of "ab")
      for (const session of "xyz") assert.equal(toolpin.assignment({ agent, session }).arm, null);
    print(waits);"""
    with StubCollector(listening=False) as silent:
        silent._server.server_activate()  # connections are queued and never read
        (limit,), _ = project.run(PATIENT + code, {"waitMs": 100}, TOOLPIN_URL=silent.url)
    assert limit < 1000


def test_a_promoted_setup_outlasts_the_collector_and_the_process_until_it_is_stopped(project, collector, tmp_path):
    answers = [announcing(experiment(state="promoted"))]
    collector.assignments = lambda path: answers.pop() if answers else http_answer(503)
    code = """
    const first = toolpin.assignment({ session: "first" }).defers("b");
    const now = Date.now;
    Date.now = () => now() + 30 * 86_400_000;
    print([first, toolpin.assignment({ session: "a month later" }).defers("b")]);"""

    def new_process():
        return project.run(PATIENT + code, TOOLPIN_URL=collector.url, XDG_CACHE_HOME=tmp_path)[0]

    assert new_process() == new_process() == [True, True]
    answers.append(announcing())
    assert new_process() == new_process() == [False, False]


def test_no_token_goes_through_a_proxy(project, collector):
    """The application has made a proxy Node's global agent, as libraries that obey HTTP_PROXY do."""
    collector.assignments = announcing(experiment())
    code = """
    import http from "node:http";
    import net from "node:net";
    class Proxying extends http.Agent {
      createConnection = () => net.connect(new URL(process.env.HTTP_PROXY).port, "127.0.0.1");
    }
    http.globalAgent = new Proxying();
    const arms = [toolpin.assignment({ session: "s" })];
    arms.push(await toolpin.assignment({ agent: "b", session: "s", waitMs: 60_000 }));
    toolpin.outcome(true, { session: "s" });
    await toolpin.flush({ timeoutMs: 60_000 });
    print(arms.map((each) => each.arm));"""
    with StubCollector() as proxy:
        variables = {"HTTP_PROXY": proxy.url, "NODE_USE_ENV_PROXY": 1, "TOOLPIN_INGEST_TOKEN": "secret"}
        arms, _ = project.run(PATIENT + code, TOOLPIN_URL=collector.url, **variables)
    assert (arms, proxy.gets, proxy.posts, len(collector.lines)) == (["treatment"] * 2, [], [], 1)


def test_only_the_chosen_cohort_gets_the_treatment_and_decides(project, provider, tmp_path):
    code = """
    import Anthropic from "@anthropic-ai/sdk";
    const client = toolpin.instrument(new Anthropic(), { agent: "help" });
    for (const [session, model, environment] of input.sessions) {
      await toolpin.context({ session, labels: { environment } }, async () => {
        const request = { model, max_tokens: 99, tools: toolpin.assignment({ model }).apply(input.tools) };
        const messages = [{ role: "user", content: environment }];
        const { content } = await client.messages.create({ ...request, messages });
        const result = { type: "tool_result", tool_use_id: content[0].id, content: "ok" };
        messages.push({ role: "assistant", content }, { role: "user", content: [result] });
        toolpin.outcome((await client.messages.create({ ...request, messages })).content[0].text === "Right.");
      });
    }
    assert.ok(await toolpin.flush({ timeoutMs: 60_000 }));"""
    with Server(tmp_path) as server:

        def serve(sessions):
            given = {"sessions": sessions, "tools": mixed_agent.TOOLS}
            project.run(PATIENT + code, given, TOOLPIN_URL=server.url, **pointed_at(provider))

        mixed_agent.check_that_only_the_chosen_cohort_takes_part(server, provider, serve)
