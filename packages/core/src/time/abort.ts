import { setMaxListeners } from 'node:events';

const nothing = (): void => undefined;

/** Calls `listener` when the signal aborts, at once if it has. Returns a function that stops listening. */
export function onAbort(signal: AbortSignal | undefined, listener: (reason: Error) => void): () => void {
  if (!signal) return nothing;
  const call = (): void => listener(signal.reason as Error);
  if (signal.aborted) {
    call();
    return nothing;
  }
  // One signal often guards hundreds of requests, which Node would report as a leak.
  setMaxListeners(0, signal);
  signal.addEventListener('abort', call, { once: true });
  return () => signal.removeEventListener('abort', call);
}

/**
 * A controller that also aborts with any of `parents`. Aborting it detaches it from them, so always do that in the
 * end. `AbortSignal.any` is no substitute: on Node 20 it leaks on a long-lived parent.
 */
export function childController(...parents: (AbortSignal | undefined)[]): AbortController {
  const controller = new AbortController();
  const forget = parents.map((parent) => onAbort(parent, (reason) => controller.abort(reason)));
  onAbort(controller.signal, () => forget.forEach((detach) => detach()));
  return controller;
}

/** Settles as `work` does, or rejects with the signal's reason. The work itself goes on. */
export async function abortable<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  if (!signal) return work;
  let forget = nothing;
  try {
    return await new Promise<T>((resolve, reject) => {
      work.then(resolve, reject);
      forget = onAbort(signal, reject);
    });
  } finally {
    forget();
  }
}
