// Shortcuts, the command menu, and lists that filter as one types.

const matches = (text, typed) => typed.toLowerCase().split(/\s+/).every((word) => text.toLowerCase().includes(word));
const menuOptions = () => $$("#menu-list > :not([hidden])");

function choose(option) {
  for (const other of $$("#menu-list > *")) other.ariaSelected = String(other === option);
  $("#menu input").setAttribute("aria-activedescendant", option?.id ?? "");
  $("#menu-none").hidden = Boolean(option);
  option?.scrollIntoView({ block: "nearest" });
}

function narrowMenu() {
  for (const option of $$("#menu-list > *")) option.hidden = !matches(option.textContent, $("#menu input").value);
  choose(menuOptions()[0]);
}

function openMenu() {
  if ($("#menu").open) return;
  $("#menu input").value = "";
  $("#menu").showModal();
  // On a phone it is the navigation, and a keyboard would cover it.
  if (matchMedia("(pointer: coarse)").matches) $("#menu-list").focus();
  narrowMenu();
}

on("click", "[data-menu]", openMenu);
on("input", "#menu input", narrowMenu);
on("click", "#menu-list > *", () => $("#menu").close(), true);
on("keydown", "#menu", (_, event) => {
  const options = menuOptions();
  const at = options.findIndex((option) => option.ariaSelected === "true");
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step) choose(options.at((at + step) % options.length));
  else if (event.key === "Enter") options[at]?.click();
  else return;
  event.preventDefault();
});

let pressedG = false;
document.addEventListener("keydown", (event) => {
  if (!$("#menu")) return;
  if (event.key === "k" && (event.metaKey || event.ctrlKey)) {
    event.preventDefault();
    return openMenu();
  }
  // A field of a dialog that has just closed may still have the focus.
  const typing = event.target.matches?.(":is(input:not([type=checkbox], [type=radio]), textarea, select):not(dialog *)");
  if (event.metaKey || event.ctrlKey || event.altKey || event.repeat || event.defaultPrevented || typing || $("dialog[open]")) return;
  const keys = pressedG ? `g ${event.key}` : event.key;
  pressedG = keys === "g";
  const target = $$("[data-key]:not(button[hidden])").find((element) => element.dataset.key === keys);
  if (!target) return;
  event.preventDefault();
  if (target.matches("input, textarea")) target.focus();
  else target.click();
});

function applyFilters() {
  for (const field of $$("input[data-filter]")) {
    const list = document.getElementById(field.dataset.filter);
    for (const item of $$("[data-filtered]", list)) item.hidden = !matches(item.textContent, field.value);
    for (const group of $$("[data-group]", list)) group.hidden = !$("[data-filtered]:not([hidden])", group);
    $("[data-no-match]", list).hidden = !field.value || Boolean($("[data-filtered]:not([hidden])", list));
  }
}
on("input", "input[data-filter]", applyFilters);
whenShown(applyFilters);
