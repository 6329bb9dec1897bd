// Finding a class by its letters, and editing one. Each dialog resolves to its result, or to null.

import { api, byId, make } from "./common.js";

const MOST_MATCHES = 50;
const plain = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().replaceAll("_", " ").trim();

// The names that hold every typed word: the exact one first, then by where the first word stands.
export function matching(names, typed) {
  const whole = plain(typed);
  const words = whole.split(/\s+/);
  const rank = (name) => (name === whole ? 0 : name.startsWith(words[0]) ? 1 : name.includes(` ${words[0]}`) ? 2 : 3);
  return names
    .filter((name) => words.every((word) => plain(name).includes(word)))
    .sort((one, other) => rank(plain(one)) - rank(plain(other)));
}

// Resolves to { name, isNew }.
export function pickClass(names, none, typed = "") {
  const [dialog, query] = [byId("picker"), byId("query")];
  return new Promise((resolve) => {
    let [choices, selected] = [[], 0];
    const finish = (choice) => {
      dialog.close();
      resolve(choice);
    };
    const draw = () => {
      const rows = choices.map((choice, at) =>
        make(
          "button",
          { id: `match-${at}`, role: "option", tabindex: -1, "aria-selected": at === selected, onclick: () => finish(choice) },
          make("span", { class: "text" }, choice.isNew ? `Add the class “${choice.name}”` : choice.name),
        ),
      );
      byId("matches").replaceChildren(...rows);
      query.setAttribute("aria-activedescendant", `match-${selected}`);
      rows[selected]?.scrollIntoView({ block: "nearest" });
    };
    query.oninput = () => {
      const name = query.value.trim();
      const found = [...matching(names, name).slice(0, MOST_MATCHES), ...matching([none], name)];
      choices = found.map((each) => ({ name: each }));
      if (name && !found.some((each) => plain(each) === plain(name))) choices.push({ name, isNew: true });
      selected = 0;
      draw();
    };
    query.onkeydown = (event) => {
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (event.isComposing || !(step || event.key === "Enter")) return;
      event.preventDefault();
      if (!step) return finish(choices[selected]);
      selected = (selected + step + choices.length) % choices.length;
      draw();
    };
    dialog.oncancel = () => resolve(null);
    dialog.onclick = (event) => event.target === dialog && finish(null);
    query.value = typed;
    dialog.showModal();
    query.setSelectionRange(typed.length, typed.length);
    query.oninput();
  });
}

// `old` is the class to change, or null to add one. Resolves to the server's { name, status }.
export function editClass(old, name = old?.name ?? "") {
  const [dialog, button] = [byId("editor"), byId("save-class")];
  const form = dialog.querySelector("form");
  return new Promise((resolve) => {
    byId("editor-title").textContent = old ? "Rename or describe" : "Add a class";
    byId("name").value = name;
    byId("description").value = old?.description ?? "";
    byId("editor-fault").textContent = "";
    byId("description").onkeydown = (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && form.requestSubmit();
    form.onsubmit = async (event) => {
      event.preventDefault();
      Object.assign(button, { disabled: true, textContent: "Saving…" });
      try {
        const edited = await api("classes", { name: byId("name").value, description: byId("description").value, old: old?.name });
        dialog.close();
        resolve(edited);
      } catch (error) {
        byId("editor-fault").textContent = error.message;
      }
      Object.assign(button, { disabled: false, textContent: "Save" });
    };
    dialog.oncancel = byId("cancel").onclick = () => {
      dialog.close();
      resolve(null);
    };
    dialog.showModal();
  });
}
