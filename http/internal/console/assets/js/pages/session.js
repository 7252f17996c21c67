// One session: its heading and controls, above one of its tabs.

/** @import {Listener} from '../session/stream.js' */
/** @import {Page, Status, Visit} from '../types.js' */
import { getStatus, path, send } from '../api.js';
import { fill, h } from '../dom.js';
import { clock, modelName, spent } from '../format.js';
import { t, word } from '../language.js';
import { paced } from '../pacing.js';
import { link, tab } from '../router.js';
import { conversationTab } from '../session/conversation.js';
import { debugTab } from '../session/debug.js';
import { titleOf } from '../session/rows.js';
import { tasksTab } from '../session/tasks.js';
import { button, copyId, phaseBadge, report } from '../widgets.js';

const statusRestMs = 100;

/**
 * A tab follows the session with the listener. It is given each new status, and passes on any that it gets itself.
 * @callback Tab
 * @param {{status: Status, query: URLSearchParams, signal: AbortSignal, listener: Listener, changed: (status: Status) => void}} session
 * @returns {Promise<{element: HTMLElement, update: (status: Status) => void}>}
 */

/** @type {(visit: Visit) => Promise<Page>} */
export async function sessionPage({ params: [id, name], query, signal }) {
  let status = await getStatus(id, signal);
  const heading = h('div', 'heading');
  const offline = h('p', { className: 'banner', role: 'status', hidden: true }, t('The connection is lost. Trying again…'));
  /** @type {Awaited<ReturnType<Tab>> | undefined} */
  let view;

  /** @param {Status} now */
  function changed(now) {
    if (now.seq < status.seq) return;
    // What is on the page has been erased, and must go from it too.
    if (now.erased && !status.erased) return location.reload();
    status = now;
    fill(heading, ...headingOf(now, changed));
    view?.update(now);
  }
  const refresh = paced(statusRestMs, async () => changed(await getStatus(id, signal)), report);
  /** @type {Listener} */
  const listener = {
    event: refresh,
    connection(connected) {
      if (connected && !offline.hidden) refresh();
      offline.hidden = connected;
    },
  };

  const open = name === 'debug' ? debugTab : name === 'tasks' ? tasksTab : conversationTab;
  view = await open({ status, query, signal, listener, changed });
  changed(status);
  const here = path`sessions/${id}`;
  const tabs = h('nav', { className: 'tabs', ariaLabel: t('Views') },
    tab(here, t('Transcript'), !name),
    !status.erased && tab(`${here}/debug`, t('Debug'), name === 'debug'),
    tab(`${here}/tasks`, t('Tasks'), name === 'tasks'));
  return { title: titleOf(status), body: h('div', 'session', h('header', '', heading, tabs), offline, view.element) };
}

/** @type {(status: Status, changed: (status: Status) => void) => HTMLElement[]} */
function headingOf(status, changed) {
  const { sessionId: id, phase, retry } = status;
  /** @type {(route: string, label: string, className?: string) => HTMLElement} */
  const command = (route, label, className) => button(route, label, async () => {
    await send('POST', path`/sessions/${id}/${route}`);
    changed(await getStatus(id));
  }, className);
  const steerable = !status.erased && status.relation !== 'future';
  const facts = [
    modelName(status.model),
    status.permissions && word(status.permissions),
    spent(status.usage),
    status.workspace && link(path`workspaces/${status.workspace}`, '', t('Workspace')),
    status.parent && link(path`sessions/${status.parent}`, '', t('Parent session')),
    status.pending && t('{0} queued', status.pending),
    status.activeChildren && t('{0} at work for it', status.activeChildren),
  ];
  return [
    h('div', 'spacer',
      h('div', 'line', h('h1', { title: status.title }, titleOf(status)), phaseBadge(status), copyId(id)),
      h('p', 'facts', ...facts.filter(Boolean).flatMap((fact, i) => [i > 0 && ' · ', fact]))),
    h('div', 'row controls', ...(steerable ? [
      phase === 'running' && command('pause', t('Pause')),
      phase === 'paused' && command('resume-turn', t('Resume'), 'primary'),
      phase === 'stopped' ? command('restore', t('Restore'), 'primary') : command('stop', t('Stop')),
    ] : [])),
    h('p', 'problem', retry ? t('Attempt {0} failed. The next is due at {1}.', retry.attempt, clock(retry.at)) : status.error),
  ];
}
