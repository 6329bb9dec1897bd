// What the pages share. Names and texts enter a page only as text nodes and attributes, never as markup.

export const token = new URLSearchParams(location.search).get("token") ?? "";
export const byId = (id) => document.getElementById(id);
export const count = (number) => number.toLocaleString("en");
export const percent = (share) => `${Math.round(100 * share)}%`;

const SVG = new Set(["line", "text", "polygon", "polyline", "circle"]);

export function make(tag, attributes = {}, ...children) {
  const element = SVG.has(tag) ? document.createElementNS(byId("curve").namespaceURI, tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else element.setAttribute(name, value);
  }
  element.append(...children.filter(Boolean));
  return element;
}

export function request(path, options = {}) {
  const authorization = token ? { authorization: `Bearer ${token}` } : {};
  return fetch(path, { ...options, headers: { ...options.headers, ...authorization } });
}

// A GET, or with a body a POST. A thrown error has a sentence for the user, and `offline` if trying again may help.
export async function api(path, body) {
  const post = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
  const response = await request(`api/${path}`, body ? post : {}).catch(() => null);
  if (response?.ok) return response.json();
  if (!response || response.status === 401) {
    const message = "zsl label has stopped. Every label marked as saved is on the disk. Start it again, and open the address that it prints.";
    throw Object.assign(new Error(message), { offline: true });
  }
  const refusal = await response.json().catch(() => ({}));
  throw new Error(refusal.detail ?? "Something went wrong in zsl label. Its terminal says what.");
}
