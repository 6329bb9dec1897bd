// The labelling page. Every view is a screen of cards: a correction is saved at once, and Enter saves the rest.

import { api, byId, count, make, percent, token } from "./common.js";
import { editClass, matching, pickClass } from "./dialogs.js";
import { showProgress } from "./progress.js";

const SKIPPED = "";
const POLL_MS = 1500;
const VIEWS = {
  next: { title: "Label next", hint: "These teach the model most. Correct the wrong ones, then accept the screen.", empty: ["Nothing is left to label", "Every photograph has an answer."] },
  random: { title: "Random check", hint: "Photographs drawn at random. They narrow the estimate of the accuracy.", empty: ["Nothing is left to check", "Every photograph has an answer."] },
  doubtful: { title: "In doubt", hint: "The model is unsure of these, the least sure first.", empty: ["None in doubt", "The model is sure of every photograph that looks like one of the classes."] },
  unknown: { title: "Unknown", hint: "These look like none of the classes. Name those that are one, then accept the screen.", empty: ["No unknown photographs", "Those that look like none of the classes will gather here."] },
  errors: { title: "Likely mistakes", hint: "The other labels speak against these. Correct them, or accept to keep them.", empty: ["No likely mistakes", "The labels agree with each other."] },
  labelled: { title: "Labelled", hint: "Your labels, the latest first.", empty: ["No labels yet", "Start with Label next."] },
  skipped: { title: "Skipped", hint: "The model learns nothing from these until you label them.", empty: ["Nothing skipped", "Press - on a photograph that you cannot name, and it waits here."] },
};
const CLASS_VIEW = { hint: "The model's guesses, the least sure first, and then your labels.", empty: ["No photographs in this class", "Label one or describe the class, and the model will look for more."] };

let status = null;
let screen = { view: "next", name: "", cards: [], waiting: true };
let current = 0; // the card that the keys act on
let busy = 0; // requests that are about to replace the cards
let fault = null;

// Requests go one after the other, so that they reach the disk in the order of the keys.
let queue = Promise.resolve();
function inTurn(work) {
  queue = queue.then(work).catch((error) => showFault(error));
}

function replacing(work) {
  setBusy(busy + 1);
  inTurn(() => work().finally(() => setBusy(busy - 1)));
}

function setBusy(value) {
  busy = value;
  byId("cards").setAttribute("aria-busy", value > 0);
}

// Actions

const place = () => ({ view: screen.view, name: screen.name, screen: screen.cards.map((card) => card.image) });
const proposal = (card) => card.answer ?? card.guess;
const awaitsAnswer = (card) => card.answer === null || (screen.view === "errors" && !card.touched);

async function load(view, name = "", page = 0) {
  const found = await api(`screen?${new URLSearchParams({ view, name, page })}`);
  show(found, found.cards.findIndex((card) => card.answer === null));
}

const open = (view, name, page) => replacing(() => load(view, name, page));
const refresh = () => open(screen.view, screen.name, screen.page);

async function save(answers, where) {
  byId("saved").textContent = "Saving…";
  try {
    const result = await api("answers", { answers, ...where });
    const kept = answers.length - result.saved;
    byId("saved").textContent = kept ? `Saved. ${kept} already had a newer answer.` : "Saved";
    showFault(null);
    showStatus(result.status);
  } catch (error) {
    byId("saved").textContent = "Not saved";
    throw error;
  }
}

function give(answer, at = current) {
  const card = screen.cards[at];
  if (!card || busy || answer === undefined) return;
  const where = place();
  Object.assign(card, { sending: answer, failed: false });
  drawCard(card);
  select(at + 1);
  inTurn(async () => {
    try {
      await save([{ image: card.image, answer }], where);
      Object.assign(card, { answer, touched: true });
      if (card.sending === answer) card.sending = undefined;
    } catch (error) {
      card.failed = true;
      throw error;
    } finally {
      drawCard(card);
    }
  });
}

