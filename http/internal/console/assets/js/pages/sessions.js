// The list of sessions, and the search through them.

/** @import {Child} from '../dom.js' */
/** @import {Hit, Page, Status, Visit} from '../types.js' */
import { get, getStatus, getWorkspaces, path } from '../api.js';
import { fill, h } from '../dom.js';
import { moment } from '../format.js';
import { t, word } from '../language.js';
import { paced, poll } from '../pacing.js';
import { link, remember } from '../router.js';
import { nest, sessionRows, titleOf } from '../session/rows.js';
import { button, empty, explain, select } from '../widgets.js';

const pageSize = 50;
const typingRestMs = 400;

/** @type {(visit: Visit) => Promise<Page>} */
export async function sessionsPage({ query, signal }) {
  const workspaces = await getWorkspaces(signal);
  const text = h('input', { type: 'search', name: 'q', maxLength: 500, value: query.get('q') ?? '', placeholder: t('Search messages, or paste an id'), ariaLabel: t('Search') });
  const phases = ['running', 'idle', 'paused', 'failed', 'stopped'].map((value) => [value, word(value)]);
  const phase = select('phase', t('Phase'), [['', t('All phases')], ...phases], query.get('phase'));
  const workspace = select('workspace', t('Workspace'), [['', t('All workspaces')], ...workspaces.map(({ id, title }) => [id, title])], query.get('workspace'));
  const results = h('div', 'stack');
  let pages = 1;
  let drawn = '';

  /**
   * Reads as many pages as the reader has asked for.
   * @template {{nextCursor?: string}} T
   * @param {string} route
   * @returns {Promise<T[]>}
   */
  async function read(route) {
    /** @type {T[]} */
    const all = [];
    for (let cursor = ''; all.length < pages && (cursor || !all.length); cursor = all.at(-1)?.nextCursor ?? '') {
      all.push(await get(route + path`&workspace=${workspace.value}&limit=${pageSize}&cursor=${cursor}`, signal));
    }
    return all;
  }

  /** @type {(last?: {nextCursor?: string}) => Child} */
  const more = (last) => last?.nextCursor && button('more', t('Show more'), () => {
    pages++;
    return redraw();
  }, 'more');

  async function draw() {
    const q = text.value.trim();
    /** @type {{sessions: Status[] | null, nextCursor?: string}[]} */
    const listed = /^[\da-f-]*$/i.test(q) ? await read(path`/sessions?phase=${phase.value || 'all'}&prefix=${q.toLowerCase()}`) : [];
    /** @type {{hits: Hit[], nextCursor?: string, incomplete: boolean}[]} */
    const found = /[\p{L}\p{N}]/u.test(q) ? await read(path`/search?q=${q}`) : [];
    const sessions = listed.flatMap((page) => page.sessions ?? []);
    const hits = await hitRows(found.flatMap((page) => page.hits), phase.value, signal);
    const state = JSON.stringify([q, phase.value, workspace.value, listed, found]);
    if (state === drawn) return;
    drawn = state;
    const filtered = q || phase.value || workspace.value;
    fill(results,
      sessions.length && sessionRows(nest(sessions), workspaces), more(listed.at(-1)),
      hits.length && h('ul', 'rows hits', ...hits), more(found.at(-1)),
      found[0]?.incomplete && h('p', 'muted', t('The index is still being built, so some messages may be missing.')),
      !sessions.length && !hits.length && empty(filtered ? t('Nothing matches.') : t('No sessions yet. Start one with “New session”.')));
  }

  const redraw = paced(typingRestMs, async () => {
    if (!signal.aborted) remember({ q: text.value, phase: phase.value, workspace: workspace.value });
    await draw();
  }, (error) => {
    drawn = '';
    fill(results, h('p', 'problem', explain(error)));
  });
  text.oninput = phase.onchange = workspace.onchange = () => {
    pages = 1;
    redraw();
  };
  await draw();
  poll(signal, async () => text.value || redraw());
  return {
    title: t('Sessions'),
    body: h('div', 'page',
      h('div', 'row', h('h1', 'spacer', t('Sessions')), link('sessions/new', 'button primary', t('New session'))),
      h('div', { className: 'row filters', role: 'search' }, text, phase, workspace),
      results),
  };
}

/** @type {(hits: Hit[], phase: string, signal: AbortSignal) => Promise<HTMLElement[]>} */
async function hitRows(hits, phase, signal) {
  const statuses = await Promise.all([...new Set(hits.map((hit) => hit.sessionId))].map((id) => getStatus(id, signal)));
  return hits.flatMap((hit) => {
    const status = statuses.find(({ sessionId }) => sessionId === hit.sessionId);
    if (!status || (phase && status.phase !== phase)) return [];
    return h('li', '', h('div', 'item', h('div', 'spacer',
      h('div', 'line', link(path`sessions/${hit.sessionId}?seq=${hit.seq}`, 'title', titleOf(status))),
      h('p', 'plain', hit.snippet),
      h('p', 'facts', `${moment(hit.at)} · ${word(hit.source)}`))));
  });
}
