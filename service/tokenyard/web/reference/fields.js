// A JSON Schema as a list of fields.

import { h, number, prose } from "../shared/dom.js";

const BOUNDS = { minimum: "at least", exclusiveMinimum: "above", maximum: "at most", maxLength: "longest" };

/** Returns a function from a schema to its list, or to null if it has no fields. */
export function fieldLister(components) {
  const nameOf = (schema) => schema.$ref.split("/").at(-1);
  const resolve = (schema) => (schema.$ref ? components[nameOf(schema)] : schema);

  function typeOf(schema) {
    if (schema.$ref) return resolve(schema).properties ? nameOf(schema) : typeOf(resolve(schema));
    if (schema.anyOf) return schema.anyOf.map(typeOf).join(" | ");
    if (schema.enum) return schema.enum.map((value) => JSON.stringify(value)).join(" | ");
    if (schema.prefixItems) return `[${schema.prefixItems.map(typeOf).join(", ")}]`;
    if (schema.type !== "array") return schema.type ?? "any";
    const item = typeOf(schema.items ?? {});
    return item.includes(" | ") ? `(${item})[]` : `${item}[]`;
  }

  /** The named objects that a value can be or hold. */
  function objectsIn(schema) {
    if (schema.$ref) return resolve(schema).properties ? [schema] : [];
    return (schema.anyOf ?? (schema.items ? [schema.items] : [])).flatMap(objectsIn);
  }

  // Filled when opened, because an object may hold its own kind.
  function nested(schema) {
    const details = h("details", {}, h("summary", {}, `Fields of ${nameOf(schema)}`));
    details.addEventListener("toggle", () => details.append(list(schema)), { once: true });
    return details;
  }

  function field(name, schema, required) {
    const variants = [schema, ...(schema.anyOf ?? [])];
    const description = variants.find((each) => each.description)?.description;
    const bounds = Object.entries(BOUNDS).flatMap(([key, words]) =>
      variants.filter((each) => key in each).map((each) => `${words} ${number(each[key])}`),
    );
    const notes = [typeOf(schema), ...bounds];
    if (schema.default != null) notes.push(`default ${JSON.stringify(schema.default)}`);
    if (required) notes.push("required");
    return [
      h("dt", {}, h("strong", { class: "code" }, name), " ", h("span", { class: "muted" }, notes.join(" · "))),
      h("dd", {}, prose(description), objectsIn(schema).map(nested)),
    ];
  }

  function list(schema) {
    const { properties, required = [] } = resolve(schema);
    if (!properties) return null;
    const fields = Object.entries(properties).map(([name, each]) => field(name, each, required.includes(name)));
    return h("dl", { class: "fields" }, fields);
  }

  return list;
}