function accept() {
  if (busy || !screen.cards.length) return;
  byId("zoom").close();
  replacing(async () => {
    // A correction that failed is sent again, so that the guess never takes its place.
    const answers = screen.cards
      .filter((card) => card.failed || awaitsAnswer(card))
      .map((card) => ({ image: card.image, answer: card.sending ?? proposal(card), accepted: !card.failed, shown: card.answer }));
    if (answers.length) await save(answers, place());
    const leaves = answers.length || (screen.view !== "labelled" && screen.cards.some((card) => card.touched));
    await load(screen.view, screen.name, (screen.page ?? 0) + (leaves ? 0 : 1));
  });
}

function undo() {
  if (busy) return;
  replacing(async () => {
    if (!status.can_undo) return;
    const found = await api("undo", {});
    show(found, found.cards.findIndex((card) => found.undone.includes(card.image)));
    byId("saved").textContent = `Took back ${found.undone.length} ${found.undone.length === 1 ? "answer" : "answers"}`;
  });
}

async function pick(typed, at = current) {
  const card = screen.cards[at];
  if (!card || busy) return;
  const names = new Set([...card.guesses, ...status.classes].map((each) => each.name));
  let choice = await pickClass([...names], status.none, typed);
  if (choice?.isNew) choice = await editClass(null, choice.name);
  if (choice?.status) showStatus(choice.status);
  if (choice) give(choice.name, screen.cards.indexOf(card));
}

async function changeClass(name) {
  const old = status.classes.find((each) => each.name === name) ?? null;
  const edited = await editClass(old);
  if (edited) open(screen.view, old && screen.view === "class" ? edited.name : screen.name, screen.page);
}

function turn(step) {
  const page = screen.page + step;
  if (page >= 0 && page < screen.pages) open(screen.view, screen.name, page);
}

function stepView(step) {
  const links = [...document.querySelectorAll("nav .rows button")];
  links.at((links.findIndex((link) => link.ariaCurrent === "true") + step) % links.length).click();
}

// With up to nine classes each has its own digit. With more, the digits are a card's guesses.
const hasFixedKeys = () => status.classes.length <= 9;
const keyed = (card) => (hasFixedKeys() ? status.classes : card.guesses).map((each) => each.name);

// Drawing

function show(found, first) {
  screen = found;
  // An unknown photograph is guessed to be none of these once the pile is known to have such.
  const rejects = screen.view === "unknown" || found.status.rejected > 0;
  for (const card of screen.cards) card.guess = rejects && !card.known ? found.status.none : card.guesses[0].name;
  history.replaceState(null, "", `#${new URLSearchParams({ view: screen.view, name: screen.name })}`);
  showFault(null);
  showStatus(found.status);
  const view = VIEWS[screen.view] ?? CLASS_VIEW;
  const description = status.classes.find((each) => each.name === screen.name)?.description;
  byId("title").textContent = view.title ?? screen.name;
  byId("hint").textContent = description || view.hint;
  byId("edit-class").hidden = screen.view !== "class";
  byId("pager").hidden = !(screen.pages > 1);
  byId("page").textContent = `${screen.page + 1} of ${screen.pages}`;
  byId("accept").disabled = !screen.cards.length;
  byId("accept-text").textContent = screen.cards.some(awaitsAnswer) || !screen.pages ? "Accept all" : "Next";
  byId("cards").hidden = byId("empty").hidden = true;
  byId("cards").replaceChildren(...screen.cards.map(makeCard));
  if (screen.cards.length) byId("cards").hidden = false;
  else if (screen.waiting) showEmpty("waiting", "Reading your photographs", "You can start as soon as the first two dozen are ready.");
  else showEmpty("", ...view.empty);
  if (!screen.cards.length) byId("zoom").close();
  select(Math.max(first, 0));
}

function showEmpty(kind, title, text) {
  Object.assign(byId("empty"), { hidden: false, className: kind });
  byId("empty-title").textContent = title;
  byId("empty-text").textContent = text;
}

function showFault(error) {
  fault = error;
  const text = error?.message ?? status?.faults.join(" ");
  byId("fault").hidden = !text;
  byId("fault-text").textContent = text;
  if (error && !screen.cards.length) showEmpty("failed", "No photographs to show", "The message above says why.");
}

function showStatus(found) {
  const names = (each) => JSON.stringify(each?.classes.map((one) => one.name));
  const changed = names(status) !== names(found);
  status = found;
  document.title = `${status.folder} · zsl label`;
  byId("folder").textContent = byId("folder").title = status.folder;
  byId("undo").disabled = !status.can_undo;
  showFault(fault);
  showProgress(status);
  drawNavigation();
  if (changed) screen.cards.forEach(drawCard); // the digits may have moved
}

