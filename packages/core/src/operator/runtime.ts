import { SharedCache } from '../cache/cache.js';
import type { CachedKind } from '../cache/cached-kind.js';
import type { Client } from '../client/client.js';
import { ForbiddenError, UnauthorizedError } from '../client/errors.js';
import { ConnectionError, KubeconfigError } from '../connection/errors.js';
import type { ControllerOptions, RunningController, UntypedControllerOptions } from '../controller/options.js';
import { ControllerRunner, type ControllerHost } from '../controller/runner.js';
import { SeriesRecorder } from '../events/recorder.js';
import { messageOf, type Logger } from '../log/logger.js';
import type { KindName } from '../resource/kind.js';
import { abortable, onAbort } from '../time/abort.js';
import { formatDuration } from '../time/duration.js';
import { after } from '../time/timer.js';
import type { Extension, Runtime } from './extension.js';

type Task = (signal: AbortSignal) => void | Promise<void>;

interface Settings {
  name: string;
  namespaces: readonly string[] | undefined;
  extensions: readonly Extension[];
  client: Client;
  log: Logger;
}

// For the stop tasks and the last Events, after the work has had its grace period.
const LAST_WORDS = 5000;

/** The parts of one run of an operator, and the order in which they start and stop. */
export class OperatorRuntime implements Runtime {
  readonly name: string;
  readonly namespaces: readonly string[] | undefined;
  readonly extensions: readonly Extension[];
  readonly client: Client;
  readonly cache: SharedCache;
  readonly log: Logger;
  readonly events: SeriesRecorder;

  /** Asks the work to end. */
  readonly #stopping = new AbortController();
  /** Makes it end: no request of the extensions is sent after this. */
  readonly #halted = new AbortController();
  readonly #host: ControllerHost;
  readonly #controllers = new Set<ControllerRunner>();
  readonly #waitingTasks: Task[] = [];
  readonly #runningTasks = new Set<Promise<void>>();
  readonly #stopTasks: (() => void | Promise<void>)[] = [];
  #working = false;

  constructor({ name, namespaces, extensions, client, log }: Settings) {
    const bound = client.with({ fieldManager: name, signal: this.#halted.signal });
    this.name = name;
    this.namespaces = namespaces;
    this.extensions = extensions;
    this.log = log;
    this.cache = new SharedCache(bound, { namespaces, log });
    this.client = this.cache.client;
    this.events = new SeriesRecorder(bound, name, log);
    this.#host = { name, client: bound, cache: this.cache, log, events: this.events, signal: this.signal };
  }

  get signal(): AbortSignal {
    return this.#stopping.signal;
  }

  control<K extends KindName>(options: ControllerOptions<K>): RunningController<K> {
    this.signal.throwIfAborted();
    const runner = new ControllerRunner(this.#host, options as unknown as UntypedControllerOptions);
    this.#controllers.add(runner);
    onAbort(runner.stopped, () => this.#controllers.delete(runner));
    if (this.#working) runner.work();
    return runner as unknown as RunningController<K>;
  }

  work(task: Task): void {
    if (this.signal.aborted) return;
    if (!this.#working) return void this.#waitingTasks.push(task);
    const running: Promise<void> = this.#guard('A background task', () => task(this.signal)).then(
      () => void this.#runningTasks.delete(running),
    );
    this.#runningTasks.add(running);
  }

  onStop(task: () => void | Promise<void>): void {
    this.#stopTasks.push(task);
  }

  /** Sets up the extensions and fills their caches. It fails on what waiting cannot mend, such as a missing right. */
  async prepare(): Promise<void> {
    for (const extension of this.extensions) await abortable(Promise.resolve(extension.setup(this)), this.signal);
    await Promise.all([...this.#controllers].flatMap(({ views }) => views).map((view) => this.#fill(view)));
  }

  /** Lets the controllers and tasks run. */
  startWork(): void {
    if (this.#working || this.signal.aborted) return;
    this.#working = true;
    for (const task of this.#waitingTasks.splice(0)) this.work(task);
    for (const controller of this.#controllers) controller.work();
  }

  /** Ends everything. False if some work did not end within the grace period, and was abandoned. */
  async stop(gracePeriod: number): Promise<boolean> {
    this.#stopping.abort(new Error('the operator is stopping'));
    const work = Promise.all([
      ...Array.from(this.#controllers, (controller) => controller.stop()),
      ...this.#runningTasks,
    ]);
    const drained = await within(gracePeriod, work);
    if (!drained) this.log.warn(`Some work did not end within ${formatDuration(gracePeriod)}, and is abandoned`);
    const finished = await within(LAST_WORDS, this.#runStopTasks());
    this.cache.stop();
    this.#halted.abort(new Error('the operator has stopped'));
    return drained && finished;
  }

  async #runStopTasks(): Promise<void> {
    for (const task of this.#stopTasks.splice(0).reverse()) await this.#guard('A stop task', task);
    await this.events.flush();
  }

  async #fill(view: CachedKind): Promise<void> {
    try {
      await view.whenSynced({ signal: this.signal });
    } catch (error) {
      const unreachable = error instanceof ConnectionError && !error.sent;
      const refused =
        error instanceof ForbiddenError || error instanceof UnauthorizedError || error instanceof KubeconfigError;
      if (unreachable || refused || this.signal.aborted) throw error;
      // The server is in trouble with this kind. Its controller waits, and the others need not.
      this.log.warn(`${messageOf(error)}; trying again`);
    }
  }

  async #guard(what: string, task: () => void | Promise<void>): Promise<void> {
    try {
      await task();
    } catch (err) {
      if (err !== this.signal.reason) this.log.error({ err }, `${what} failed: ${messageOf(err)}`);
    }
  }
}

function within(millis: number, work: Promise<unknown>): Promise<boolean> {
  return new Promise((resolve) => {
    const cancel = after(millis, () => resolve(false));
    void work.then(() => resolve(true)).finally(cancel);
  });
}
