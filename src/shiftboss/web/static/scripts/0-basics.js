// Helpers for the other scripts, which share one scope, and the theme. Loaded before the first paint.

const $ = (selector, root = document) => root.querySelector(selector);
const $$ = (selector, root = document) => [...root.querySelectorAll(selector)];

// Listens on the document, so that elements may come and go.
function on(type, selector, handle, capture = false) {
  const listen = (event) => {
    const element = event.target.closest?.(selector);
    if (element) handle(element, event);
  };
  document.addEventListener(type, listen, capture);
}

// Runs once the page is there, and again whenever part of it has been replaced.
function whenShown(handle) {
  for (const type of ["DOMContentLoaded", "refreshed", "htmx:afterSettle"]) document.addEventListener(type, handle);
}

function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function toast(text) {
  const element = make("div", { className: "toast" }, text);
  $("#toasts").append(element);
  setTimeout(() => element.remove(), Math.min(12000, 3000 + 40 * text.length));
}

Object.assign(htmx.config, {
  allowEval: false, allowScriptTags: false, includeIndicatorStyles: false,
  historyEnabled: false, attributesToSettle: [], defaultSettleDelay: 0,
});
for (const type of ["htmx:responseError", "htmx:sendError"]) {
  on(type, ":not([data-tail])", () => toast("That could not be loaded. Try again."));
}

document.documentElement.classList.toggle("apple", /Mac|iP/.test(navigator.platform));
if (localStorage.theme) document.documentElement.dataset.theme = localStorage.theme;

on("click", "[data-toggle-theme]", () => {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
  // Choosing what the system has means following the system again.
  if (next === system) {
    delete root.dataset.theme;
    localStorage.removeItem("theme");
  } else {
    root.dataset.theme = localStorage.theme = next;
  }
});

on("click", "[data-open]", (button) => document.getElementById(button.dataset.open).showModal());
on("click", "[data-close]", (button) => button.closest("dialog").close());
on("mousedown", "dialog", (dialog, event) => {
  const box = dialog.getBoundingClientRect();
  const outside = event.clientX < box.left || event.clientX > box.right || event.clientY < box.top || event.clientY > box.bottom;
  if (event.target === dialog && outside) dialog.close();
});

// On a narrow screen, the current tab may lie past the edge.
document.addEventListener("DOMContentLoaded", () => {
  for (const tab of $$(".tabs [aria-current]")) tab.parentElement.scrollLeft = tab.getBoundingClientRect().left - innerWidth / 2;
});
