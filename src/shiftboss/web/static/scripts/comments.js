// Comments on a diff's lines. They are kept in this browser until the gate is sent back.

const commentsKey = () => `comments:${$("#diff").dataset.gate}`;
const storedComments = () => JSON.parse(localStorage.getItem(commentsKey()) ?? "[]");
const samePlace = (one, other) => ["path", "side", "line"].every((key) => one[key] === other[key]);

function placeOf(row) {
  const [old, fresh] = [...row.children].map((cell) => cell.textContent);
  const path = decodeURIComponent(row.closest(".lines").dataset.path);
  return { path, side: fresh ? "new" : "old", line: Number(fresh || old) };
}

function storeComment(place, text) {
  const others = storedComments().filter((comment) => !samePlace(comment, place));
  localStorage.setItem(commentsKey(), JSON.stringify(text.trim() ? [...others, { ...place, text }] : others));
  summariseComments();
}

function summariseComments() {
  if (!$("#comment-count")) return;
  const comments = storedComments();
  Object.assign($("#comment-count"), { textContent: comments.length, hidden: !comments.length });
  for (const warning of $$(".unsent")) warning.hidden = !comments.length;
  $("#comment-list").replaceChildren(
    ...comments.map(({ path, line, text }) => make("li", {}, make("code", { className: "muted" }, `${path}:${line} `), text)),
  );
}

function commentBox(row, text = "") {
  if (row.nextElementSibling?.matches(".comment")) return $("textarea", row.nextElementSibling);
  const place = placeOf(row);
  const field = make("textarea", { value: text, ariaLabel: `Comment on line ${place.line}`, placeholder: "Sent when you choose Revise" });
  const remove = make("button", { className: "button quiet" }, "Remove");
  const box = make("div", { className: "comment" }, field, remove);
  const leave = () => {
    row.closest(".lines").focus({ preventScroll: true });
    if (!field.value.trim()) box.remove();
  };
  field.oninput = () => storeComment(place, field.value);
  field.onkeydown = (event) => {
    if (event.key === "Escape" || (event.key === "Enter" && (event.metaKey || event.ctrlKey))) leave();
  };
  remove.onclick = () => {
    storeComment(place, (field.value = ""));
    leave();
  };
  row.after(box);
  return field;
}

// In the changes since a revision, a removed line is numbered in a file that the agent no longer has.
const takesComment = (row) => row?.closest("[data-commentable]") && !row.matches("[data-since] .removed");

function chooseLine(row) {
  $(".line.chosen")?.classList.remove("chosen");
  row.classList.add("chosen");
  row.scrollIntoView({ block: "nearest" });
}

on("click", ".line > i", ({ parentElement: row }) => {
  if (!takesComment(row)) return;
  chooseLine(row);
  commentBox(row).focus();
});

on("keydown", ".lines", (lines, event) => {
  if (event.target !== lines || event.metaKey || event.ctrlKey) return;
  const chosen = $(".chosen", lines);
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step) {
    const rows = $$(".line", lines);
    const firstInView = () => rows.find((row) => row.getBoundingClientRect().top > 90);
    chooseLine((chosen ? rows[rows.indexOf(chosen) + step] : firstInView()) ?? chosen ?? rows[0]);
  } else if (["c", "Enter"].includes(event.key) && takesComment(chosen)) commentBox(chosen).focus();
  else return;
  event.preventDefault();
});

on("params", "#revision", (_, { detail: params }) => (params.comments = storedComments()));
on("acted", "#revision, #approval, #rejection", () => localStorage.removeItem(commentsKey()));

// Only an edit amends the payload, since a text field would also normalise line ends.
on("params", "#approval", (form, { detail: params }) => {
  for (const field of $$("[name=title], [name=text]", form)) if (!field.dataset.edited) delete params[field.name];
});

whenShown(() => {
  if (!$("#diff[data-commentable]")) return;
  const comments = storedComments();
  for (const lines of comments.length ? $$(".lines:not([data-restored])") : []) {
    lines.dataset.restored = "yes";
    for (const row of $$(".line", lines).filter(takesComment)) {
      const place = placeOf(row);
      const comment = comments.find((each) => samePlace(each, place));
      if (comment) commentBox(row, comment.text);
    }
  }
  summariseComments();
});
