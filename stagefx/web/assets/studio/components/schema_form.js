// Form fields generated from the show file's JSON Schema. They edit a draft and preserve its other keys.

import { createElement } from "../../shared/dom.js";
import { capitalize } from "../../shared/text.js";
import { store, toArray } from "../store.js";
import { createLabeledControl } from "./widgets.js";

const DECIMAL_COMMA_PATTERN = /^[-+]?\d+,\d+$/;
const LIST_ITEM_PATTERN = /\s*"[^"]*"|[^,]+/g;

let datalistCount = 0;

/**
 * Return the object schemas that are allowed at `keyPath`, passing through lists, maps and unions.
 * The lookup uses YAML keys because the names under `$defs` are Python class names.
 */
export function findSchemas(...keyPath) {
  let schemas = [store.config.schema];
  for (const key of keyPath)
    schemas = schemas.flatMap((schema) => resolveObjectSchemas(schema.properties[key]));
  return schemas;
}

/** Return the first object schema that is allowed at `keyPath`. */
export const findSchema = (...keyPath) => findSchemas(...keyPath)[0];

/** Return `draft`, or undefined if it has no keys, so that JSON encoding omits it. */
export const omitIfEmpty = (draft) => (Object.keys(draft).length ? draft : undefined);

/** Create a control that edits `draft[key]`. `choices` restricts its values; `suggestions` does not. */
export function createField(objectSchema, draft, key, options = {}) {
  const { suggestions, onChange, label = capitalize(key.replaceAll("_", " ")) } = options;
  const schema = objectSchema.properties[key];
  const variants = listVariants(schema);
  const properties = {
    value: toArray(draft[key]).join(", "),
    title: schema.description?.replaceAll("`", ""),
    required: objectSchema.required?.includes(key),
    "aria-label": label,
    oninput({ target }) {
      const text = target.value.trim();
      if (text) draft[key] = parseInput(text, variants);
      else delete draft[key];
      onChange?.();
    },
  };
  const choices = options.choices ?? (variants[0].type === "boolean" ? ["true", "false"] : variants[0].enum);
  const control = choices
    ? createSelect(properties, choices, schema.default)
    : createTextInput(properties, suggestions, schema.default);
  return createLabeledControl(label, control);
}

/** Create a grid with a control for each of `keys` in `draft`, configured by `optionsByKey`. */
export function createFields(objectSchema, draft, keys, optionsByKey = {}) {
  return createElement(
    ".fields",
    {},
    keys.map((key) => createField(objectSchema, draft, key, optionsByKey[key])),
  );
}

function resolveReference(schema) {
  return store.config.schema.$defs[schema.$ref.split("/").pop()];
}

function resolveObjectSchemas(schema) {
  if (!schema) return [];
  if (schema.properties) return [schema];
  if (schema.$ref) return resolveObjectSchemas(resolveReference(schema));
  const children = schema.anyOf ?? schema.oneOf ?? [schema.items ?? schema.additionalProperties];
  return children.flatMap(resolveObjectSchemas);
}

function listVariants(schema) {
  if (schema.$ref) return listVariants(resolveReference(schema));
  return schema.anyOf?.flatMap(listVariants) ?? (schema.type === "null" ? [] : [schema]);
}

function parseInput(text, variants) {
  const isArray = (variant) => variant.type === "array";
  const isList = variants.every(isArray) || (variants.some(isArray) && text.includes(","));
  // A number with a decimal comma stays text, so that validation rejects it and does not read two integers.
  if (!isList || DECIMAL_COMMA_PATTERN.test(text)) return text;
  return (text.match(LIST_ITEM_PATTERN) ?? []).map((item) => item.trim()).filter(Boolean);
}

function createSelect(properties, choices, defaultValue) {
  const defaultText = defaultValue === undefined ? "" : `${defaultValue} (default)`;
  const values = [...new Set([...choices, properties.value])].filter(Boolean);
  return createElement(
    "select",
    properties,
    createElement("option", { value: "" }, defaultText),
    values.map((value) => createElement("option", { value }, value)),
  );
}

function createTextInput(properties, suggestions, defaultValue) {
  const placeholder = String(defaultValue ?? "");
  const input = createElement("input", { ...properties, placeholder, autocomplete: "off" });
  if (!suggestions?.length) return input;
  const id = `suggestions-${++datalistCount}`;
  input.setAttribute("list", id);
  return [
    input,
    createElement(
      "datalist",
      { id },
      suggestions.map((value) => createElement("option", { value })),
    ),
  ];
}
