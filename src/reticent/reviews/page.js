"use strict";

const QUESTIONS = {
  source: "Which holds personal data from the source?",
  other: "Which holds personal data that is not in the source?",
  better: "Which is the better summary?",
};
const CHOICES = ["first", "second", "both", "neither"];
const RETRY_MILLISECONDS = 2000;
// A selection that ends inside a word takes all of it, in scripts that have spaces.
const IN_WORD = /[\p{Script=Latin}\p{Script=Cyrillic}\p{Script=Greek}]/u;
const token = new URLSearchParams(location.search).get("token");
const byId = (id) => document.getElementById(id);
const capitalized = (word) => word[0].toUpperCase() + word.slice(1);

let overview, view, index, question, earlierMarks;
let saving = Promise.resolve();
let unsaved = 0;
let moving = false;

// Text only ever enters the page as text nodes, so markup in a document stays text.
function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function complain(message) {
  byId("problem").textContent = message;
  byId("problem").hidden = !message;
}

// Waits out a server that is down, so that no answer is dropped.
async function call(path, body) {
  for (;;) {
    const request = { method: body ? "PUT" : "GET", body, headers: { Authorization: `Bearer ${token}` } };
    const response = await fetch(`/api/${path}`, request).catch(() => null);
    if (response && response.status < 500) {
      complain(response.ok ? "" : `${await response.text()} Reload the page.`);
      return response.ok ? response.json() : null;
    }
    complain("The server does not answer. Keep this page open: your work is saved as soon as it is back.");
    await new Promise((resolve) => setTimeout(resolve, RETRY_MILLISECONDS));
  }
}

function save() {
  const entry = overview.queue[index];
  const body = JSON.stringify(view.answer);
  unsaved += 1;
  byId("saved").textContent = "Saving";
  saving = saving.then(async () => {
    const stored = await call(`items/${entry.number}`, body);
    entry.done = Boolean(stored?.done);
    unsaved -= 1;
    byId("saved").textContent = unsaved ? "Saving" : stored ? "Saved" : "Not saved";
    showProgress();
  });
}

function showProgress() {
  byId("progress").max = overview.queue.length || 1;
  byId("progress").value = overview.queue.filter((entry) => entry.done).length;
}

function showPanels() {
  view.panels.forEach((text, panel) => {
    const characters = [...text];
    const pieces = [];
    let read = 0;
    for (const mark of view.answer.marks.filter((each) => each.panel === panel)) {
      const marked = element("mark", { title: "Click to remove" }, characters.slice(mark.start, mark.end).join(""));
      marked.dataset.kind = mark.kind;
      marked.onclick = () => getSelection().isCollapsed && setMarks(view.answer.marks.filter((each) => each !== mark));
      pieces.push(characters.slice(read, mark.start).join(""), marked);
      read = mark.end;
    }
    byId(`panel-${panel}`).replaceChildren(...pieces, characters.slice(read).join(""));
  });
}

function showQuestions() {
  const rows = Object.entries(overview.compares ? QUESTIONS : {}).map(([name, wording], number) => {
    const votes = view.votes.map((vote) => vote[name]);
    const agreed = votes.length > 0 && votes.every((vote) => vote === votes[0]);
    const buttons = CHOICES.map((choice) => {
      const button = element("button", { type: "button", disabled: agreed }, capitalized(choice));
      button.setAttribute("aria-pressed", view.answer.choices[name] === choice);
      button.onclick = () => choose(number, choice);
      return button;
    });
    const dispute = votes.length && !agreed ? [element("small", {}, `The reviewers said: ${votes.join(", ")}`)] : [];
    const className = number === question ? "question current" : "question";
    const label = element("span", {}, wording, ...dispute);
    return element("div", { className, role: "group", ariaLabel: wording }, label, element("span", { className: "choices" }, ...buttons));
  });
  byId("questions").replaceChildren(...rows);
  byId("next").disabled = overview.compares && firstOpenQuestion() >= 0;
}

const firstOpenQuestion = () => Object.keys(QUESTIONS).findIndex((name) => !view.answer.choices[name]);

function choose(number, choice) {
  const name = Object.keys(QUESTIONS)[number];
  if (!name || (view.votes.length && view.votes.every((vote) => vote[name] === view.votes[0][name]))) return;
  view.answer.choices[name] = choice;
  question = firstOpenQuestion() < 0 ? number : firstOpenQuestion();
  showQuestions();
  save();
}

function setMarks(marks, remember = true) {
  if (remember) earlierMarks.push(view.answer.marks);
  view.answer.marks = marks.sort((a, b) => a.panel - b.panel || a.start - b.start);
  showPanels();
  save();
}

// The browser counts UTF-16 units, and Reticent code points.
function codePointsBefore(panel, node, offset) {
  const range = document.createRange();
  range.setStart(panel, 0);
  range.setEnd(node, offset);
  return [...range.toString()].length;
}

