// Building elements. Every string becomes a text node or an attribute's value, so none is ever read as HTML.

// As sandtable_spec.text.printable: controls but for tab and newline, and the bidirectional overrides.
const UNPRINTABLE = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufffe\uffff]/g;
const RIGHT_TO_LEFT = /[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Syriac}\p{sc=Thaana}\p{sc=Nko}\p{sc=Adlam}]/u;

function printable(text) {
  return text.replaceAll("\r\n", "\n").replace(UNPRINTABLE, (character) => {
    const hex = character.charCodeAt(0).toString(16);
    return hex.length > 2 ? `\\u${hex}` : `\\x${hex.padStart(2, "0")}`;
  });
}

/** Replace what `parent` holds. Lists are flattened; null, undefined, false and "" are left out. */
function fill(parent, ...children) {
  parent.replaceChildren();
  for (const child of children.flat(Infinity)) {
    if (child instanceof Node) parent.append(child);
    else if (child || child === 0) parent.append(...withQuotesIsolated(printable(String(child))));
  }
  return parent;
}

/** A right-to-left quotation keeps its own word order inside a left-to-right sentence. */
function withQuotesIsolated(text) {
  if (!RIGHT_TO_LEFT.test(text)) return [text];
  return text.split(/("[^"\n]*"|“[^”\n]*”)/).map((part, at) => {
    if (at % 2 === 0) return part;
    return Object.assign(document.createElement("bdi"), { dir: directionOf(part), textContent: part });
  });
}

/** The direction of most of the words. The browser goes by the first letter, which may be an id's. */
function directionOf(text) {
  const words = text.split(/\s+/).filter((word) => /\p{L}/u.test(word) && !/\d/.test(word));
  const rightToLeft = words.filter((word) => RIGHT_TO_LEFT.test(word)).length;
  return rightToLeft > 0 && rightToLeft >= words.length / 2 ? "rtl" : "ltr";
}

/** el("a.cell.failed", {href, onclick}, "text", child). The attributes may be left out. */
function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  if (classes.length) node.className = classes.join(" ");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name.slice(2), value);
    else if (value && (name === "title" || name === "aria-label")) node.setAttribute(name, printable(value));
    else if (value != null && value !== false) node.setAttribute(name, value === true ? "" : value);
  }
  return fill(node, children);
}

const byId = (id) => document.getElementById(id);
const count = (number) => number.toLocaleString("en-US");
const plural = (number, noun, nouns = `${noun}s`) => `${count(number)} ${number === 1 ? noun : nouns}`;
const shorten = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);
const duration = (ms) => (ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`);
const literalPattern = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

/** The lines of a block that page.py's `data_block` wrote, still as text. */
const dataLines = (name) => byId(`data-${name}`).textContent.split("\n");

/** JSON.parse, but an integer too long for a float keeps its digits when it is printed again. */
function parseExactly(text) {
  // A reviver makes parsing many times slower, and few texts need it.
  if (!/\d{16}/.test(text)) return JSON.parse(text);
  const isRounded = (value) => Number.isInteger(value) && !Number.isSafeInteger(value);
  return JSON.parse(text, (_, value, context) => (context && isRounded(value) ? JSON.rawJSON(context.source) : value));
}

/** Call `actions[key](event)` for a bare key press, unless the reader is typing. Keys are named in lower case. */
function onKeys(actions) {
  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select, textarea")) return;
    const key = event.key.toLowerCase();
    if (!Object.hasOwn(actions, key)) return;
    event.preventDefault();
    actions[key](event);
  });
}

const pageQuery = () => new URLSearchParams(location.search);

/** Change the query in the page's address, without a step in its history. A null takes a name out. */
function setPageQuery(changes) {
  const url = new URL(location);
  for (const [name, value] of Object.entries(changes)) {
    if (value === null) url.searchParams.delete(name);
    else url.searchParams.set(name, value);
  }
  history.replaceState(history.state, "", url);
}

/** Let `amend(query, path)` add to a link to another page, just before it is followed, in this tab or a new one. */
function onLeaving(amend) {
  for (const type of ["click", "auxclick", "contextmenu"]) {
    addEventListener(type, (event) => {
      const link = event.target.closest("a[href]:not([href^='#'])");
      if (!link) return;
      const [, path, search, fragment] = link.getAttribute("href").match(/^([^?#]*)([^#]*)(.*)$/);
      const query = new URLSearchParams(search);
      amend(query, path);
      if (query.size) link.setAttribute("href", `${path}?${query}${fragment}`);
    });
  }
}
