const tokenKey = "tidegate-token";
const timeoutMs = 5000;

export const token = {
  get: () => sessionStorage.getItem(tokenKey),
  set: (text) => sessionStorage.setItem(tokenKey, text),
  forget: () => sessionStorage.removeItem(tokenKey),
};

// Refusal is an answer other than 2xx, with the server's own words, or has the status 0 if there was none.
class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

// Headers take bytes, and a token may be any text.
const asBytes = (text) => String.fromCharCode(...new TextEncoder().encode(text));

// requestText takes a relative path, so that the page works under a proxy's prefix.
export async function requestText(path, options) {
  const headers = token.get() ? { Authorization: `Bearer ${asBytes(token.get())}` } : {};
  const unreachable = () => Promise.reject(new Refusal(0, "Tidegate has stopped or cannot be reached"));
  const response = await fetch(path, { headers, cache: "no-store", signal: AbortSignal.timeout(timeoutMs), ...options }).catch(unreachable);
  const text = await response.text().catch(unreachable);
  if (response.ok) return text;
  const isOurs = response.headers.get("Content-Type") === "application/json";
  throw new Refusal(response.status, isOurs ? JSON.parse(text).error : `the answer was ${response.status}`);
}

export async function request(path, { reviver, ...options } = {}) {
  const text = await requestText(path, options);
  return text && JSON.parse(text, reviver);
}
