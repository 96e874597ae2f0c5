// The pages work without this. It adds the copy buttons, answers a what-if as boxes are ticked, and sends a form once.
/* global document, getSelection, history, addEventListener */
"use strict";

for (const button of document.querySelectorAll("button.copy")) {
  const block = button.closest("figure").querySelector("pre");
  button.hidden = false;
  button.addEventListener("click", () => {
    // The Clipboard API is absent over plain HTTP, where many servers on a company's network are.
    getSelection().selectAllChildren(block);
    const fill = (event) => {
      event.clipboardData.setData("text/plain", block.textContent);
      event.preventDefault();
    };
    document.addEventListener("copy", fill, { once: true });
    button.textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl+C";
    setTimeout(() => (button.textContent = "Copy"), 2000);
  });
}

// A disabled button's value would not be sent, so the form is marked instead.
document.addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  if (event.target.hasAttribute("aria-busy")) event.preventDefault();
  event.target.setAttribute("aria-busy", "true");
});
addEventListener("pageshow", () => {
  for (const sent of document.querySelectorAll("form[aria-busy]")) sent.removeAttribute("aria-busy");
});

const form = document.querySelector("form#what-if");
let latest;

async function answerWhatIf() {
  const answer = document.querySelector("#what-if-answer");
  latest?.abort();
  const { signal } = (latest = new AbortController());
  const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  history.replaceState(null, "", `agent?${query}`);
  document.querySelector("input[name=back]").value = `agent?${query}`;
  answer.setAttribute("aria-busy", "true");
  try {
    const response = await fetch(`whatif?${query}`, { signal });
    if (!response.ok) throw new Error(`it answered ${response.status}`);
    answer.innerHTML = await response.text();
  } catch (error) {
    if (signal.aborted) return;
    answer.textContent = `The server gave no figures (${error.message}). Try again.`;
  }
  answer.removeAttribute("aria-busy");
}

form?.addEventListener("change", answerWhatIf);
form?.addEventListener("submit", (event) => {
  event.preventDefault();
  answerWhatIf();
});
