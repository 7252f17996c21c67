// Requests to the API.

/** @import {Cell, Rows, Status, Workspace} from './types.js' */
import { t } from './language.js';
import { askForToken, token } from './token.js';

/** The console's own address, such as /remote-task/ui/. */
export const base = document.documentElement.dataset.base ?? '';
const prefix = base.slice(0, -'/ui/'.length);

/** An answer that is not a 2xx. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/**
 * A template tag that escapes the values put into an address.
 * @param {TemplateStringsArray} parts
 * @param {...(string | number)} values
 * @returns {string}
 */
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

/**
 * A header holds bytes, and the server compares them with the token's UTF-8.
 * @type {(text: string) => string}
 */
const bytes = (text) => String.fromCharCode(...new TextEncoder().encode(text));

/**
 * Sends a request, and sends it again once the reader has given the token that it lacked.
 * @param {string} route
 * @param {RequestInit} [init]
 * @returns {Promise<Response>}
 */
export async function request(route, init = {}) {
  for (;;) {
    const sent = token();
    const headers = new Headers(init.headers);
    if (sent) headers.set('Authorization', `Bearer ${bytes(sent)}`);
    const response = await fetch(prefix + route, { ...init, headers, cache: 'no-store' }).catch((error) => {
      throw init.signal?.aborted ? error : new Error(t('The server can’t be reached.'));
    });
    if (response.ok) return response;
    /** @type {{error?: string}} */
    const problem = await response.json().catch(() => ({}));
    if (response.status !== 401) throw new Refusal(response.status, problem.error ?? `HTTP ${response.status}`);
    await askForToken(sent);
  }
}

/**
 * @template T
 * @param {string} route
 * @param {AbortSignal} [signal]
 * @returns {Promise<T>}
 */
export const get = async (route, signal) => (await request(route, { signal })).json();

/** @type {(method: string, body: object) => RequestInit} */
const json = (method, body) => ({ method, headers: { 'Content-Type': 'application/json' }, body: JSON.stringify(body) });

/**
 * @template T
 * @param {'POST' | 'PUT' | 'DELETE'} method
 * @param {string} route
 * @param {object} [body]
 * @returns {Promise<T>}
 */
export const send = async (method, route, body) => (await request(route, body ? json(method, body) : { method })).json();

/** @type {(id: string, signal?: AbortSignal) => Promise<Status>} */
export const getStatus = (id, signal) => get(path`/sessions/${id}/status`, signal);

/** @type {(signal: AbortSignal) => Promise<Workspace[]>} */
export async function getWorkspaces(signal) {
  const all = [];
  for (let cursor = ''; ; ) {
    /** @type {{workspaces: Workspace[] | null, nextCursor?: string}} */
    const page = await get(path`/workspaces?limit=1000&cursor=${cursor}`, signal);
    all.push(...(page.workspaces ?? []));
    if (!page.nextCursor) return all;
    cursor = page.nextCursor;
  }
}

/**
 * Keeps the digits of an integer that a double would round.
 * @type {(key: string, value: unknown, context?: {source?: string}) => unknown}
 */
const exact = (_, value, context) =>
  typeof value === 'number' && !Number.isSafeInteger(value) && context?.source?.match(/^-?\d+$/) ? BigInt(context.source) : value;

/** @type {(query: string, params: Cell[], signal: AbortSignal) => Promise<Rows>} */
export async function sql(query, params, signal) {
  const response = await request('/sql', { ...json('POST', { query, params }), signal });
  return JSON.parse(await response.text(), exact);
}
