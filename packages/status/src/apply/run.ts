import { ApiError, ConnectionError, UnauthorizedError, type Client, type UntypedObject } from '@sdk/core';
import { mapConcurrently, sleep } from '@sdk/core/internal';
import { ownerAnnotation } from '../inventory/format.js';
import { Inventory, type InventoryName } from '../inventory/inventory.js';
import { LiveObjects } from '../live/live-objects.js';
import type { Subject } from '../live/targets.js';
import { createReaders } from '../readers/readers.js';
import { patienceOf, settle, type Goal, type Patience, type PatienceOptions } from '../wait/settle.js';
import { Tracker } from '../wait/tracker.js';
import { annotation } from './annotations.js';
import { ApplyError, type ApplyEvent, type ObjectResult, type WaitOutcome } from './events.js';
import { batchesOf, type Node } from './graph.js';

/** Options of `destroy`, which `apply` has too. `timeout` counts for each wave. */
export interface DestroyOptions extends PatienceOptions {
  /** The ConfigMap that lists the objects: its name, or more. */
  inventory: string | InventoryName;
  /** Which existing objects may be changed or deleted beside the inventory's own: `none` (default), `unowned` or `all`. */
  adopt?: 'none' | 'unowned' | 'all' | undefined;
  /** Default: true. Without it, only objects that others depend on are waited for. */
  wait?: boolean | undefined;
  /** Changes nothing and waits for nothing. With `true` or `server`, the server checks each apply. */
  dryRun?: boolean | 'client' | 'server' | undefined;
  /** How deletion treats dependents. Default: `Background`. */
  propagationPolicy?: 'Background' | 'Foreground' | 'Orphan' | undefined;
  /** The most writes under way at once. Default: 32. */
  concurrency?: number | undefined;
  onEvent?: ((event: ApplyEvent) => void) | undefined;
}

/** What the steps of one `apply` or `destroy` share. */
export class Run {
  readonly client: Client;
  readonly options: DestroyOptions;
  readonly live: LiveObjects;
  readonly tracker: Tracker;
  readonly inventory: Inventory;
  readonly results = new Map<string, ObjectResult>();
  /** Members that the final inventory does not list. */
  readonly released = new Set<string>();
  readonly #patience: Patience;

  private constructor(client: Client, options: DestroyOptions, live: LiveObjects, inventory: Inventory) {
    this.client = client;
    this.options = options;
    this.live = live;
    this.inventory = inventory;
    this.#patience = patienceOf(options);
    this.tracker = new Tracker(live, options.readers ?? createReaders());
    this.tracker.listen(({ ref }, { status }, changed) => {
      const { apiVersion: _apiVersion, kind: _kind, namespace: _namespace, name: _name, ...verdict } = status;
      if (changed) this.emit({ type: 'status', object: ref, verdict });
    });
  }

  /** Does the work, and gives the results or throws them in an ApplyError. */
  static async of(outer: Client, options: DestroyOptions, work: (run: Run) => Promise<void>): Promise<ObjectResult[]> {
    checkOptions(options);
    const live = new LiveObjects(outer, options);
    try {
      const client = outer.with({ signal: live.signal });
      const run = new Run(client, options, live, await Inventory.open(client, options.inventory));
      await work(run);
      const results = [...run.results.values()];
      if (results.some(({ ok }) => !ok)) throw new ApplyError(results);
      return results;
    } finally {
      live.close();
    }
  }

  /** Whether `failFast` has ended the run. */
  get halted(): boolean {
    return this.#patience.failFast && this.#failed;
  }

  #failed = false;

  emit(event: ApplyEvent): void {
    this.options.onEvent?.(event);
  }

  record(
    { id, ref }: Pick<Subject, 'id' | 'ref'>,
    result: Pick<ObjectResult, 'action' | 'outcome' | 'message' | 'ok'>,
  ): void {
    const { action: type, outcome, message, ok } = result;
    this.results.set(id, { ...ref, ...result });
    if (!ok) this.#failed = true;
    this.emit({ type, object: ref, outcome, message } as ApplyEvent);
  }

