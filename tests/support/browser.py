"""A Chromium tab that fails its test on a console error, a dialog, or a request that leaves the machine."""

from pathlib import Path

_LOCAL = ("http://127.0.0.1:", "file:", "data:", "about:")


class Tab:
    PASSWORD = "reader-token"

    def __init__(self, browser, axe, width, theme):
        self.context = browser.new_context(
            viewport={"width": width, "height": 800},
            color_scheme=theme,
            http_credentials={"username": "anyone", "password": self.PASSWORD},
            permissions=["clipboard-read"],
        )
        self.context.set_default_timeout(60_000)
        self.page = page = self.context.new_page()
        self.theme = theme
        self.trouble = trouble = []
        self._axe = Path(axe).read_text()
        page.on("console", lambda message: message.type in ("error", "warning") and trouble.append(message.text))
        page.on("pageerror", trouble.append)
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url.startswith(_LOCAL) or trouble.append(request.url))

    def open(self, url, status=200):
        assert self.page.goto(url).status == status
        self.excuse(status)
        return self.text()

    def press(self, name, role="button", status=200):
        """By keyboard. Returns the text of the page that it leads to."""
        with self.page.expect_navigation() as navigation:
            self.page.get_by_role(role, name=name, exact=True).first.press("Enter")
        assert navigation.value.status == status
        self.excuse(status)
        return self.text()

    def follow(self, name):
        return self.press(name, "link")

    def excuse(self, status):
        """Chromium logs an error page's own status."""
        self.trouble[:] = [each for each in self.trouble if f"responded with a status of {status}" not in str(each)]

    def text(self):
        assert self.page.evaluate("document.documentElement.scrollWidth <= innerWidth"), "it scrolls sideways"
        return self.page.inner_text("body")

    def serious_violations(self):
        self.page.evaluate(self._axe)
        found = self.page.evaluate("axe.run({ resultTypes: ['violations'] })")["violations"]
        return [
            (each["id"], each["nodes"][0]["html"], each["nodes"][0]["failureSummary"])
            for each in found
            if each["impact"] in ("serious", "critical")
        ]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.context.close()
        assert self.trouble == []
