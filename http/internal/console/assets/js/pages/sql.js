// Runs read-only SQL.

/** @import {Cell, Page, Rows, Visit} from '../types.js' */
import { path, sql } from '../api.js';
import { fill, h } from '../dom.js';
import { count, duration } from '../format.js';
import { locale, t } from '../language.js';
import { link } from '../router.js';
import { button, empty, form, select, submit } from '../widgets.js';

const pageRows = 200;
const cellCharacters = 400;

/** @type {string | undefined} The query outlasts a look at another page. */
let typed;

/**
 * In queries.sql, each query follows its title in English and in Chinese.
 * @param {AbortSignal} signal
 * @returns {Promise<{title: string, query: string}[]>}
 */
async function documentedQueries(signal) {
  const file = await (await fetch(new URL('../../queries.sql', import.meta.url), { signal })).text();
  return [...file.matchAll(/^-- (.+)\n-- (.+)\n([^]+?;)$/gm)].map(([, english, chinese, query]) => ({ title: locale() === 'en' ? english : chinese, query }));
}

/** @type {(visit: Visit) => Promise<Page>} */
export async function sqlPage({ signal }) {
  const queries = await documentedQueries(signal);
  const text = h('textarea', { name: 'query', className: 'mono', rows: 5, required: true, spellcheck: false, ariaLabel: t('Query'), value: typed ?? queries[0].query });
  const examples = select('example', t('Documented queries'), [['', t('Documented queries')], ...queries.map(({ title, query }) => [query, title])], text.value);
  const results = h('div', 'stack');

  const editor = form('card', async () => {
    // A query chosen while another runs would otherwise sit above the other's rows.
    let example;
    do {
      example = examples.value;
      fill(results);
      const began = performance.now();
      const rows = await sql(text.value, [], signal);
      fill(results, ...resultView(rows, Math.round(performance.now() - began)));
    } while (examples.value && examples.value !== example);
  }, examples, text, h('div', 'row', h('p', 'muted spacer', t('One statement that only reads. Ctrl+Enter runs it.')), submit(t('Run'))));

  text.oninput = () => {
    typed = text.value;
    examples.value = '';
  };
  examples.onchange = () => {
    if (!examples.value) return;
    typed = text.value = examples.value;
    editor.requestSubmit();
  };
  return { title: 'SQL', body: h('div', 'page wide', h('h1', '', 'SQL'), editor, results) };
}

/** @type {(result: Rows, tookMs: number) => HTMLElement[]} */
function resultView({ columns, rows, truncated }, tookMs) {
  if (!rows.length) return [empty(t('No rows.'))];
  const body = h('tbody');
  const more = button('more', t('Show more'), addRows, 'more');
  function addRows() {
    const next = rows.slice(body.rows.length, body.rows.length + pageRows);
    body.append(...next.map((row) => h('tr', '', ...row.map((value, i) => cell(columns[i], value)))));
    more.hidden = body.rows.length === rows.length;
  }
  addRows();
  const head = h('tr', '', ...columns.map((name, i) => h('th', rows.some((row) => isNumber(row[i])) ? 'number' : '', name)));
  return [
    h('p', { className: 'muted', role: 'status' }, t('Rows: {0} · {1}', count(rows.length), duration(tookMs)), truncated && ` · ${t('There is more than can be shown here.')}`),
    h('div', { className: 'table-box framed', tabIndex: 0 }, h('table', 'result', h('thead', '', head), body)),
    more,
  ];
}

/** @type {(value: Cell) => boolean} */
const isNumber = (value) => typeof value === 'number' || typeof value === 'bigint';

/** @type {(column: string, value: Cell) => HTMLElement} */
function cell(column, value) {
  if (value === null) return h('td', 'muted', 'NULL');
  if (isNumber(value)) return h('td', 'number', String(value));
  const text = typeof value === 'object' ? (value.real ?? `base64:${value.base64}`) : String(value);
  if (column === 'session_id' && /^[\da-f-]{36}$/.test(text)) return h('td', '', link(path`sessions/${text}`, 'mono', text));
  const element = h('td', text.length > 40 ? 'long' : '', text.slice(0, cellCharacters));
  if (text.length > cellCharacters) element.append('… ', button('all', t('Show more'), () => fill(element, text), 'text'));
  return element;
}
