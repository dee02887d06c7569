import { once } from 'node:events';
import fs from 'node:fs';
import type net from 'node:net';
import os from 'node:os';
import path from 'node:path';
import { createClient, type Client, type ClientOptions } from '@sdk/core';
import { onTestFinished } from 'vitest';

type Fields = Record<string, unknown>;

/** The cluster and user entries of a test identity's kubeconfig. */
export function entriesOf({ kubeconfig }: { kubeconfig: string }) {
  const { clusters, users } = JSON.parse(fs.readFileSync(kubeconfig, 'utf8')) as {
    clusters: [{ cluster: { server: string; 'certificate-authority-data': string } }];
    users: [{ user: { token: string; 'client-certificate-data': string; 'client-key-data': string } }];
  };
  return { cluster: clusters[0].cluster, user: users[0].user };
}

export const fromBase64 = (data: string): string => Buffer.from(data, 'base64').toString();

export function kubeconfigOf(cluster: Fields, user: Fields, context: Fields = {}): Fields {
  return {
    'current-context': 'x',
    clusters: [{ name: 'c', cluster }],
    users: [{ name: 'u', user }],
    contexts: [{ name: 'x', context: { cluster: 'c', user: 'u', ...context } }],
  };
}

/** A folder that goes with the test, as a function that writes a file in it and gives its path. */
export function scratchFolder(): (name: string, content: string | Buffer | Fields) => string {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'opsdk-client-'));
  onTestFinished(() => fs.rmSync(folder, { recursive: true }));
  return (name, content) => {
    const file = path.join(folder, name);
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, typeof content === 'string' || Buffer.isBuffer(content) ? content : JSON.stringify(content));
    return file;
  };
}

/** A client that is closed with the test. */
export async function open(options: ClientOptions): Promise<Client> {
  const client = await createClient(options);
  onTestFinished(() => client.close());
  return client;
}

export function logIn(cluster: Fields, user: Fields, options: ClientOptions = {}): Promise<Client> {
  return open({ kubeconfig: scratchFolder()('config', kubeconfigOf(cluster, user)), ...options });
}

/** Who the server takes this client for. */
export async function whoIs(client: Client): Promise<{ username: string }> {
  const body = { apiVersion: 'authentication.k8s.io/v1', kind: 'SelfSubjectReview' };
  const answer = await client.request({
    method: 'POST',
    path: '/apis/authentication.k8s.io/v1/selfsubjectreviews',
    body,
  });
  return (answer as { status: { userInfo: { username: string } } }).status.userInfo;
}

/** Serves on loopback until the test ends, and gives `127.0.0.1:PORT`. */
export async function listen(server: net.Server): Promise<string> {
  const sockets: net.Socket[] = [];
  server.on('connection', (socket) => sockets.push(socket.on('error', () => undefined)));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return `127.0.0.1:${(server.address() as net.AddressInfo).port}`;
}

/** The error with which a call fails. */
export function failureOf(call: Promise<unknown>): Promise<Error> {
  return call.then(
    () => Promise.reject(new Error('The call did not fail')),
    (error: Error) => error,
  );
}