function drawNavigation() {
  const link = (view, name, text, tally, key, title = text) =>
    make(
      "button",
      { title, "aria-current": view === screen.view && name === screen.name, onclick: () => open(view, name) },
      key && make("kbd", {}, `${key}`),
      make("span", { class: "text" }, text),
      make("small", {}, tally ? count(tally) : ""),
    );
  const views = Object.entries(VIEWS).map(([view, { title }]) => link(view, "", title, status[view]));
  const wanted = new Set(matching(status.classes.map((each) => each.name), byId("filter").value));
  const classes = status.classes.flatMap(({ name, labelled, guessed }, at) =>
    wanted.has(name) ? [link("class", name, name, labelled + guessed, hasFixedKeys() && at + 1, `${name}: ${labelled} labelled, ${guessed} guessed`)] : [],
  );
  byId("filter").hidden = hasFixedKeys();
  for (const [list, links] of [[byId("views"), views], [byId("classes"), classes]]) {
    if (links.length === list.children.length && links.every((each, at) => each.isEqualNode(list.children[at]))) continue;
    const focused = [...list.children].indexOf(document.activeElement);
    list.replaceChildren(...links);
    links[focused]?.focus();
  }
}

const imageUrl = (card, full) => `images/${card.image}?${new URLSearchParams({ token, full })}`;

function makeCard(card, at) {
  const button = (text, key, answer) =>
    make("button", { tabindex: -1, onclick: () => give(answer, at) }, `${text} `, make("kbd", {}, key));
  card.element = make(
    "div",
    { class: "card", role: "group", onfocus: () => at !== current && select(at) },
    make("img", { src: imageUrl(card, false), alt: card.file, title: card.file, onclick: () => zoom(at) }),
    make("div", { class: "tags" }, card.random && make("span", {}, "random"), !card.known && card.answer === null && make("span", {}, "unfamiliar")),
    make("div", { class: "actions" }, button("None", "0", status.none), button("Skip", "-", SKIPPED)),
    make("button", { class: "answer", tabindex: -1, title: "Choose another class", onclick: () => pick("", at) }),
    make("div", { class: "options" }),
  );
  drawCard(card);
  return card.element;
}

function drawCard(card) {
  if (!card.element) return;
  const shown = card.sending ?? proposal(card);
  const given = card.answer !== null && card.sending === undefined;
  const guess = card.guesses.find((each) => each.name === shown);
  let note = guess ? percent(guess.probability) : "";
  if (card.sending !== undefined) note = card.failed ? "not saved" : "…";
  else if (given) note = "✓";
  const unsure = card.failed || (!given && guess?.probability < status.sure);
  card.element.classList.toggle("given", given && shown !== SKIPPED);
  card.element.classList.toggle("skipped", shown === SKIPPED);
  card.element.setAttribute("aria-label", `${card.file}: ${shown || "skipped"}, ${given ? "saved" : note}`);
  card.element
    .querySelector(".answer")
    .replaceChildren(make("span", { class: "text" }, shown || "skipped"), make("small", { class: unsure ? "unsure" : "" }, note));
  const others = card.guesses.filter((each) => each.name !== shown && keyed(card).includes(each.name)).slice(0, 2);
  const option = ({ name, probability }) =>
    make(
      "button",
      { tabindex: -1, title: `${name}, ${percent(probability)}`, onclick: () => give(name, screen.cards.indexOf(card)) },
      make("kbd", {}, `${keyed(card).indexOf(name) + 1}`),
      make("span", { class: "text" }, name),
    );
  card.element.querySelector(".options").replaceChildren(...others.map(option));
  if (byId("zoom").open) drawZoom();
}

function select(at) {
  current = Math.max(0, Math.min(at, screen.cards.length - 1));
  screen.cards.forEach(({ element }, each) => {
    element.classList.toggle("current", each === current);
    element.tabIndex = each === current ? 0 : -1;
  });
  if (byId("zoom").open) drawZoom();
  else screen.cards[current]?.element.focus();
}

