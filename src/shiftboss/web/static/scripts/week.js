// Painting working hours. A stroke covers a rectangle of days and half hours, and ends as text for the planner.

const DAY_NAMES = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];
const CELL = 30;
const DAY_MINUTES = 1440;
let stroke = null;

function minutesPainted() {
  const week = DAY_NAMES.map(() => Array(DAY_MINUTES).fill(false));
  for (const [day, start, end] of JSON.parse($("#week").dataset.working)) week[day].fill(true, start, end);
  return week;
}

// Each unbroken stretch of a day, as [start, end].
const stretches = (day) => [...day.map(Number).join("").matchAll(/1+/g)].map((run) => [run.index, run.index + run[0].length]);

function hoursText(week) {
  const time = (minute) => `${Math.floor(minute / 60)}:${String(minute % 60).padStart(2, "0")}`.replace(":00", "");
  const spans = week.map((day) => stretches(day).map((stretch) => stretch.map(time).join("-")).join(","));
  const parts = [];
  for (let first = 0, last = 0; first < 7; first = ++last) {
    while (spans[last + 1] === spans[first]) last++;
    if (spans[first]) parts.push(`${DAY_NAMES[first]}${last > first ? `-${DAY_NAMES[last]}` : ""} ${spans[first]}`);
  }
  return parts.join("; ") || "none";
}

function cellAt(event) {
  const boxes = $$("#week > svg").map((day) => day.getBoundingClientRect());
  const row = Math.floor(((event.clientY - boxes[0].top) / boxes[0].height) * (DAY_MINUTES / CELL));
  return {
    day: Math.max(0, boxes.findLastIndex((box) => box.left <= event.clientX)),
    minute: Math.min(Math.max(row * CELL, 0), DAY_MINUTES - CELL),
  };
}

function extendStroke(event) {
  const [from, to] = [stroke.from, cellAt(event)];
  stroke.covers = (day) => day >= Math.min(from.day, to.day) && day <= Math.max(from.day, to.day);
  [stroke.start, stroke.end] = [Math.min(from.minute, to.minute), Math.max(from.minute, to.minute) + CELL];
  $$("#week .brush").forEach((brush, day) => {
    brush.setAttribute("y", `${(100 * stroke.start) / DAY_MINUTES}%`);
    brush.setAttribute("height", stroke.covers(day) ? `${(100 * (stroke.end - stroke.start)) / DAY_MINUTES}%` : "0");
  });
}

on("pointerdown", "#week > svg", (day, event) => {
  if (event.button) return;
  const from = cellAt(event);
  stroke = { from, paints: !minutesPainted()[from.day][from.minute] };
  $("#week").classList.toggle("erasing", !stroke.paints);
  day.setPointerCapture(event.pointerId);
  extendStroke(event);
});
on("pointermove", "#week", (_, event) => stroke && extendStroke(event));
on("pointercancel", "#week", () => ((stroke = null), refresh()));
on("pointerup", "#week", () => {
  if (!stroke) return;
  const week = minutesPainted();
  week.forEach((minutes, day) => stroke.covers(day) && minutes.fill(stroke.paints, stroke.start, stroke.end));
  stroke = null;
  // The next stroke may come before the planner has answered.
  $("#week").dataset.working = JSON.stringify(week.flatMap((day, number) => stretches(day).map((each) => [number, ...each])));
  const field = $("#hours input");
  [field.value, field.dataset.edited] = [hoursText(week), "yes"];
  history.replaceState(null, "", `?${new URLSearchParams({ hours: field.value })}`);
  refresh();
});
