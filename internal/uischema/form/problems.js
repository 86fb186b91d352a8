// Finds all that keeps a draft from being saved, and gives each message to its field.

const matcher = new Matcher();

// ownProblems are those of a field by itself. xr is the tree without gaps.
async function ownProblems({ item, control, value, edited }, xr) {
  const doubt = edited || value === model.withheld ? control.doubt : undefined;
  if (doubt) return [{ ...doubt, message: `${item.label} ${doubt.message}` }];
  if (value === null && item.name === "metadata.name" && at(xr, ["metadata", "generateName"])) return [];

  const broken = await check(item, value, matcher);
  // A later entry moves up into an empty field's place, and is then held to that field's rules.
  const saved = fromTree(at(xr, item.path)) ?? null;
  if (broken.length === 0 && canonical(saved) !== canonical(value) && (await check(item, saved, matcher)).length > 0) {
    return [{ message: `${item.label} cannot take the entry that would move up to it. Fill the list in from its start.` }];
  }
  return broken.map((rule) => ({ message: rule.custom ? rule.message : `${item.label} ${rule.message}` }));
}

// treeProblems are those that a path has, whether or not a field is there.
async function* treeProblems(tree, fields) {
  const withheld = [...leaves(tree)].filter(([, value]) => value === model.withheld).map(([path]) => path);
  for (const path of withheld) yield { path, message: "is a password that was not kept. Open the XR's file to get it back." };
  for await (const problem of schemaProblems(defaulted(tree, model.definition), model.definition, matcher)) {
    if (!withheld.some((path) => startsWith(problem.path, path))) yield problem;
  }
  // An opened XR keeps its unknown fields. One that was typed here is a mistake.
  const typed = fields.filter(({ item, edited }) => edited && item.control === "yaml");
  for (const path of unknownFields(tree, model.definition)) {
    if (typed.some(({ item }) => startsWith(path, item.path))) yield { path, message: "is not a field of the API" };
  }
}

// subject names a path for a message that stands at item's field.
function subject(path, item) {
  if (!item || path.length < item.path.length) return pathText(path) || "The XR";
  const rest = path.slice(item.path.length);
  return rest.length === 0 ? item.label : item.control === "yaml" ? `${item.label}: ${pathText(rest)}` : `${item.label} entry ${rest[0] + 1}`;
}

// findProblems maps each field to its problems, and null to those that belong to no field.
async function findProblems(draft) {
  const tree = draft.tree();
  const xr = closeGaps(tree);
  const found = new Map([[null, []]]);
  for (const field of draft.fields) found.set(field, await ownProblems(field, xr));

  const explained = new Set(draft.fields.filter((field) => found.get(field).length > 0));
  for await (const { path, message } of treeProblems(tree, draft.fields)) {
    const near = draft.fields.filter(({ item }) => startsWith(path, item.path) || (path.length > 1 && !item.fixed && startsWith(item.path, path)));
    if (!near.some((field) => explained.has(field))) found.get(near[0] ?? null).push({ message: `${subject(path, near[0]?.item)} ${message}` });
  }
  return found;
}
