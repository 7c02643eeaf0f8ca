// An agreement's criteria and boundaries are typed one to a line.
on("params", "form[data-intent]", (form, event) => {
  const lines = (name) => form.elements[name].value.split("\n").map((line) => line.trim()).filter(Boolean);
  const criteria = {};
  lines("criteria").forEach((line, index) => {
    const named = line.match(/^([^:]{1,200}):\s+(.+)/);
    if (named && !Object.hasOwn(criteria, named[1])) criteria[named[1]] = named[2];
    else criteria[`no. ${index + 1}`] = line;
  });
  Object.assign(event.detail, { criteria, boundaries: lines("boundaries") });
});