function zoom(at = current) {
  if (byId("zoom").open) {
    byId("zoom").close();
    return select(current);
  }
  if (!screen.cards[at]) return;
  current = at;
  byId("zoom").showModal();
  byId("zoom-image").classList.remove("actual");
  select(at);
}

function drawZoom() {
  const card = screen.cards[current];
  if (!card) return;
  if (byId("zoom-image").getAttribute("src") !== imageUrl(card, true)) byId("zoom-image").src = imageUrl(card, true);
  byId("zoom-answer").textContent = (card.sending ?? proposal(card)) || "skipped";
  byId("zoom-file").textContent = card.file;
}

// Keys and clicks

const columns = () => getComputedStyle(byId("cards")).gridTemplateColumns.split(" ").length;
const everyPixel = () => byId("zoom-image").classList.toggle("actual");
const KEYS = {
  Enter: accept,
  ArrowLeft: () => select(current - 1),
  ArrowRight: () => select(current + 1),
  ArrowUp: () => current >= columns() && select(current - columns()),
  ArrowDown: () => current + columns() < screen.cards.length && select(current + columns()),
  " ": () => zoom(),
  ".": everyPixel,
  0: () => give(status.none),
  "-": () => give(SKIPPED),
  Backspace: undo,
  "[": () => stepView(-1),
  "]": () => stepView(1),
  PageUp: () => turn(-1),
  PageDown: () => turn(1),
  "/": () => pick(""),
  "+": () => changeClass(null),
  "=": () => {
    const name = screen.name || (screen.cards[current] && proposal(screen.cards[current]));
    if (name && name !== status.none) changeClass(name);
  },
  "?": () => byId("keys").showModal(),
};

function actionOf(event) {
  const { key } = event;
  const altGraph = event.getModifierState("AltGraph"); // some keyboards type [ and ] with it
  if ((event.ctrlKey || event.metaKey) && !altGraph) return key === "z" ? undo : null;
  if (event.altKey && !altGraph && key.length > 1) return null;
  if ((key === "Enter" || key === " ") && event.target.matches("nav button, header button, main footer button, #retry, summary")) return null;
  if (/^[1-9]$/.test(key)) return () => screen.cards[current] && give(keyed(screen.cards[current])[key - 1]);
  return KEYS[key] ?? (/^\p{L}$/u.test(key) ? () => pick(key) : null);
}

addEventListener("keydown", (event) => {
  if (!status || event.defaultPrevented || event.target.matches("input, textarea")) return;
  if (document.querySelector("dialog[open]:not(#zoom)")) return;
  const action = actionOf(event);
  if (!action) return;
  event.preventDefault();
  // A key that is held down must not label what she has not seen.
  if (!event.repeat || event.key.startsWith("Arrow")) action();
});

addEventListener("beforeunload", (event) => screen.cards.some((card) => card.sending !== undefined && !card.failed) && event.preventDefault());

const CLICKS = {
  accept,
  undo,
  retry: () => (screen.cards.some((card) => card.failed) ? screen.cards.forEach((card, at) => card.failed && give(card.sending, at)) : refresh()),
  earlier: KEYS.PageUp,
  later: KEYS.PageDown,
  "add-class": KEYS["+"],
  "edit-class": KEYS["="],
  "show-keys": KEYS["?"],
  "zoom-close": KEYS[" "],
  "zoom-image": everyPixel,
};
for (const [id, action] of Object.entries(CLICKS)) byId(id).onclick = () => action();
byId("filter").oninput = drawNavigation;
byId("filter").onkeydown = (event) => event.key === "Enter" && byId("classes").firstChild?.click();

async function poll() {
  if (!busy && !document.hidden) {
    inTurn(async () => {
      if (screen.waiting) return load(screen.view, screen.name);
      const found = await api("status");
      if (fault?.offline) fault = null;
      showStatus(found);
    });
    await queue;
  }
  setTimeout(poll, screen.waiting ? POLL_MS / 3 : POLL_MS);
}

const wanted = new URLSearchParams(location.hash.slice(1));
if (wanted.get("view") === "class" || Object.hasOwn(VIEWS, wanted.get("view"))) {
  Object.assign(screen, { view: wanted.get("view"), name: wanted.get("name") ?? "" });
}
showEmpty("waiting", "Opening", "");
refresh();
poll();
