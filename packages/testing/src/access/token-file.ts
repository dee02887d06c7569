import fs from 'node:fs';
import { adminRequest } from '../cluster/admin-request.js';
import type { ClusterState } from '../cluster/state.js';
import { eventually } from '../eventually.js';
import type { ServiceAccountIdentity } from './identity.js';
import { freshPath } from './kubeconfig.js';

type TokenFile = Pick<ServiceAccountIdentity, 'tokenFile' | 'token' | 'rotateToken'>;

/** Each token is bound to a Secret of its own, because deleting that is the only way to revoke one. */
export async function createTokenFile(state: ClusterState, namespace: string, name: string): Promise<TokenFile> {
  const tokenFile = freshPath(state.folder, 'token');
  const home = `/api/v1/namespaces/${namespace}`;

  async function issue(): Promise<{ token: string; anchor: string }> {
    const body = { metadata: { generateName: 'opsdk-token-' } };
    const anchor = (await adminRequest<{ metadata: { name: string } }>(state, 'POST', `${home}/secrets`, { body }))
      .metadata.name;
    const spec = { expirationSeconds: 86_400, boundObjectRef: { apiVersion: 'v1', kind: 'Secret', name: anchor } };
    const path = `${home}/serviceaccounts/${name}/token`;
    const { token } = (await adminRequest<{ status: { token: string } }>(state, 'POST', path, { body: { spec } }))
      .status;
    // Renamed into place, as the kubelet does: a reader never sees half a token.
    fs.writeFileSync(`${tokenFile}.new`, token, { mode: 0o600 });
    fs.renameSync(`${tokenFile}.new`, tokenFile);
    return { token, anchor };
  }

  let current = await issue();
  return {
    tokenFile,
    token: () => current.token,
    async rotateToken({ wait = true } = {}) {
      const old = current;
      current = await issue();
      await adminRequest(state, 'DELETE', `${home}/secrets/${old.anchor}`, { tolerate: 404 });
      if (!wait) return;
      // The server remembers a good token for 10 s.
      const options = { headers: { authorization: `Bearer ${old.token}` }, tolerate: 401 };
      await eventually(
        async () => (await adminRequest<{ code?: number }>(state, 'GET', '/api', options)).code === 401,
        {
          what: 'the old token to be refused',
          interval: 500,
        },
      );
    },
  };
}
