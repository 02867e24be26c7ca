// Telling the person what happened, one notice at a time, and asking before what cannot be undone.

const notices = document.getElementById("notices");
const question = document.getElementById("question");

export function tell(html) {
  notices.innerHTML = html;
}

export function hideNotice({ unlessLasting = false } = {}) {
  if (!(unlessLasting && notices.querySelector(".lasting"))) notices.replaceChildren();
}

export function complain(error, lead = "Not done") {
  if (error.html) return tell(error.html);
  const notice = document.getElementById("failure").content.cloneNode(true);
  notice.querySelector("p").replaceWith(explanation(error.lead ?? lead, error.message));
  notices.replaceChildren(notice);
}

// A message as text, with what it puts in backticks as code. It may start with an id, so it gets
// a lead-in and not a capital letter.
export function explanation(lead, message) {
  const element = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });
  const paragraph = element("p", "");
  paragraph.append(element("strong", `${lead}: `));
  message.split("`").forEach((part, index) => paragraph.append(index % 2 ? element("code", part) : part));
  return paragraph;
}

// Whether the person agrees to the question that a button carries, if it has one.
export async function agrees({ dataset: { ask, answer } }) {
  if (!ask) return true;
  question.querySelector("p").textContent = ask;
  question.querySelector("[value=yes]").textContent = answer;
  question.returnValue = "";
  question.showModal();
  await new Promise((resolve) => question.addEventListener("close", resolve, { once: true }));
  return question.returnValue === "yes";
}

question.addEventListener("click", ({ target, detail }) => {
  if (target.matches("button") && detail <= 1) question.close(target.value);
});
