// The reader's language. A phrase's key is its English text.

import { phrases } from './chinese.js';
import { words } from './words.js';

let chinese = (localStorage.getItem('remote-task.language') ?? navigator.language).startsWith('zh');

/** @returns {'en' | 'zh-CN'} */
export const locale = () => (chinese ? 'zh-CN' : 'en');

export function switchLanguage() {
  chinese = !chinese;
  localStorage.setItem('remote-task.language', chinese ? 'zh' : 'en');
}

/**
 * @param {keyof typeof phrases} phrase
 * @param {...(string | number)} values They take the places of {0}, {1} and so on.
 * @returns {string}
 */
export const t = (phrase, ...values) => (chinese ? phrases[phrase] : phrase).replace(/\{(\d)\}/g, (_, i) => String(values[i]));

/**
 * @param {string} value One of the API's enumerated values. An unknown one is shown as it is.
 * @returns {string}
 */
export const word = (value) => (Object.hasOwn(words, value) ? words[value][chinese ? 1 : 0] : value);
