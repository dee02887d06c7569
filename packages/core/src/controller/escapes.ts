import { isNewer } from '../cache/store.js';
import type { Client } from '../client/client.js';
import { NotFoundError } from '../client/errors.js';
import { messageOf, type Logger } from '../log/logger.js';
import type { Kind } from '../resource/kind.js';
import { keyOf, type KubeObject } from '../resource/object.js';
import { formatDuration } from '../time/duration.js';
import type { ObjectPass } from './object-pass.js';
import { backoff, type Outcome } from './queue.js';
import { hasFinalizer } from './update.js';

/**
 * How long after its finalizer an object can escape, and then how long its clean-up may take. The server ends a request
 * after a minute, and the rest is for a watch that is down.
 */
const PATIENCE = 300_000;
/** No event of the object itself can wake a clean-up that waits. */
const LOOK_AGAIN = 1000;

interface Suspect {
  /** The newest state that the server is known to have stored. */
  object: KubeObject;
  /** With the changes that came too late to be stored, such as the id of something that was made for it. */
  unstored: KubeObject | undefined;
  finalizers: string[];
  until: number;
  /** Set once the server has confirmed that it is gone. */
  deletionTimestamp?: string;
}

interface Dependencies {
  client: Client;
  log: Logger;
  signal: AbortSignal;
  /** Runs a pass over an object that is not on the server. */
  run(kind: Kind, object: KubeObject, failures: number): Promise<{ pass: ObjectPass; outcome: Outcome }>;
}

/**
 * Finalizes the objects that were deleted past a finalizer.
 *
 * The server looks for finalizers when a DELETE begins, and ignores one that is added before it ends
 * (kubernetes/kubernetes#77988). Both requests succeed, and the object goes without ever being marked as deleted.
 *
 * Only objects that this controller gave a finalizer a moment ago are suspects. Another may have been finalized by an
 * earlier leader, and a second clean-up could destroy what now belongs to a namesake.
 */
export class Escapes {
  readonly #dependencies: Dependencies;
  /** By key, oldest first. */
  readonly #suspects = new Map<string, Suspect>();

  constructor(dependencies: Dependencies) {
    this.#dependencies = dependencies;
  }

  /** Call before a finalizer is sent, as the answer may be lost. */
  suspect(object: KubeObject, finalizer: string): void {
    const now = performance.now();
    for (const [key, { until, deletionTimestamp }] of this.#suspects) {
      if (until > now) break;
      if (!deletionTimestamp) this.#suspects.delete(key);
    }
    const key = keyOf(object.metadata);
    const known = this.#of(object);
    const finalizers = [...new Set(known?.finalizers).add(finalizer)];
    this.#suspects.delete(key);
    this.#suspects.set(key, { object, unstored: undefined, ...known, finalizers, until: now + PATIENCE });
  }

  /** Takes a state that the server has stored. Returns whether the object is a suspect. */
  observe(object: KubeObject): boolean {
    const suspect = this.#of(object);
    if (!suspect) return false;
    if (object.metadata.deletionTimestamp) {
      this.#suspects.delete(keyOf(object.metadata));
      return false;
    }
    if (!isNewer(suspect.object.metadata.resourceVersion, object.metadata.resourceVersion)) suspect.object = object;
    return true;
  }

  /** Takes what an ordinary pass has learnt. */
  passEnded({ object, unstored }: ObjectPass): void {
    const suspect = this.#of(object);
    if (!suspect) return;
    suspect.unstored = unstored ?? suspect.unstored;
    // Of two equal states the cache's is kept, which takes no more memory.
    if (isNewer(object.metadata.resourceVersion, suspect.object.metadata.resourceVersion)) this.observe(object);
  }

  /** Whether an object of this key seems to have escaped. `cached` is what the cache now has under the key. */
  isOwed(key: string, cached: KubeObject | undefined): boolean {
    const suspect = this.#suspects.get(key);
    if (!suspect || suspect.object.metadata.uid === cached?.metadata.uid) return false;
    const held = suspect.finalizers.some((name) => hasFinalizer(suspect.object, name));
    if (held && (suspect.deletionTimestamp || suspect.until > performance.now())) return true;
    this.#suspects.delete(key);
    return false;
  }

  /** Works on the object that is owed. Gives undefined when that is over, and a namesake may have its turn. */
  async finalize(key: string, kind: Kind, failures: number): Promise<Outcome | undefined> {
    const suspect = this.#suspects.get(key) as Suspect;
    const log = this.#dependencies.log.child({ kind: kind.kind, object: key });
    const outcome = await this.#attempt(suspect, kind, failures, log).catch((error: unknown): Outcome => {
      if (!this.#dependencies.signal.aborted)
        log.warn(`Cannot tell whether it was deleted: ${messageOf(error)}; trying again`);
      return { type: 'retry', delay: Math.max(backoff(failures + 1), LOOK_AGAIN) };
    });
    const left = suspect.until - performance.now();
    if (outcome && left > 0) return { ...outcome, requeueAfter: Math.min(outcome.requeueAfter ?? left, left) };
    if (outcome) log.error(`Its clean-up did not end within ${formatDuration(PATIENCE)}, and is given up`);
    this.#suspects.delete(key);
    return undefined;
  }

  async #attempt(suspect: Suspect, kind: Kind, failures: number, log: Logger): Promise<Outcome | undefined> {
    if (!suspect.deletionTimestamp) {
      if (!(await this.#isGone(kind, suspect.object))) return undefined;
      log.warn('The API server deleted it without waiting for its finalizer, so it is cleaned up from its last state');
      suspect.deletionTimestamp = new Date().toISOString().replace(/\.\d+/, '');
      suspect.until = performance.now() + PATIENCE;
    }
    const last = suspect.unstored ?? suspect.object;
    const object = { ...last, metadata: { ...last.metadata, deletionTimestamp: suspect.deletionTimestamp } };
    const { pass, outcome } = await this.#dependencies.run(kind, object, failures);
    suspect.unstored = pass.unstored ?? object;
    if (outcome.type === 'retry' || outcome.requeueAfter !== undefined) return outcome;
    return pass.finalizerKept && !pass.failure ? { type: 'done', requeueAfter: LOOK_AGAIN } : undefined;
  }

  /** The cache also drops an object that has left its scope, or whose version is no longer served. */
  async #isGone(kind: Kind, { metadata: { name, namespace, uid } }: KubeObject): Promise<boolean> {
    // A list, because the 404 of a `get` would not tell a missing object from a missing version.
    const fieldSelector = `metadata.name=${name.replace(/[\\,=]/g, '\\$&')}`;
    try {
      const { client, signal } = this.#dependencies;
      const found = await client.list(kind, { namespace, fieldSelector, metadataOnly: true, signal });
      return !found.some(({ metadata }) => metadata.uid === uid);
    } catch (error) {
      if (error instanceof NotFoundError) return false;
      throw error;
    }
  }

  #of({ metadata }: KubeObject): Suspect | undefined {
    const suspect = this.#suspects.size > 0 ? this.#suspects.get(keyOf(metadata)) : undefined;
    return suspect?.object.metadata.uid === metadata.uid ? suspect : undefined;
  }
}
