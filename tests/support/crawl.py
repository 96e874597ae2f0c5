"""Following every link that a server's pages offer."""

from html.parser import HTMLParser
from urllib.parse import parse_qs, urldefrag, urljoin, urlsplit


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.links, self.ids = [], set()
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        self.ids.add(given.get("id"))
        if tag == "a" and not given["href"].startswith("data:"):
            self.links.append(given["href"])


def crawl(get, skip=lambda url: False):
    """`get` takes a path and follows redirects. Gives the paths that were seen, and each broken link with its page."""
    pages, broken, waiting = {}, [], [("/", "/")]
    while waiting:
        source, target = waiting.pop()
        url, anchor = urldefrag(target)
        if url not in pages:
            if skip(url):
                continue
            answer = get(url)
            is_html = answer.headers["content-type"].startswith("text/html")
            pages[url] = Page(answer.text if is_html else "") if answer.status_code == 200 else None
            waiting += [(url, urljoin(url, link)) for link in (pages[url].links if pages[url] else [])]
        if pages[url] is None or (anchor and anchor not in pages[url].ids):
            broken.append((source, target))
    return list(pages), broken


def few_of_a_kind(most):
    """For `skip`: addresses are of a kind if they have the same page, parameters, agent and section."""
    seen = {}

    def skip(url):
        parts = urlsplit(url)
        query = parse_qs(parts.query)
        agent = query.get("name" if parts.path == "/agent" else "agent", [])
        kind = (parts.path, *sorted(query), *agent, *query.get("section", []), *query.get("cohort", []))
        own = seen.setdefault(kind, set())
        if len(own) < most:
            own.add(url)
        return url not in own

    return skip
