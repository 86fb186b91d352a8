// The page: reads the controls, shows what is wrong with them, and keeps the YAML up to date.

const byId = (id) => document.getElementById(id);
const model = JSON.parse(byId("model").textContent);
const matcher = new Matcher();

const fields = model.items.map((item) => ({
  item,
  box: byId(item.id + "-box"),
  control: byId(item.id), // A group has none.
  value: undefined,
  broken: [],
  // A field keeps quiet about being empty until its user has had a turn at it.
  touched: item.fixed,
}));

function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

// valueOf is null for a field that is left out of the XR.
function valueOf({ item, box, control }) {
  if (item.fixed) return item.default;
  if (item.control === "checkbox") return control.checked;
  if (item.control === "singleInput" || item.control === "textarea") {
    if (control.validity.badInput) return "not a number"; // The browser does not say what was typed.
    if (control.value === "") return null;
    return item.type === "string" ? control.value : Number(control.value);
  }
  const choices = box.querySelectorAll("[data-choice]");
  const chosen = item.enum.filter((_, i) => choices[i].checked || choices[i].selected);
  if (chosen.length === 0) return null;
  return item.many ? chosen : chosen[0];
}

function showYAML() {
  const xr = new Map([["apiVersion"], ["kind"], ["metadata"]]); // These come first, whoever sets them.
  for (const field of fields) {
    const value = valueOf(field);
    if (value !== null) put(xr, field.item.path, field.item.secret ? new Secret(value) : value);
  }
  const parts = yamlParts(new Map([...xr].filter(([, value]) => value !== undefined)));
  byId("yaml").replaceChildren(...Array.from(parts, ([text, kind]) => (kind ? element("span", text, kind) : text)));
  return xr;
}

function showErrors(field) {
  const shown = field.touched || field.value !== null ? field.broken : [];
  const texts = shown.map((rule) => (rule.custom ? rule.message : `${field.item.label} ${rule.message}`));
  const errors = byId(field.item.id + "-errors");
  // Writing the same again would have a screen reader say it again.
  if (errors.textContent !== texts.join("")) errors.replaceChildren(...texts.map((text) => element("p", text)));
  field.box.classList.toggle("invalid", shown.length > 0);
  (field.control ?? field.box).setAttribute("aria-invalid", shown.length > 0);
}

function showStatus(state, text) {
  byId("status").dataset.state = state;
  if (byId("status").textContent !== text) byId("status").textContent = text;
}

const faulty = () => fields.filter((field) => field.broken.length > 0);

function showSummary() {
  fields.forEach(showErrors);
  const count = faulty().length;
  const state = count === 0 ? "valid" : document.querySelector(".invalid") ? "invalid" : "incomplete";
  showStatus(state, count === 0 ? "Ready to copy or save." : count === 1 ? "1 field needs attention." : `${count} fields need attention.`);
}

// checkChanged checks one field at a time, until it has caught up with the typing.
async function checkChanged() {
  const changed = (field) => JSON.stringify(valueOf(field)) !== JSON.stringify(field.value);
  for (let field; (field = fields.find(changed)); ) {
    field.value = valueOf(field);
    field.broken = await check(field.item, field.value, matcher);
    showErrors(field);
  }
  showSummary();
}

let checking = Promise.resolve();
let pending = 0;

function update() {
  showYAML();
  byId("form").ariaBusy = ++pending > 0;
  checking = checking.then(checkChanged).finally(() => (byId("form").ariaBusy = --pending > 0));
  return checking;
}

// whenValid hands the YAML to action, or else leads to the first field that is in the way.
async function whenValid(action) {
  for (const field of fields) field.touched = true;
  await update();
  const [first] = faulty();
  if (!first) return action(byId("yaml").textContent);
  first.box.scrollIntoView({ block: "center" });
  first.box.querySelector("input, select, textarea").focus({ preventScroll: true });
}

async function copy(text) {
  try {
    await navigator.clipboard.writeText(text);
    showStatus("valid", "Copied.");
  } catch {
    // A page served over plain HTTP has no clipboard.
    getSelection().selectAllChildren(byId("yaml"));
    showStatus("valid", "The YAML is selected. Press Ctrl+C or ⌘C to copy it.");
  }
}

function save(text) {
  const link = document.createElement("a");
  link.href = "data:application/yaml;charset=utf-8," + encodeURIComponent(text);
  link.download = (showYAML().get("metadata")?.get?.("name") ?? "resource") + ".yaml";
  link.click();
  showStatus("valid", `Saving ${link.download}.`);
}

for (const field of fields) {
  for (const event of ["input", "change", "focusout"]) {
    field.box.addEventListener(event, ({ relatedTarget }) => {
      if (field.box.contains(relatedTarget ?? null)) return; // Moving on within a group.
      field.touched = true;
      update();
    });
  }
}
byId("form").addEventListener("submit", (event) => event.preventDefault());
byId("copy").addEventListener("click", () => whenValid(copy));
byId("save").addEventListener("click", () => whenValid(save));
byId("reveal-label").hidden = !model.items.some((item) => item.secret);
update();
