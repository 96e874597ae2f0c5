"""Links to the server's pages. Every other format leaves them out."""

from collections.abc import Iterable

from toolpin.views.blocks import Link
from toolpin.views.subjects import Subject


def to_cohort(subject: Subject, words: str = "", section: str = "") -> Link:
    query = {"name": subject.agent.agent, "cohort": subject.cohort_name, "section": section}
    return Link(words or subject.name, "agent", query)


def to_tool(name: str, subject: Subject | None = None) -> Link:
    """Without a subject, the link leads to the tool's page for the whole fleet."""
    whose = {"agent": subject.agent.agent, "cohort": subject.cohort_name} if subject else {}
    return Link(name, "tool", {"name": name, **whose})


def to_tools(names: Iterable[str], subject: Subject) -> dict[str, Link]:
    """Only tools that the cohort has get a link. Advice can also name a server, or a tool that the agent lacks."""
    known = {tool.name for tool in subject.cohort.tools}
    return {name: to_tool(name, subject) for name in names if name in known}


def to_server(name: str) -> Link:
    return Link(name, "tools", {"server": name})


def to_examples(sessions: Iterable[str], agent: str) -> list[Link]:
    return [Link(f"Session {session[:8]}", "session", {"id": session, "agent": agent}) for session in sessions]
