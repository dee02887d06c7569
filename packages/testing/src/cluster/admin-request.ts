import type { IncomingMessage } from 'node:http';
import https from 'node:https';
import { text } from 'node:stream/consumers';
import type { ClusterState } from './state.js';

interface RequestOptions {
  body?: object;
  headers?: Record<string, string>;
  /** A status code that is no error. */
  tolerate?: number;
}

/**
 * One plain request as admin. Set-up does not go through the SDK's client, so that it works before the server is ready,
 * sees exactly what the server says, and leaves that client's discovery cache as cold as a user's would be.
 */
export async function adminRequest<T = unknown>(
  { server, adminToken, authority }: ClusterState,
  method: string,
  path: string,
  { body, headers, tolerate }: RequestOptions = {},
): Promise<T> {
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    const all = { authorization: `Bearer ${adminToken}`, 'content-type': 'application/json', ...headers };
    const options = { method, headers: all, ca: authority.cert, agent: false, signal: AbortSignal.timeout(60_000) };
    https
      .request(server + path, options, resolve)
      .on('error', reject)
      .end(body && JSON.stringify(body));
  });
  const answer = await text(response);
  const parsed: unknown = response.headers['content-type']?.includes('json') ? JSON.parse(answer) : answer;
  const code = response.statusCode ?? 0;
  if (code < 300 || code === tolerate) return parsed as T;
  throw new Error(`${method} ${path}: ${code} ${(parsed as { message?: string }).message ?? answer}`);
}
