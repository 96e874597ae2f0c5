// The pages work without this. It adds the copy buttons, and answers a what-if as boxes are ticked.
/* global document, getSelection */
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

const form = document.querySelector("form#what-if");
let latest;

async function answerWhatIf() {
  const answer = document.querySelector("#what-if-answer");
  latest?.abort();
  const { signal } = (latest = new AbortController());
  answer.setAttribute("aria-busy", "true");
  try {
    const response = await fetch(`whatif?${new URLSearchParams(new FormData(form))}`, { signal });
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
