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

export const unreachable = () => Promise.reject(new Refusal(0, "Tidegate has stopped or cannot be reached"));

// open takes a relative path, so that the page works under a proxy's prefix.
export async function open(path, { headers = {}, ...options } = {}) {
  if (token.get()) headers.Authorization = `Bearer ${asBytes(token.get())}`;
  const response = await fetch(path, { headers, cache: "no-store", signal: AbortSignal.timeout(timeoutMs), ...options }).catch(unreachable);
  if (response.ok) return response;
  const isOurs = response.headers.get("Content-Type") === "application/json";
  throw new Refusal(response.status, isOurs ? (await response.json().catch(unreachable)).error : `the answer was ${response.status}`);
}

export const requestText = async (path, options) => (await open(path, options)).text().catch(unreachable);

export async function request(path, options) {
  const text = await requestText(path, options);
  return text && JSON.parse(text);
}

// ignoreGone is for what another client may have removed between two requests.
export function ignoreGone(error) {
  if (error.status !== 404) throw error;
}
