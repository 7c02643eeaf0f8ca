// A transcript grows at its end. The page follows only while the reader is there already.

let wasAtEnd = false;
const isAtEnd = () => innerHeight + scrollY >= document.documentElement.scrollHeight - 40;
const goToEnd = () => scrollTo(0, document.documentElement.scrollHeight);

document.addEventListener("refreshing", () => (wasAtEnd = isAtEnd() && (scrollY > 0 || Boolean($("#talk")))));
document.addEventListener("refreshed", () => wasAtEnd && $("#talk") && goToEnd());
document.addEventListener("DOMContentLoaded", () => $("#talk") && goToEnd());
on("htmx:beforeSwap", "[data-tail]", () => (wasAtEnd = isAtEnd() && scrollY > 0));

on("htmx:afterSettle", "#transcript", (transcript) => {
  // A result that came later than its call moves into it.
  for (const late of $$("[data-result-of]", transcript)) {
    const call = $$("[data-call]", transcript).findLast((each) => each.dataset.call === late.dataset.resultOf);
    if (!call) continue;
    call.append($(".result", late));
    late.remove();
  }
  if (wasAtEnd) goToEnd();
  wasAtEnd = false;
});

// Older history arrives above, and what is being read stays where it is.
on("click", "#talk-older a", async (link, event) => {
  event.preventDefault();
  const first = link.closest("li").nextElementSibling;
  const top = first.getBoundingClientRect().top;
  $("#talk").dataset.address = link.href;
  await refresh();
  scrollBy(0, first.getBoundingClientRect().top - top);
});

// The same key again adds nothing, so sending once more after a lost answer is safe.
let attempt = {};
on("params", "#composer", (_, { detail: params }) => {
  if (attempt.text !== params.text) attempt = { text: params.text, key: crypto.randomUUID() };
  params.key = attempt.key;
});
on("acted", "#composer", () => {
  attempt = {};
  if ($("#talk")) goToEnd();
});
