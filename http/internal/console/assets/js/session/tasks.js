// A session's third tab: the whole tree that it is in.

/** @import {Tab} from '../pages/session.js' */
/** @import {TreeNode} from '../types.js' */
import { get, path } from '../api.js';
import { fill, h } from '../dom.js';
import { t } from '../language.js';
import { poll } from '../pacing.js';
import { empty } from '../widgets.js';
import { sessionRows } from './rows.js';
import { follow } from './stream.js';

/** @type {Tab} */
export async function tasksTab({ status, signal, listener }) {
  const page = h('div', 'page');
  let drawn = '';
  async function draw() {
    /** @type {TreeNode} */
    const tree = await get(path`/sessions/${status.root ?? status.sessionId}/tree`, signal);
    if (drawn === JSON.stringify(tree)) return;
    drawn = JSON.stringify(tree);
    fill(page, sessionRows([tree], [], status.sessionId), !tree.children.length && empty(t('No other session works for this one.')));
  }
  await draw();
  poll(signal, draw);
  follow(status.sessionId, status.seq, signal, listener);
  return { element: h('div', 'scroller', page), update() {} };
}
