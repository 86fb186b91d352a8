// The XR as a tree of Maps and arrays, and as YAML. Maps keep the schema's order and take any key.

// A Secret is a value that the page covers.
class Secret {
  constructor(text) {
    this.text = text;
  }
}

function toTree(value) {
  if (Array.isArray(value)) return value.map(toTree);
  if (value instanceof Secret || value === null || typeof value !== "object") return value;
  return new Map(Object.entries(value).map(([key, entry]) => [key, toTree(entry)]));
}

// put returns node, which may be absent, with value at path.
function put(node, [step, ...rest], value) {
  if (!step) return toTree(value);
  if (!step.isIndex) return (node ?? new Map()).set(step.key, put(node?.get(step.key), rest, value));
  const list = node ?? [];
  const index = Number(step.key);
  while (list.length < index) list.push(null);
  list[index] = put(list[index], rest, value);
  return list;
}

// Kubernetes reads YAML 1.1, in which these words are not strings.
const reserved = /^(y|n|yes|no|on|off|true|false|null)$/i;

function scalar(value) {
  if (typeof value !== "string") return String(value);
  if (/^[A-Za-z]([\w./@ -]|:(?=\w))*$/.test(value) && !value.endsWith(" ") && !reserved.test(value)) return value;
  return JSON.stringify(value).replace(
    /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g,
    (c) => "\\u" + c.charCodeAt(0).toString(16).padStart(4, "0"),
  );
}

// Text of several lines can be a literal block if no line hides something from the eye or the parser.
const fitsBlock = (value) =>
  typeof value === "string" && /^\S.*\n/.test(value) && !/\n\n$| $| \n|(?!\n)[\p{C}\u2028\u2029]/u.test(value);

// yamlParts gives the text of a Map or an array as [text, CSS class] pairs.
function* yamlParts(node, indent = "", first = indent) {
  let lead = first;
  for (const [key, value] of node.entries()) {
    const inList = Array.isArray(node);
    yield [lead];
    yield inList ? ["-"] : [scalar(key) + ":", "key"];
    lead = indent;

    const inner = indent + "  ";
    if (value instanceof Secret) {
      yield* [[" "], [scalar(value.text), "secret"], ["\n"]];
    } else if (value instanceof Map || Array.isArray(value)) {
      if ((value.size ?? value.length) === 0) yield [value instanceof Map ? " {}\n" : " []\n"];
      else yield* yamlParts(value, inner, inList ? " " : "\n" + inner);
    } else if (fitsBlock(value)) {
      const lines = value.replace(/\n$/, "").split("\n");
      yield [(value.endsWith("\n") ? " |\n" : " |-\n") + lines.map((line) => (line && inner + line) + "\n").join("")];
    } else {
      yield [" " + scalar(value) + "\n"];
    }
  }
}

