// Shows a change line by line.

import { h } from '../dom.js';
import { visible } from '../format.js';

// Past this many pairs of lines, the old text is shown removed and the new one added.
const maxPairs = 1_000_000;

/** @type {(text: string) => string[]} */
const linesOf = (text) => (text ? text.replace(/\n$/, '').split('\n') : []);

/**
 * @param {string} before
 * @param {string} after
 * @returns {HTMLElement}
 */
export function diff(before, after) {
  const [a, b] = [linesOf(before), linesOf(after)];
  const comparable = a.length * b.length <= maxPairs;
  // shared[i][j] is the length of the longest common subsequence of a from i and b from j.
  const shared = comparable ? Array.from({ length: a.length + 1 }, () => new Uint16Array(b.length + 1)) : [];
  for (let i = shared.length - 2; i >= 0; i--) {
    for (let j = b.length - 1; j >= 0; j--) {
      shared[i][j] = a[i] === b[j] ? shared[i + 1][j + 1] + 1 : Math.max(shared[i + 1][j], shared[i][j + 1]);
    }
  }
  const element = h('pre', { className: 'diff', tabIndex: 0 });
  /** @type {(tag: 'span' | 'del' | 'ins', sign: string, line: string) => void} */
  const add = (tag, sign, line) => element.append(h(tag, '', visible(`${sign} ${line}\n`)));
  for (let i = 0, j = 0; i < a.length || j < b.length; ) {
    if (comparable && a[i] === b[j]) {
      add('span', ' ', a[i++]);
      j++;
    } else if (j === b.length || (i < a.length && (!comparable || shared[i + 1][j] >= shared[i][j + 1]))) {
      add('del', '-', a[i++]);
    } else {
      add('ins', '+', b[j++]);
    }
  }
  return element;
}
