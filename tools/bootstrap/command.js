import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';

/** @type {NodeJS.Signals[]} */
const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'];

/**
 * Runs a program and returns its exit code. A signal is passed on to it, and ends this process once it has gone.
 *
 * @param {string} program
 * @param {string[]} args
 * @param {import('node:child_process').SpawnOptions} options
 * @returns {Promise<number>}
 */
export async function runCommand(program, args, options) {
  const child = spawn(program, args, { stdio: 'inherit', ...options });
  /** @type {NodeJS.Signals | undefined} */
  let received;
  /** @param {NodeJS.Signals} signal */
  const forward = (signal) => void child.kill((received = signal));
  for (const signal of SIGNALS) process.on(signal, forward);
  try {
    await once(child, 'exit');
  } finally {
    for (const signal of SIGNALS) process.off(signal, forward);
  }
  if (received) process.exit(128 + constants.signals[received]);
  return child.exitCode ?? 1;
}
