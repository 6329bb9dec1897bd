// The service's OpenAPI description as a page, with a form to try each route.

import { byId, make, request, token } from "./common.js";

const api = await (await request("openapi.json")).json();

// A schema as the outline of a JSON value.
function outline(schema) {
  if (schema.$ref) return outline(api.components.schemas[schema.$ref.split("/").pop()]);
  if (schema.properties) return Object.fromEntries(Object.entries(schema.properties).map(([name, each]) => [name, outline(each)]));
  if (schema.items) return [outline(schema.items)];
  const type = schema.type ?? schema.anyOf?.map((each) => each.type).join(" or ") ?? "object";
  return schema.description ? `${type}. ${schema.description}` : type;
}

function route(path, method, operation) {
  const content = operation.requestBody?.content ?? {};
  const example = content["application/json"]?.example;
  const files = content["multipart/form-data"] && make("input", { type: "file", multiple: "", "aria-label": "images" });
  const text = example && make("textarea", { rows: 9, "aria-label": "body" }, JSON.stringify(example, null, 2));
  const fields = (operation.parameters ?? []).map(({ name, schema }) => make("input", { name, value: schema.default }));
  const schema = operation.responses[200].content["application/json"].schema;
  const result = make("pre", { "aria-live": "polite" }, schema.$ref && JSON.stringify(outline(schema), null, 2));
  result.hidden = !schema.$ref;

  async function send() {
    const options = { method };
    if (text) Object.assign(options, { body: text.value, headers: { "content-type": "application/json" } });
    if (files) options.body = new FormData();
    for (const file of files?.files ?? []) options.body.append("images", file);
    result.hidden = false;
    try {
      const response = await request(`.${path}?${new URLSearchParams(fields.map((each) => [each.name, each.value]))}`, options);
      result.textContent = `${response.status}\n${JSON.stringify(await response.json(), null, 2)}`;
    } catch {
      result.textContent = "The service does not answer.";
    }
  }

  const flags = [
    token && '-H "Authorization: Bearer $ZSL_TOKEN"',
    files && "-F images=@photo.jpg",
    text && "--json @rows.json",
  ];
  return make(
    "section",
    {},
    make("h2", {}, `${method} ${path}`),
    make("p", {}, operation.description),
    make("pre", {}, ["curl", ...flags.filter(Boolean), new URL(`.${path}`, location).href].join(" ")),
    ...fields.map((field, at) => make("label", {}, `${field.name}: ${operation.parameters[at].description}`, field)),
    files,
    text,
    make("button", { class: "primary", onclick: send }, "Try it"),
    result,
  );
}

byId("docs").append(
  make("h1", {}, api.info.title),
  make("p", {}, `${api.info.description} For tools: `, make("a", { href: `openapi.json${location.search}` }, "openapi.json")),
  ...Object.entries(api.paths)
    .reverse()
    .flatMap(([path, methods]) => Object.entries(methods).map(([method, operation]) => route(path, method.toUpperCase(), operation))),
);
