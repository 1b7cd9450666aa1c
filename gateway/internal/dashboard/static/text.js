// Users' text, made legible. It stays text.

import { element } from "./dom.js";

// These would reorder or hide what follows them.
const invisible = /[\u0000-\u001f\u007f-\u009f\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]/g;
const escaped = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;

// isolated keeps right-to-left text from taking its neighbours along.
export const isolated = (text) => element("bdi", {}, text.replace(invisible, escaped));

function unescaped(text) {
  return text.replace(/\\(?:u([0-9a-f]{4})|.)/gi, (whole, digits) => {
    const character = digits && String.fromCharCode(parseInt(digits, 16));
    return character && !'"\\'.includes(character) ? character : whole;
  });
}

// legibleJSON takes a record, or the start of one. Each string reads in its own direction.
export function legibleJSON(json) {
  const node = element("span");
  json.split(/"((?:[^"\\]|\\.)*)("?)/).forEach((part, i) => node.append(...(i % 3 === 1 ? ['"', isolated(unescaped(part))] : [part])));
  return node;
}
