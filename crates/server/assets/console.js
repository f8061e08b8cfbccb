// Keeps what a person types until it is saved, and tells the console which item they have open.
// The pages work without this, but then a reload loses a note that was not sent.

/** @typedef {Record<string, {value: string, label: string | null}>} Draft Only what is worth showing by itself has a label. */
/** @typedef {HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} Control */

const BEAT_MILLISECONDS = 10_000;
const SHOWN = ["read", "seen"];
const NAMES_OF_A_SUBJECT = ["case", "seq", "claim", "unknown", "obligation", "add"];

const role = document.body.dataset.role ?? "";
const here = new URL(location.href);

/**
 * A draft lives in its tab, so tabs do not overwrite each other, and closing the browser leaves nothing behind.
 * @param {URL} page
 */
function keyOf(page) {
  return JSON.stringify([role, page.pathname, ...NAMES_OF_A_SUBJECT.map((name) => page.searchParams.get(name))]);
}

/** @param {URL} page */
function draftOf(page) {
  /** @type {unknown} */
  const stored = JSON.parse(sessionStorage.getItem(keyOf(page)) ?? "{}");
  return /** @type {Draft} */ (stored);
}

/**
 * @param {URL} page
 * @param {(name: string) => boolean} isGone
 */
function forget(page, isGone) {
  const kept = Object.entries(draftOf(page)).filter(([name]) => !isGone(name));
  sessionStorage.setItem(keyOf(page), JSON.stringify(Object.fromEntries(kept)));
}

/** @returns {Control[]} */
function controls() {
  return [...document.querySelectorAll("#work :is(input[name]:not([type=hidden]), textarea, select)")].map(
    (control) => /** @type {Control} */ (control),
  );
}

/**
 * @param {Control} control
 * @returns {control is HTMLInputElement & {type: "radio" | "checkbox"}}
 */
function isChoice(control) {
  return control.type === "radio" || control.type === "checkbox";
}

/**
 * @param {string} name
 * @param {string} value
 * @param {string | null} label
 */
function keep(name, value, label) {
  sessionStorage.setItem(keyOf(here), JSON.stringify({ ...draftOf(here), [name]: { value, label } }));
}

/** @param {string} name */
function hidden(name) {
  return /** @type {HTMLInputElement | null} */ (document.querySelector(`#work [type=hidden][name=${name}]`));
}

/** @param {Control} control */
function remember(control) {
  const label = control.type === "checkbox" ? null : (control.labels?.[0]?.textContent ?? "");
  const value = isChoice(control) && !control.checked ? "" : control.value;
  keep(control.name, value, control.type === "radio" ? "Your choice" : label);
  if (control.type !== "radio") return;
  // A verdict stays tied to the page on which it was chosen, so that a reload cannot move it onto other facts unnoticed.
  for (const name of SHOWN) {
    const field = hidden(name);
    if (!field) continue;
    field.value = field.dataset.shown ?? field.value;
    keep(name, field.value, null);
  }
}

function restore() {
  const draft = draftOf(here);
  for (const control of controls()) {
    const value = draft[control.name]?.value;
    if (value === undefined) continue;
    if (isChoice(control)) control.checked = control.value === value;
    else control.value = value;
  }
  for (const name of ["once", ...SHOWN]) {
    const field = hidden(name);
    if (!field) continue;
    field.dataset.shown ??= field.value;
    field.value = draft[name]?.value ?? field.value;
  }
  showLeftOver(draft);
}

/**
 * Shows what has no field any more, as when the decision was replaced or the database is down.
 * @param {Draft} draft
 */
function showLeftOver(draft) {
  const [section, discard] = [document.getElementById("unsent"), document.getElementById("discard")];
  const placed = new Set(controls().map((control) => control.name));
  const left = Object.entries(draft).filter(([name, { value, label }]) => !placed.has(name) && value && label);
  if (!section || !discard || left.length === 0) return;
  const items = left.map(([, { value, label }]) => {
    const item = document.createElement("li");
    item.append(`${label ?? ""}: `, Object.assign(document.createElement("bdi"), { textContent: value }));
    return item;
  });
  section.querySelector("ul")?.replaceChildren(...items);
  section.hidden = discard.hidden = false;
  discard.onclick = () => {
    forget(here, (name) => !placed.has(name));
    section.hidden = true;
  };
}

function heedNotice() {
  const notice = document.getElementById("notice");
  if (!notice?.dataset.page) return;
  const [page, usedUp] = [new URL(notice.dataset.page, here), notice.dataset.usedUp?.split(" ") ?? []];
  const [draft, isSaved] = [draftOf(page), notice.getAttribute("role") === "status"];
  // A box that is not ticked is not sent, so the notice does not name it.
  if (isSaved) forget(page, (name) => name === "once" || usedUp.includes(name) || (!draft[name]?.value && usedUp.includes("verdict")));
  // A page with a form has pointed out what changed.
  if (isSaved || document.getElementById("work")) forget(page, (name) => SHOWN.includes(name));
  // Back or a reload must not repeat the notice, which may no longer be true.
  here.searchParams.delete("said");
  history.replaceState(null, "", here);
}

async function beat() {
  const answer = await fetch(`/presence${here.search}`, { method: "POST" });
  const [line, words] = [document.getElementById("colleagues"), answer.ok ? await answer.text() : ""];
  if (line && document.querySelector("#work [name=verdict]")) Object.assign(line, { textContent: words, hidden: !words });
}

if (role && here.searchParams.has("case")) {
  // While the console is down there is nobody to tell.
  const beatQuietly = () => void beat().catch(() => undefined);
  setInterval(beatQuietly, BEAT_MILLISECONDS);
  addEventListener("pageshow", beatQuietly);
  addEventListener("pagehide", () => navigator.sendBeacon(`/presence${here.search}&leaving=true`));
}
if (role) {
  heedNotice();
  restore();
  addEventListener("pageshow", (event) => {
    // A page from the browser's memory would show a case, and a draft, as they no longer are.
    if (event.persisted) location.reload();
  });
  for (const control of controls()) {
    control.addEventListener("input", () => {
      remember(control);
    });
  }
  document.getElementById("work")?.addEventListener("submit", () => {
    // If the answer is lost, the console knows the form by this when it is sent again.
    keep("once", hidden("once")?.value ?? "", null);
  });
  document.getElementById("sign-out")?.addEventListener("submit", () => {
    sessionStorage.clear();
  });
}
