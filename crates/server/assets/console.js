// Keeps what a person types until it is saved, and tells the console which item they have open.
// The pages work without this, but then a reload loses a note that was not sent.

/** @typedef {Record<string, {value: string, label: string | null}>} Draft A tick has no label. */
/** @typedef {HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} Control */

const BEAT_MILLISECONDS = 10_000;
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

/** @param {Control} control */
function remember(control) {
  const value = isChoice(control) && !control.checked ? "" : control.value;
  const label = control.type === "checkbox" ? null : (control.labels?.[0]?.textContent ?? "");
  const entry = { value, label: control.type === "radio" ? "Your choice" : label };
  sessionStorage.setItem(keyOf(here), JSON.stringify({ ...draftOf(here), [control.name]: entry }));
}

function restore() {
  const draft = draftOf(here);
  for (const control of controls()) {
    const value = draft[control.name]?.value;
    if (value === undefined) continue;
    if (isChoice(control)) control.checked = control.value === value;
    else control.value = value;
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

/** The token leaves the address, so that a reload does not repeat the notice and forget a newer draft. */
function heedNotice() {
  const { page, usedUp } = document.getElementById("notice")?.dataset ?? {};
  const names = usedUp?.split(" ").filter(Boolean) ?? [];
  if (!page || names.length === 0) return;
  // A box that is not ticked is not sent, and says nothing.
  const draft = draftOf(new URL(page, here));
  forget(new URL(page, here), (name) => names.includes(name) || draft[name]?.value === "");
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
  document.getElementById("sign-out")?.addEventListener("submit", () => {
    sessionStorage.clear();
  });
}