  /** Acts on a sorted wave, in parallel as far as the order of kinds allows. */
  async wave<N extends Node>(
    action: ObjectResult['action'],
    nodes: readonly N[],
    act: (node: N) => Promise<void>,
  ): Promise<void> {
    const objects = nodes.map(({ ref }) => ref);
    this.emit({ type: 'step', action, state: 'started', objects });
    for (const batch of batchesOf(nodes)) await mapConcurrently(batch, this.options.concurrency ?? 32, act);
    this.emit({ type: 'step', action, state: 'finished', objects });
  }

  /** Waits, and adds how that ended to each object's result. */
  async waitFor(goals: readonly Goal[]): Promise<void> {
    if (goals.length === 0 || this.options.dryRun) return;
    const objects = goals.map(({ subject }) => subject.ref);
    this.emit({ type: 'step', action: 'wait', state: 'started', objects });
    const { progress, timedOut } = await settle(this, goals, this.#patience);
    for (const { subject } of goals) {
      const [result, reached] = [this.results.get(subject.id), progress.get(subject.id)];
      if (!result || !reached) continue;
      const { state, status } = reached;
      const outcome: WaitOutcome = state === 'pending' ? (timedOut ? 'timedOut' : 'abandoned') : state;
      Object.assign(result, { wait: outcome, status: status.status, message: status.message, ok: state === 'reached' });
      if (!result.ok) this.#failed = true;
      this.emit({ type: 'wait', object: subject.ref, outcome, message: status.message });
    }
    this.emit({ type: 'step', action: 'wait', state: 'finished', objects });
  }

  /** Why this run may not touch a live object, if it may not. */
  foreign(object: UntypedObject): string | undefined {
    const owner = annotation(object, ownerAnnotation);
    const { adopt = 'none' } = this.options;
    if (owner === this.inventory.id || adopt === 'all' || (!owner && adopt === 'unowned')) return undefined;
    return owner
      ? `it belongs to the inventory "${owner}". To take it over, set adopt to "all"`
      : 'it exists, and belongs to no inventory. To take it over, set adopt to "unowned"';
  }

  /** Sends a request that is safe to repeat, again if the connection breaks or `isPassing` says so. */
  async send<T>(request: () => Promise<T>, isPassing: (error: unknown) => boolean = () => false): Promise<T> {
    for (let attempt = 0; ; attempt++) {
      try {
        return await request();
      } catch (error) {
        if (attempt === 5 || !(error instanceof ConnectionError || isPassing(error))) throw error;
        await sleep(100 * 2 ** attempt, this.live.signal);
      }
    }
  }
}

/** The server refused this one object. Any other error ends the run: it would be the same for all the rest. */
export function isRefusal(error: unknown): error is ApiError {
  return error instanceof ApiError && !(error instanceof UnauthorizedError);
}

function checkOptions(options: DestroyOptions): void {
  if (!options?.inventory)
    throw new TypeError('The option "inventory" is missing: name the ConfigMap that lists the objects');
  const choices = {
    adopt: ['none', 'unowned', 'all'],
    dryRun: [true, false, 'client', 'server'],
    propagationPolicy: ['Background', 'Foreground', 'Orphan'],
  };
  for (const [name, allowed] of Object.entries<unknown[]>(choices)) {
    const value = options[name as keyof typeof choices];
    if (value === undefined || allowed.includes(value)) continue;
    throw new RangeError(`${name}: expected one of ${allowed.join(', ')}, not ${JSON.stringify(value)}`);
  }
  const { concurrency = 1 } = options;
  if (!Number.isInteger(concurrency) || concurrency < 1)
    throw new RangeError('concurrency: expected a whole number above 0');
}
