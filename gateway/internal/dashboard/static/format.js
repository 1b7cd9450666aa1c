const formatter = (options) => new Intl.NumberFormat("en-US", options).format;

export const count = formatter({ maximumFractionDigits: 0 });
export const rounded = formatter({ maximumSignificantDigits: 3 });
export const compact = formatter({ notation: "compact", maximumSignificantDigits: 4 });
export const rate = (perSecond) => `${rounded(perSecond)}/s`;
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

// percent never rounds a loss away.
export function percent(share) {
  if (share > 0 && share < 0.01) return "under 1%";
  if (share > 0.99 && share < 1) return "over 99%";
  return `${Math.round(share * 100)}%`;
}

// share writes P, rounded down so that only no loss at all is 1.
export const share = (p) => (Math.floor(p * 1000 + 1e-6) / 1000).toFixed(3);

export function duration(seconds) {
  if (seconds < 1) return `${rounded(seconds * 1000)}\u00a0ms`;
  if (seconds < 120) return `${rounded(seconds)}\u00a0s`;
  return seconds < 7200 ? `${rounded(seconds / 60)}\u00a0min` : `${rounded(seconds / 3600)}\u00a0h`;
}

export function bytes(size) {
  const power = Math.min(Math.floor(Math.log2(Math.max(size, 1)) / 10), 3);
  return `${rounded(size / 1024 ** power)} ${["B", "KiB", "MiB", "GiB"][power]}`;
}

export const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
export const seconds = (date) => Date.parse(date) / 1000;

// clock gives the day too, unless it is today.
export function clock(unixSeconds) {
  const date = new Date(unixSeconds * 1000);
  const time = date.toLocaleTimeString("en-GB");
  return date.toDateString() === new Date().toDateString() ? time : `${date.toLocaleDateString("en-CA")} ${time}`;
}
