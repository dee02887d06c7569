import { spawn } from 'node:child_process';
import { once } from 'node:events';
import path from 'node:path';
import { text } from 'node:stream/consumers';

/** Options of one kubectl call. */
export interface KubectlOptions {
  /** Sent to stdin, for `-f -`. Anything but a string is sent as JSON, and an array as a `List`. */
  input?: string | object;
  /** Return the result of a failed call instead of throwing. */
  allowFailure?: boolean;
  signal?: AbortSignal;
}

/** What kubectl printed, and its exit code. */
export interface KubectlResult {
  code: number;
  stdout: string;
  stderr: string;
}

/** Runs the real kubectl. It throws with kubectl's message if the exit code is not 0. */
export type Kubectl = (args: readonly string[], options?: KubectlOptions) => Promise<KubectlResult>;

export function kubectlFor(program: string | undefined, kubeconfig: string): Kubectl {
  return async (args, { input, allowFailure = false, signal } = {}) => {
    if (!program) throw new Error('There is no kubectl beside kube-apiserver or on PATH.');
    const cacheDir = path.join(path.dirname(kubeconfig), 'kubectl-cache');
    const env = { ...process.env, KUBECONFIG: kubeconfig, KUBECACHEDIR: cacheDir, KUBERC: 'off' };
    const child = spawn(program, args, { env, signal });
    const body = Array.isArray(input) ? { apiVersion: 'v1', kind: 'List', items: input } : input;
    // kubectl may exit without reading; its own message then says more than EPIPE would.
    child.stdin.on('error', () => {}).end(typeof body === 'object' ? JSON.stringify(body) : body);
    const [stdout, stderr] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
    const code = child.exitCode ?? 1;
    if (code !== 0 && !allowFailure) throw new Error(`kubectl ${args.join(' ')} exited with ${code}: ${stderr.trim()}`);
    return { code, stdout, stderr };
  };
}
