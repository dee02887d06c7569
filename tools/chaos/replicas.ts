import { fork, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import type { Tally } from './tally.js';

const REPLICA = fileURLToPath(new URL('replica.js', import.meta.url));

/** Two operator processes. One that ends is started again, as a kubelet would. */
export class Replicas {
  /** All that they have logged, each line after its process id. */
  readonly log: string[] = [];
  /** How many ended by an uncaught error. Losing the Lease is no crash. */
  crashes = 0;
  readonly #running = new Set<ChildProcess>();
  readonly #kubeconfig: string;
  readonly #lease: number;
  readonly #tally: Tally;
  #leader: ChildProcess | undefined;
  #stopped = false;

  constructor(kubeconfig: string, lease: number, tally: Tally) {
    this.#kubeconfig = kubeconfig;
    this.#lease = lease;
    this.#tally = tally;
    this.#start();
    this.#start();
  }

  /** False if none leads. */
  killLeader(): boolean {
    return this.#leader?.kill('SIGKILL') ?? false;
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    await Promise.all(Array.from(this.#running, (child) => (child.kill('SIGKILL'), once(child, 'exit'))));
  }

  #start(): void {
    const env = { ...process.env, KUBECONFIG: this.#kubeconfig };
    const child = fork(REPLICA, [String(this.#lease)], { env, stdio: ['ignore', 'ignore', 'pipe', 'ipc'] });
    this.#running.add(child);
    if (child.stderr) createInterface(child.stderr).on('line', (line) => this.log.push(`${child.pid} ${line}\n`));
    child.on('message', (message) => {
      if (message === 'crashed') this.crashes++;
      if (message !== 'leading') return;
      this.#leader = child;
      this.#tally.add('leaders');
    });
    child.on('exit', () => {
      this.#running.delete(child);
      if (this.#leader === child) this.#leader = undefined;
      if (this.#stopped) return;
      this.#tally.add('restarts');
      this.#start();
    });
  }
}
