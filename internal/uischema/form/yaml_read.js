// Reads YAML with js-yaml, giving bare words the meaning that they have to Kubernetes.

// A Refusal says what is wrong with a person's text or file.
class Refusal extends Error {}

const maxValues = 200000;

// numberOf is undefined for a word that is no number.
function numberOf(word) {
  if (/^([-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))$/.test(word)) throw new Refusal("Kubernetes has no .inf or .nan; quote it to get a string");
  if (!/^[-+.\d]/.test(word)) return undefined;
  const [, sign, digits] = word.replaceAll("_", "").match(/^([-+]?)(.*)$/s);
  let size;
  if (/^(0x[\da-f]+|0o[0-7]+|0b[01]+|\d+)$/i.test(digits)) {
    size = BigInt(digits.replace(/^0(?=[0-7]+$)/, "0o"));
    if (size > 2n ** 53n) throw new Refusal("a whole number beyond 2^53 would be rounded; write it as a string");
  } else if (/^(\.\d+|\d+\.?\d*)(e[-+]?\d+)?$/i.test(digits)) {
    size = digits;
  }
  return Number.isFinite(Number(size)) ? Number(sign + size) : undefined;
}

const yamlType = (name, resolve, construct) => new jsyaml.Type("tag:yaml.org,2002:" + name, { kind: "scalar", resolve, construct });

const kubernetesYAML = jsyaml.FAILSAFE_SCHEMA.extend({
  implicit: [
    jsyaml.types.null,
    jsyaml.types.merge,
    yamlType("bool", (word) => /^([yYnN]|[Yy]es|YES|[Nn]o|NO|[Oo]n|ON|[Oo]ff|OFF|[Tt]rue|TRUE|[Ff]alse|FALSE)$/.test(word), (word) => /^(y|t|on)/i.test(word)),
    ...["int", "float"].map((name) => yamlType(name, (word) => numberOf(word) !== undefined, numberOf)),
  ],
});

// readYAML gives the documents that are not empty, as decoded JSON. It throws a Refusal, which quotes no
// line, since that may have a password.
function readYAML(text) {
  let documents;
  try {
    documents = jsyaml.loadAll(text, null, { schema: kubernetesYAML, maxDepth: 2 * model.maxDepth }).filter((value) => value !== null);
  } catch (error) {
    throw new Refusal(error.mark ? `line ${error.mark.line + 1}: ${error.reason}` : error.message);
  }
  // Aliases can make a short text into any number of values.
  let count = 0;
  const visit = (value, depth) => {
    if (++count > maxValues) throw new Refusal(`it has more than ${maxValues} values`);
    if (depth > model.maxDepth) throw new Refusal(`it nests more than ${model.maxDepth} levels deep`);
    if (value !== null && typeof value === "object") for (const entry of Object.values(value)) visit(entry, depth + 1);
  };
  for (const value of documents) visit(value, 0);
  return documents;
}
