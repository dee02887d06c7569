import type { ConditionInput, UntypedObject } from '@sdk/core';
import type { Edit } from '@sdk/core/internal';
import type { Progress, State, Task } from '../change/state.js';
import type { Handler } from '../define/handler.js';
import type { Entry } from '../delivery/courier.js';
import type { RemoteTarget } from '../delivery/target.js';

/** A change to the handled object that is not stored yet. */
export interface Output {
  id: string;
  change: Edit<UntypedObject> | ConditionInput;
  /** A write that held it has failed. */
  failed?: boolean;
}

/** A result that other objects have not received yet. */
export interface Parcel {
  targets: readonly RemoteTarget[];
  result: unknown;
  progress: Progress;
}

/** A timer or daemon of one object. */
export interface Worker {
  stop: AbortController;
  running: boolean;
  /** The digest of the spec on which it failed for good. */
  failedOn?: string | undefined;
}

const MOST_OUTPUTS = 1000;

/** What the process knows about one object beyond what is stored on it. */
export class Memory {
  /** Newer than the annotation, until that is written. */
  state: State | undefined;
  /** Tasks that need not outlive the process, by handler id: those of `resume` and `reconcile`. */
  readonly resumes = new Map<string, Task>();
  readonly reconciles = new Map<string, Task>();
  /** What went wrong outside of tasks, by handler id: a timer's or daemon's last attempt, or a write that was refused. */
  readonly failures = new Map<string, Progress>();
  /** The `create` and `update` tasks that are done, until that is stored. If their output is refused, they have failed. */
  finished: Map<string, Task> | undefined;
  outputs: Output[] = [];
  readonly parcels = new Map<string, Parcel>();
  /** Where each handler's last result went, so that it can be taken back. */
  readonly entries = new Map<string, Entry[]>();
  readonly workers = new Map<string, Worker>();
  memo: unknown;
  /** The pass's `lastChange` when the `reconcile` handlers were last given tasks. */
  reconciled = -1;
  /** The object's generation then. */
  reconciledGeneration: number | undefined;
  /** The `reconcile` handlers whose filters did not pass then. */
  unmatched: readonly Handler[] | undefined;
  /** The failure that we last showed in `Ready`. */
  shown: string | undefined;
  /** The handler whose `Ready` condition stands. */
  readyBy: string | undefined;
  /** What made `Ready` what it is has passed, outside of a pass. */
  readyIsStale = false;
  /** When the essence last changed. */
  changed = Date.now();
  /** Interrupts the handlers of the pass under way. */
  interrupt: ((reason: Error) => void) | undefined;

  addOutput(output: Output): void {
    // While the server takes no writes, a timer would pile up results without end.
    if (this.outputs.push(output) > MOST_OUTPUTS) this.outputs.shift();
  }

  /** Whether forgetting it would lose nothing. A settled object should cost no memory here. */
  get blank(): boolean {
    const maps = [this.resumes, this.reconciles, this.failures, this.parcels, this.entries, this.workers];
    return (
      !this.state &&
      !this.readyBy &&
      this.memo === undefined &&
      this.outputs.length === 0 &&
      maps.every(({ size }) => size === 0)
    );
  }
}