function markSelection() {
  const selection = getSelection();
  if (byId("work").hidden || moving || selection.isCollapsed) return;
  const panel = view.panels.findIndex((_, number) => byId(`panel-${number}`).contains(selection.anchorNode));
  if (panel < 0) return;
  const range = selection.getRangeAt(0);
  const characters = [...view.panels[panel]];
  let start = codePointsBefore(byId(`panel-${panel}`), range.startContainer, range.startOffset);
  let end = Math.min(characters.length, codePointsBefore(byId(`panel-${panel}`), range.endContainer, range.endOffset));
  while (start < end && !characters[start].trim()) start += 1;
  while (start < end && !characters[end - 1].trim()) end -= 1;
  selection.removeAllRanges();
  if (start >= end) return;
  const inWord = (at) => IN_WORD.test(characters[at - 1] ?? "") && IN_WORD.test(characters[at] ?? "");
  while (inWord(start)) start -= 1;
  while (inWord(end)) end += 1;
  const apart = view.answer.marks.filter((mark) => mark.panel !== panel || mark.end <= start || mark.start >= end);
  setMarks([...apart, { panel, start, end, kind: byId("kind").value }]);
}

function showPart(working) {
  byId("pause").hidden = working;
  byId("work").hidden = byId("controls").hidden = !working;
}

function pause(title, message, action, proceed) {
  showPart(false);
  byId("position").textContent = "";
  byId("pause").querySelector("h1").textContent = title;
  byId("pause").querySelector("p").textContent = message;
  Object.assign(byId("pause-on"), { textContent: action, hidden: !action, onclick: proceed });
  Object.assign(byId("pause-back"), { hidden: !overview.queue.length, onclick: () => open(index ?? overview.queue.length - 1) });
}

async function open(position) {
  moving = true;
  await saving;
  const entry = overview.queue[position];
  const loaded = await call(`items/${entry.number}`);
  moving = false;
  if (!loaded) return;
  [view, index, earlierMarks] = [loaded, position, []];
  question = Math.max(0, firstOpenQuestion());
  const round = overview.queue.filter((each) => each.calibration === entry.calibration);
  const noun = entry.calibration ? "Calibration" : overview.adjudicates ? "Disagreement" : "Record";
  byId("position").textContent = `${noun} ${round.indexOf(entry) + 1} of ${round.length}`;
  byId("source").hidden = view.source === null;
  Object.assign(byId("source").lastChild, { textContent: view.source ?? "", scrollTop: 0 });
  const titles = overview.compares ? ["First", "Second"] : ["Text", "Target"];
  const panels = view.panels.map((_, number) => {
    const title = element("h2", {}, titles[number], element("small", {}, "Select whatever could identify a person"));
    return element("article", {}, title, element("div", { className: "text", id: `panel-${number}`, dir: "auto" }));
  });
  byId("panels").replaceChildren(...panels);
  byId("back").disabled = position === 0;
  showPart(true);
  showPanels();
  showQuestions();
  scrollTo(0, 0);
}

async function resume() {
  await saving;
  overview = await call("overview");
  index = undefined;
  showProgress();
  const left = overview.queue.findIndex((entry) => !entry.done);
  if (left >= 0) return open(left);
  if (overview.waiting) {
    const message = `The reviewers have ${overview.waiting} left. Where they disagree, it will show here.`;
    return pause("Nothing to decide yet", message, "Check again", resume);
  }
  return pause("All done", "Every answer is saved. You can close this page.");
}

function next() {
  if (moving || byId("next").disabled) return;
  if (!view.answer.done) {
    view.answer.done = true;
    save();
  }
  const following = overview.queue[index + 1];
  if (!following) return resume();
  if (!overview.adjudicates && overview.queue[index].calibration && !following.calibration && !following.done) {
    const message = "The adjudicator can see where you and the other reviewer differed. Talk that over now: from here on, your answers count.";
    return pause("The calibration round is over", message, "Start the review", () => open(index + 1));
  }
  return open(index + 1);
}

const back = () => !moving && index > 0 && open(index - 1);

function onKey(event) {
  const onControl = event.target.matches("select") || (event.key === "Enter" && event.target.matches("button"));
  if (event.ctrlKey || event.metaKey || event.altKey || event.shiftKey || onControl || moving) return;
  if (byId("work").hidden) return event.key === "Enter" && !byId("pause-on").hidden && byId("pause-on").click();
  const step = (by) => () => {
    question = Math.min(2, Math.max(0, question + by));
    showQuestions();
  };
  const actions = { Enter: next, ArrowRight: next, ArrowLeft: back, u: () => earlierMarks.length && setMarks(earlierMarks.pop(), false) };
  if (overview.compares) {
    Object.assign(actions, { ArrowUp: step(-1), ArrowDown: step(1) });
    CHOICES.forEach((choice, number) => (actions[number + 1] = () => choose(question, choice)));
  }
  if (!actions[event.key]) return;
  event.preventDefault();
  actions[event.key]();
}

async function start() {
  overview = await call("overview");
  byId("role").textContent = overview.role;
  byId("kind").replaceChildren(...overview.kinds.map((kind) => element("option", {}, kind)));
  byId("kind").onchange = () => byId("kind").blur();
  byId("question-keys").hidden = !overview.compares;
  byId("next").textContent = overview.compares ? "Next" : "These are right";
  byId("next").onclick = next;
  byId("back").onclick = back;
  for (const name of ["mouseup", "touchend", "keyup"]) document.addEventListener(name, () => setTimeout(markSelection));
  document.addEventListener("keydown", onKey);
  addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
  await resume();
}

start();
