import type { Cache, Children, Client, ConditionInput, EventInput, Logger, UntypedObject } from '@sdk/core';
import type { Edit } from '@sdk/core/internal';
import type { Change } from '../change/plan.js';
import type { Step } from '../define/handler.js';
import type { Cause } from '../define/options.js';
import type { Meter } from './meter.js';

/** Where a step runs, and where its output goes: a pass, a background task, or a test without a cluster. */
export interface Scene {
  readonly object: UntypedObject;
  readonly spec: unknown;
  readonly client: Client;
  readonly cache: Cache;
  readonly log: Logger;
  readonly memo: unknown;
  /** Aborts when the step should stop early. */
  readonly signal: AbortSignal;
  /** As `signal.aborted`, without making a signal. */
  readonly interrupted: boolean;
  /** Undefined unless metrics are served. */
  readonly meter?: Meter | undefined;
  event(event: EventInput): void;
  patch(id: string, edit: Edit<UntypedObject>): void;
  setCondition(id: string, condition: ConditionInput): void;
  result(step: Step, result: unknown): void;
}

/** What only the handlers of changes have, and share with their sub-handlers. */
export interface ChangeScene {
  readonly cause: Cause;
  change(): Change;
  children(id: string): Children & { prune(): Promise<void> };
  requeueAfter(millis: number): void;
}
