"""What `toolpin tools` prints."""

from toolpin.views import links
from toolpin.views.blocks import Paragraph, Section
from toolpin.views.sections import tools
from toolpin.views.terminal.console import open_console
from toolpin.views.terminal.sections import print_sections
from toolpin.views.tool_list import agents_with, list_tools, uses_by_server
from toolpin.views.words.tools import extent
from toolpin_analysis.model.result import Result


def print_tools(result: Result, server: str | None, top: int) -> None:
    listed = list_tools(result.agents, server)
    generated = "All of this traffic is generated." if result.generated else ""
    sections = [
        Section(
            "", Paragraph(extent([each.calls for each in listed.tools], agents_with(server, result.agents)), generated)
        )
    ]
    if server:
        uses = [(links.to_cohort(subject), use) for subject, use in uses_by_server(result.agents)[server]]
        sections.append(tools.users(f"Who uses {server}", uses))
    rest = f"Add --top {len(listed.tools)} for all of them." if listed.tools[top:] else ""
    sections.append(tools.most_used(listed.tools[:top], listed.sessions, rest=rest))
    if not server:
        rest = "Add --server NAME to see what one costs each agent."
        sections.append(tools.servers(listed.servers[:top], rest))
    print_sections(open_console(), sections)
