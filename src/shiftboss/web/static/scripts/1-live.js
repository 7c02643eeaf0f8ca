// Keeps the page current: the server says that something changed, and the page is fetched again and morphed.
// Focus, scroll position, open folds and typed text stay as they are.

const SILENCE_MS = 40000;
const CLOCK_MS = 45000;
const PROGRESS_MS = 1000;
// These stay in place while the page scrolls.
const PINNED = ".rail, .subject-top, .composer, .decision, dialog";
const live = { source: null, timer: null, pending: null, heardAt: 0, refreshedAt: Date.now(), aimedAt: 0, busy: null, again: false, version: {} };

const MORPH = {
  morphStyle: "innerHTML",
  restoreFocus: true,
  callbacks: {
    beforeNodeMorphed(old, fresh) {
      if (!(old instanceof Element)) return true;
      // data-keep: the page's script owns it. It is replaced only when the attribute's value changes.
      if ("keep" in old.dataset) return old.dataset.keep !== fresh.dataset?.keep || old.id !== fresh.id;
      // An open dialog shows what the operator is deciding on.
      if (old.matches("dialog[open], form[aria-busy=true]")) return false;
      return !(old.matches("input, textarea, select") && (old.dataset.edited || old === document.activeElement));
    },
    beforeNodeRemoved: (node) => !(node.matches?.(".problem, dialog[open]") || node.querySelector?.("dialog[open]")),
    beforeAttributeUpdated: (name, element) => !(name === "open" && element.matches("details, dialog")),
  },
};

// What the eye is on: the focused element if it is in view, or else the first thing in view.
function anchor() {
  const inView = (element) => {
    const box = element.getBoundingClientRect();
    return box.height > 0 && box.top > 50 && box.top < innerHeight && !element.closest(PINNED);
  };
  const focused = document.activeElement;
  if (focused.closest("main *") && inView(focused)) return focused;
  return scrollY > 0 ? $$("main [id]").find(inView) : null;
}

// A page that shows "the latest" pins where that began, so that nothing drops out while it is being read.
const currentAddress = () => $("[data-address]")?.dataset.address ?? location.href;

async function fetchAndMorph() {
  const address = currentAddress();
  const response = await fetch(address, { headers: { "X-Refresh": "1" } });
  if (response.status === 401) return location.reload();
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  const shell = $("#shell", fresh);
  if (!shell) throw new Error(`The page answered ${response.status}`);
  // After an upgrade. Drafts are stored, so they survive.
  if ($("script", fresh).getAttribute("src") !== $("script").getAttribute("src")) return location.reload();
  // A script has changed the address meanwhile, and asked for another refresh.
  if (live.again && address !== currentAddress()) return;
  const held = anchor();
  const top = held?.getBoundingClientRect().top;
  document.dispatchEvent(new Event("refreshing"));
  Idiomorph.morph($("#shell"), [...shell.childNodes], MORPH);
  if (held?.isConnected) scrollBy(0, held.getBoundingClientRect().top - top);
  document.title = fresh.title;
  live.version = JSON.parse(shell.dataset.version);
  live.refreshedAt = Date.now();
  htmx.process($("#shell"));
  document.dispatchEvent(new Event("refreshed"));
}

// One at a time. The promise ends when the page shows what was true at the time of the call.
function refresh() {
  live.again = true;
  live.busy ??= (async () => {
    try {
      while (live.again) {
        live.again = false;
        await fetchAndMorph();
      }
    } catch {
      reconnectSoon();
    } finally {
      live.busy = null;
    }
  })();
  return live.busy;
}

function heard(version) {
  live.heardAt = Date.now();
  $("#offline").hidden = true;
  const progressed = version.progress !== live.version.progress && $("[data-follows-progress]");
  if (version.state === live.version.state && !progressed && Date.now() - live.refreshedAt < CLOCK_MS) return;
  clearTimeout(live.timer);
  const isHasty = version.state === live.version.state && Date.now() - live.refreshedAt < PROGRESS_MS;
  // A button must not slide away under a pointer that is about to press it.
  if (isHasty || Date.now() - live.aimedAt < 700) live.timer = setTimeout(() => heard(version), 700);
  else refresh();
}

function connect() {
  live.source?.close();
  live.source = null;
  // A browser allows six connections to one host, so hidden tabs give theirs up.
  if (document.hidden) return;
  live.heardAt = Date.now();
  live.source = new EventSource("/events");
  live.source.onmessage = (event) => heard(JSON.parse(event.data));
  live.source.onerror = () => {
    // Closed means refused, as after being signed out. Fetching the page finds out why.
    if (live.source.readyState === EventSource.CLOSED) refresh();
    reconnectSoon();
  };
}

function reconnectSoon() {
  live.source?.close();
  clearTimeout(live.timer);
  live.timer = setTimeout(() => {
    $("#offline").hidden = false;
    live.timer = setTimeout(connect, 1000);
  }, 500);
}

// For what the daemon is fetching in the background, which changes no row.
whenShown(() => {
  clearTimeout(live.pending);
  if ($("[data-pending]") && !document.hidden) live.pending = setTimeout(refresh, 1500);
});

on("close", "dialog:not(#menu)", refresh, true);
on("pointermove", "main .button", () => (live.aimedAt = Date.now()));
on("input", "input, textarea, select", (field) => (field.dataset.edited = "yes"));

document.addEventListener("DOMContentLoaded", () => {
  if (!$("#shell")) return;
  live.version = JSON.parse($("#shell").dataset.version);
  addEventListener("pageshow", connect);
  addEventListener("pagehide", () => live.source?.close());
  document.addEventListener("visibilitychange", connect);
  setInterval(() => live.source && Date.now() - live.heardAt > SILENCE_MS && reconnectSoon(), 5000);
});
