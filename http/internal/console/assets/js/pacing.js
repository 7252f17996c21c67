// Keeps repeated work from piling up.

/** @type {(ms: number) => Promise<void>} */
export const delay = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/**
 * Returns a trigger for work that runs one at a time, with a rest after each run. A trigger during a run brings one more.
 * @param {number} restMs
 * @param {() => Promise<unknown>} work
 * @param {(error: unknown) => void} failed
 * @returns {() => Promise<void>}
 */
export function paced(restMs, work, failed) {
  let busy = false;
  let wanted = false;
  return async () => {
    wanted = true;
    if (busy) return;
    for (busy = true; wanted; await delay(restMs)) {
      wanted = false;
      await work().catch(failed);
    }
    busy = false;
  };
}

/**
 * Repeats work while the tab can be seen. A failure is left to the next round.
 * @param {AbortSignal} signal
 * @param {() => Promise<unknown>} work
 */
export async function poll(signal, work) {
  const everyMs = 3000;
  for (await delay(everyMs); !signal.aborted; await delay(everyMs)) {
    if (!document.hidden) await work().catch(() => {});
  }
}
