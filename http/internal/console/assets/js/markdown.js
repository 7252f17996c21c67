// The only place where a string becomes elements: HTML that the server has rendered from Markdown.

import { send } from './api.js';
import { h } from './dom.js';

// A batch stays below the default limit on a body even if every character takes six bytes.
const batchTexts = 200;
const batchCharacters = 150_000;
const longestText = 64 << 10;

/** @typedef {{createHTML: (html: string) => string}} Policy */
/** @type {Policy} */
const rules = { createHTML: (html) => html };
const { trustedTypes } = /** @type {{trustedTypes?: {createPolicy: (name: string, rules: Policy) => Policy}}} */ (globalThis);
const policy = trustedTypes?.createPolicy('markdown', rules) ?? rules;

/** @type {Map<HTMLElement, string>} */
const waiting = new Map();
let flushed = Promise.resolve();

/** @type {(element: HTMLElement, text: string) => void} */
const showPlain = (element, text) => element.replaceChildren(h('p', 'plain', text));

/**
 * Returns an element that shows the text as it is, and as Markdown once the server has answered.
 * @param {string} text
 * @returns {HTMLElement}
 */
export function markdown(text) {
  const element = h('div', 'markdown');
  showPlain(element, text);
  setMarkdown(element, text);
  return element;
}

/**
 * Changes the text. The old one stays until the new one is rendered.
 * @param {HTMLElement} element
 * @param {string} text
 * @returns {Promise<void>}
 */
export function setMarkdown(element, text) {
  if (waiting.size === 0) flushed = flushed.then(flush);
  waiting.set(element, text);
  return flushed;
}

/** @returns {Promise<void>} Resolves when every text given so far is rendered. */
export const rendered = () => flushed;

async function flush() {
  const all = [...waiting];
  waiting.clear();
  /** @type {[HTMLElement, string][]} */
  let batch = [];
  let size = 0;
  for (const [element, text] of all) {
    if (text.length > longestText) {
      showPlain(element, text);
      continue;
    }
    if (batch.length === batchTexts || size + text.length > batchCharacters) {
      await render(batch);
      [batch, size] = [[], 0];
    }
    batch.push([element, text]);
    size += text.length;
  }
  if (batch.length) await render(batch);
}

/** @param {[HTMLElement, string][]} batch */
async function render(batch) {
  try {
    /** @type {{html: string[]}} */
    const { html } = await send('POST', '/ui/markdown', { texts: batch.map(([, text]) => text) });
    batch.forEach(([element], i) => (element.innerHTML = policy.createHTML(html[i])));
  } catch {
    for (const [element, text] of batch) showPlain(element, text);
  }
}
