const tokenKey = "tidegate-token";
const timeoutMs = 10_000;

export const token = {
  get: () => sessionStorage.getItem(tokenKey),
  set: (text) => sessionStorage.setItem(tokenKey, text),
  forget: () => sessionStorage.removeItem(tokenKey),
};

// Refusal is an answer other than 2xx, with the server's own words.
export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

// Headers take bytes, and a token may be any text.
const asBytes = (text) => String.fromCharCode(...new TextEncoder().encode(text));

// request takes a relative path, so that the page works under a proxy's prefix.
export async function request(path, { reviver, ...options } = {}) {
  const headers = token.get() ? { Authorization: `Bearer ${asBytes(token.get())}` } : {};
  const response = await fetch(path, { headers, cache: "no-store", signal: AbortSignal.timeout(timeoutMs), ...options });
  const text = await response.text();
  if (response.ok) return text && JSON.parse(text, reviver);
  const isOurs = response.headers.get("Content-Type") === "application/json";
  throw new Refusal(response.status, isOurs ? JSON.parse(text).error : `the answer was ${response.status}`);
}
