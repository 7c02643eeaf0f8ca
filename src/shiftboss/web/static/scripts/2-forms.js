// A form with data-action calls that action. docs/dashboard-pages.md lists the attributes.

function paramsOf(form, submitter) {
  const params = { ...JSON.parse(form.dataset.params ?? "{}"), ...JSON.parse(submitter?.dataset.params ?? "{}") };
  for (const field of form.elements) {
    if (!field.name || field.disabled || field.matches("button, [type=radio]:not(:checked)")) continue;
    // `a.b` is the key b of the object a, and `a[]` is a list.
    const path = field.name.replace("[]", "").split(".");
    const key = path.pop();
    const holder = () => path.reduce((object, step) => (object[step] ??= {}), params);
    if (field.name.endsWith("[]")) {
      const items = field.type === "checkbox" ? (field.checked ? [field.value] : []) : field.value.split(",");
      (holder()[key] ??= []).push(...items.map((item) => item.trim()).filter(Boolean));
    } else if (field.type === "checkbox") holder()[key] = field.checked;
    else if (field.value === "") continue;
    else if ("json" in field.dataset || field.type === "number") holder()[key] = field.type === "number" ? field.valueAsNumber : JSON.parse(field.value);
    else holder()[key] = field.value;
  }
  // A page's script may add to them.
  form.dispatchEvent(new CustomEvent("params", { bubbles: true, detail: params }));
  return params;
}

async function act(action, params) {
  let envelope;
  try {
    const response = await fetch(`/act/${action}`, { method: "POST", body: JSON.stringify(params) });
    envelope = await response.json();
  } catch {
    throw new Error("The daemon did not answer, so this may not have happened. Your text is kept.");
  }
  if (envelope.rejection) throw new Error(envelope.message);
  return envelope.data;
}

// Fills {a.b} from an action's result.
function fill(template, data, encode = String) {
  return template.replace(/\{([\w.]+)\}/g, (_, path) => {
    const value = path.split(".").reduce((object, key) => object?.[key], data) ?? "";
    return encode(Array.isArray(value) ? value.join("\n") : value);
  }).replace(/\s*\n\s*/g, "\n").trim();
}

function showProblem(form, message) {
  if (form.matches(".inline") || !form.isConnected) return toast(message);
  form.append(make("p", { className: "problem", role: "alert" }, message));
}

function isConfirmed(question, button) {
  const dialog = $("#question");
  const [title, ...rest] = question.split("\n");
  $("h2", dialog).textContent = title;
  Object.assign($("p", dialog), { textContent: rest.join(" "), hidden: !rest.length });
  $(".primary", dialog).textContent = button.ariaLabel ?? button.textContent;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((answer) => (dialog.onclose = () => answer(dialog.returnValue === "yes")));
}

on("submit", "form[data-action]", async (form, event) => {
  event.preventDefault();
  const settings = { ...form.dataset, ...event.submitter?.dataset };
  if (form.ariaBusy === "true") return;
  $(".problem", form)?.remove();
  form.ariaBusy = "true";
  let data;
  try {
    // Before asking, since the page may change under the question.
    const params = paramsOf(form, event.submitter);
    if (settings.confirm && !(await isConfirmed(settings.confirm, event.submitter))) return;
    data = await act(settings.action, params);
  } catch (error) {
    return showProblem(form, error.message);
  } finally {
    form.ariaBusy = null;
  }
  if (!form.dispatchEvent(new CustomEvent("acted", { bubbles: true, cancelable: true, detail: data }))) return;
  for (const field of form.elements) {
    delete field.dataset.edited;
    if (field.dataset.draft) localStorage.removeItem(draftKey(field));
  }
  if (!("stay" in settings)) form.reset();
  form.closest("dialog")?.close();
  const done = fill(settings.done ?? "", data);
  if (settings.then) {
    sessionStorage.toast = done;
    return location.assign(fill(settings.then, data, encodeURIComponent));
  }
  await refresh();
  if (done) toast(done);
});

// Drafts outlive a reload and a change of page.
const draftKey = (field) => `draft:${field.dataset.draft}`;
on("input", "[data-draft]", (field) => {
  if (field.value) localStorage.setItem(draftKey(field), field.value);
  else localStorage.removeItem(draftKey(field));
});
whenShown(() => {
  for (const field of $$("[data-draft]:not([data-edited])")) {
    const draft = localStorage.getItem(draftKey(field));
    if (draft) [field.value, field.dataset.edited] = [draft, "yes"];
  }
});

// A new task goes to the project on show, or else where the last one went.
on("params", "#task", (_, { detail: params }) => (localStorage.project = params.project));
whenShown(() => {
  for (const option of $$("#task:not([data-in-project]) [name=project]:not([data-edited]) option")) {
    option.defaultSelected = option.value === localStorage.project;
  }
});

// The notice of a form that led here.
document.addEventListener("DOMContentLoaded", () => {
  if (sessionStorage.toast && $("#toasts")) toast(sessionStorage.toast);
  sessionStorage.removeItem("toast");
});

on("keydown", "form textarea", (field, event) => {
  if (event.key === "Enter" && (event.metaKey || event.ctrlKey)) field.form.requestSubmit();
});

// A form with data-preview puts its fields in the address as they change, and the page shows what follows.
let previewing;
on("input", "form[data-preview]", (form) => {
  // Until then, the page would offer to confirm what is no longer chosen.
  for (const button of $$("main form[data-action] .primary")) button.disabled = true;
  clearTimeout(previewing);
  previewing = setTimeout(() => {
    history.replaceState(null, "", `?${new URLSearchParams(new FormData(form))}`);
    refresh();
  }, 250);
});
