// A chart of stacked bars.

import { h, svg } from './dom.js';
import { compact, count } from './format.js';

const height = 260;
const margin = { top: 12, right: 8, bottom: 26, left: 48 };
const gridLines = 4;
const labelPixels = 64;

/** @typedef {{label: string, values: number[]}} Bar */

/**
 * The chart is drawn at its real width, so that its text keeps its size on a phone.
 * @param {string} title
 * @param {string[]} series
 * @param {Bar[]} bars
 * @returns {HTMLElement}
 */
export function barChart(title, series, bars) {
  const plot = h('div', 'plot');
  new ResizeObserver(() => plot.clientWidth && plot.replaceChildren(draw(title, series, bars, plot.clientWidth))).observe(plot);
  return h('figure', 'chart', plot, h('figcaption', '', ...series.map((name, i) => h('span', '', h('i', `series-${i}`), name))));
}

/** @type {(title: string, series: string[], bars: Bar[], width: number) => SVGElement} */
function draw(title, series, bars, width) {
  const tallest = Math.max(gridLines, ...bars.map(({ values }) => values.reduce((sum, value) => sum + value)));
  const magnitude = 10 ** Math.floor(Math.log10(tallest / gridLines));
  const step = magnitude * ([1, 2, 5].find((factor) => factor * magnitude * gridLines >= tallest) ?? 10);
  const lines = Math.ceil(tallest / step);
  /** @param {number} value */
  const y = (value) => height - margin.bottom - (value / (step * lines)) * (height - margin.top - margin.bottom);
  const slot = (width - margin.left - margin.right) / bars.length;
  const labelEvery = Math.ceil((1.5 * labelPixels) / slot);

  const chart = svg('svg', { width, height, role: 'img', 'aria-label': title });
  for (let value = 0; value <= step * lines; value += step) {
    chart.append(
      svg('line', { x1: margin.left, x2: width - margin.right, y1: y(value), y2: y(value) }),
      svg('text', { x: margin.left - 8, y: y(value) + 4, 'text-anchor': 'end' }, compact(value)));
  }
  bars.forEach(({ label, values }, i) => {
    const x = margin.left + i * slot;
    const group = svg('g', {}, svg('title', {}, [label, ...values.map((value, j) => `${series[j]}: ${count(value)}`)].join('\n')));
    let below = 0;
    values.forEach((value, j) => {
      if (value > 0) group.append(svg('rect', { class: `series-${j}`, x: x + slot * 0.15, width: slot * 0.7, y: y(below + value), height: y(below) - y(below + value) }));
      below += value;
    });
    chart.append(group);
    if ((bars.length - 1 - i) % labelEvery === 0) {
      chart.append(svg('text', { x: Math.min(x + slot / 2, width - labelPixels / 2), y: height - 6, 'text-anchor': 'middle' }, label));
    }
  });
  return chart;
}
