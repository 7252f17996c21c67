// Follows a session's events. EventSource can't send the token as a header, so this reads the stream with fetch.

/** @import {Delta, LogEvent} from '../types.js' */
import { path, Refusal, request } from '../api.js';
import { delay } from '../pacing.js';

const firstRetryMs = 500;
const lastRetryMs = 8000;
// The server sends a comment every 15 seconds, so this much silence is a dead connection.
const silenceMs = 45_000;

/**
 * @typedef {object} Listener
 * @property {(event: LogEvent) => void} event
 * @property {(delta: Delta) => void} [delta]
 * @property {(connected: boolean) => void} [connection]
 */

/**
 * Calls the listener with each event after a sequence number, once and in order, until the signal aborts.
 * @param {string} id
 * @param {number} after
 * @param {AbortSignal} signal
 * @param {Listener} listener
 */
export async function follow(id, after, signal, listener) {
  for (let retryMs = firstRetryMs; !signal.aborted; ) {
    // A browser has six connections to a host for all of its tabs, so a hidden tab gives its own up.
    if (document.hidden) await new Promise((resolve) => document.addEventListener('visibilitychange', resolve, { once: true, signal }));
    const attempt = new AbortController();
    const hangUp = () => attempt.abort();
    signal.addEventListener('abort', hangUp, { signal: attempt.signal });
    document.addEventListener('visibilitychange', hangUp, { signal: attempt.signal });
    try {
      const headers = { Accept: 'text/event-stream', 'Last-Event-ID': String(after) };
      const response = await request(path`/sessions/${id}/events`, { headers, signal: attempt.signal });
      listener.connection?.(true);
      retryMs = firstRetryMs;
      for await (const frame of frames(response, hangUp)) {
        const data = JSON.parse(frame.data);
        if (frame.event === 'delta') {
          listener.delta?.(data);
        } else {
          after = data.seq;
          listener.event(data);
        }
      }
    } catch (error) {
      if (error instanceof Refusal && error.status === 404) return listener.connection?.(false);
    } finally {
      hangUp();
    }
    if (signal.aborted || document.hidden) continue;
    listener.connection?.(false);
    await delay(retryMs);
    retryMs = Math.min(2 * retryMs, lastRetryMs);
  }
}

/**
 * Reads frames as this server writes them: lines end in LF, and the data is one line.
 * @param {Response} response
 * @param {() => void} silent
 * @returns {AsyncGenerator<{event: string, data: string}>}
 */
async function* frames(response, silent) {
  if (!response.body) return;
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = '', event = ''; ; ) {
    const timer = setTimeout(silent, silenceMs);
    const { done, value } = await reader.read().finally(() => clearTimeout(timer));
    if (done) return;
    const lines = value.split('\n');
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? '';
    for (const line of lines) {
      if (line.startsWith('event: ')) event = line.slice('event: '.length);
      if (line.startsWith('data: ')) yield { event, data: line.slice('data: '.length) };
    }
  }
}
