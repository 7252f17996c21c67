// Tokens and cost over time.

/** @import {Page, Visit} from '../types.js' */
import { sql } from '../api.js';
import { barChart } from '../chart.js';
import { h } from '../dom.js';
import { compact, count, dollars, percent } from '../format.js';
import { locale, t } from '../language.js';
import { tab } from '../router.js';
import { empty, figures } from '../widgets.js';

const hourMs = 3_600_000;
const dayMs = 24 * hourMs;

const sums = 'count(*), sum(input_tokens), sum(cached_tokens), sum(output_tokens), total(cost_usd)';
const overTime = `SELECT CAST((at - ?1) / ?2 AS INTEGER) AS slot, ${sums} FROM audit_usage WHERE at >= ?1 GROUP BY slot`;
const byModel = `SELECT provider || '/' || model AS name, ${sums} FROM audit_usage WHERE at >= ?1 GROUP BY name ORDER BY 3 DESC`;

/** @typedef {[key: number | string, requests: number, input: number, cached: number, output: number, cost: number]} Sums */

/** @type {(visit: Visit) => Promise<Page>} */
export async function usagePage({ query, signal }) {
  const days = [1, 30, 90].find((n) => String(n) === query.get('days')) ?? 30;
  const [slots, slotMs] = days === 1 ? [24, hourMs] : [days, dayMs];
  const now = new Date();
  const from = now.setHours(days === 1 ? now.getHours() : 0, 0, 0, 0) - (slots - 1) * slotMs;
  const results = await Promise.all([sql(overTime, [from, slotMs], signal), sql(byModel, [from], signal)]);
  const [times, models] = results.map(({ rows }) => /** @type {Sums[]} */ (rows));

  const bars = Array.from({ length: slots }, (_, slot) => {
    const [, , input = 0, cached = 0, output = 0] = times.find(([key]) => key === slot) ?? [];
    const label = days === 1
      ? new Date(from + slot * slotMs).toLocaleTimeString(locale(), { hour: '2-digit', minute: '2-digit', hourCycle: 'h23' })
      : new Date(from + (slot + 0.5) * slotMs).toLocaleDateString(locale(), { month: 'short', day: 'numeric' });
    return { label, values: [cached, input - cached, output] };
  });
  /** @param {1 | 2 | 3 | 4 | 5} column */
  const total = (column) => models.reduce((sum, row) => sum + row[column], 0);
  /** @param {number} usd */
  const cost = (usd) => (usd ? dollars(usd) : '–');
  const names = [t('Requests'), t('Input'), t('Cached'), t('Output'), t('Cost')];

  return {
    title: t('Usage'),
    body: h('div', 'page',
      h('div', 'row', h('h1', 'spacer', t('Usage')), h('nav', { className: 'pills', ariaLabel: t('Period') },
        tab('usage?days=1', t('24 hours'), days === 1), ...[30, 90].map((n) => tab(`usage?days=${n}`, t('{0} days', n), days === n)))),
      h('section', 'card totals',
        figures([[names[0], count(total(1))], [names[1], compact(total(2))], [names[2], percent(total(3), total(2))], [names[3], compact(total(4))], [names[4], cost(total(5))]]),
        barChart(t('Tokens over time'), [t('Cached input'), t('Other input'), t('Output')], bars)),
      models.length
        ? h('div', { className: 'table-box framed', tabIndex: 0 }, h('table', '',
          h('thead', '', h('tr', '', h('th', '', t('Model')), ...names.map((name) => h('th', 'number', name)))),
          h('tbody', '', ...models.map(([name, requests, input, cached, output, usd]) => h('tr', '', h('td', '', String(name ?? '–')),
            ...[count(requests), count(input), percent(cached, input), count(output), cost(usd)].map((value) => h('td', 'number', value)))))))
        : empty(t('No model was asked in this period.'))),
  };
}
