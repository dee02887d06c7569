import { KubeconfigError } from './errors.js';
import { pemOf, readConfigFile, type ClusterConfig, type UserEntry } from './kubeconfig.js';

/** What proves who we are, for a while. */
export interface Credential {
  authorization?: string | undefined;
  cert?: string | undefined;
  key?: string | undefined;
  /** When to ask again, in epoch milliseconds. */
  expires: number;
}

const REREAD_FILES_AFTER = 60_000;

/** Keeps the current credential. Files and plugins are asked again when it expires or is refused, one at a time. */
export class Credentials {
  readonly #config: ClusterConfig;
  #current: Credential | undefined;
  #loading: Promise<Credential> | undefined;

  constructor(config: ClusterConfig) {
    this.#config = config;
  }

  get(): Credential | Promise<Credential> {
    if (this.#current && Date.now() < this.#current.expires) return this.#current;
    return this.#load();
  }

  /** After a 401: whether there is now another credential than the refused one. */
  async replace(refused: Credential): Promise<boolean> {
    const next = await (this.#current === refused ? this.#load() : this.get());
    return next.authorization !== refused.authorization || next.cert !== refused.cert;
  }

  #load(): Promise<Credential> {
    return (this.#loading ??= loadCredential(this.#config)
      .then((credential) => (this.#current = credential))
      .finally(() => (this.#loading = undefined)));
  }
}

async function loadCredential({ user, cluster }: ClusterConfig): Promise<Credential> {
  const provider = user['auth-provider'];
  // client-node describes a service account's token as this provider.
  const tokenFile = user.tokenFile || (provider?.name === 'tokenFile' ? provider.config?.tokenFile : undefined);
  const token = tokenFile ? readConfigFile(tokenFile, 'the token file').toString().trim() : user.token?.trim();
  const credential: Credential = {
    cert: pemOf(user['client-certificate-data'], user['client-certificate'], 'the client certificate'),
    key: pemOf(user['client-key-data'], user['client-key'], 'the client key'),
    expires: Date.now() + REREAD_FILES_AFTER,
  };
  if (token) return { ...credential, authorization: `Bearer ${token}` };
  if (user.username) {
    const pair = Buffer.from(`${user.username}:${user.password ?? ''}`).toString('base64');
    return { ...credential, authorization: `Basic ${pair}` };
  }
  if (provider) return { ...credential, authorization: await askProvider(provider, cluster.server) };
  if (user.exec && !credential.cert) return (await import('./exec-plugin.js')).runExecPlugin(user.exec, cluster);
  return credential;
}

/** The legacy providers are left to client-node, an optional peer that takes half a second to import. */
async function askProvider(authProvider: UserEntry['auth-provider'], server: string): Promise<string | undefined> {
  const library = await import('@kubernetes/client-node').catch((error: NodeJS.ErrnoException) => {
    if (error.code !== 'ERR_MODULE_NOT_FOUND') throw error;
  });
  if (!library) {
    const idToken = authProvider?.config?.['id-token'];
    if (idToken) return `Bearer ${idToken}`;
    throw new KubeconfigError(
      `The kubeconfig's user has the legacy auth-provider "${authProvider?.name}". ` +
        'Change it to an exec plugin, or run: npm install @kubernetes/client-node@1',
    );
  }
  const config = new library.KubeConfig();
  config.loadFromClusterAndUser({ name: 'cluster', server, skipTLSVerify: false }, { name: 'user', authProvider });
  const options: { headers: Record<string, string> } = { headers: {} };
  await config.applyToHTTPSOptions(options);
  return options.headers.Authorization;
}

/** The headers for a kubeconfig's `as` fields. */
export function impersonationHeaders(user: UserEntry): Record<string, string | string[]> {
  if (!user.as) return {};
  const extra = Object.entries(user['as-user-extra'] ?? {});
  return {
    'impersonate-user': user.as,
    ...(user['as-uid'] && { 'impersonate-uid': user['as-uid'] }),
    ...(user['as-groups'] && { 'impersonate-group': user['as-groups'] }),
    ...Object.fromEntries(
      extra.map(([key, values]) => [`impersonate-extra-${encodeURIComponent(key)}`.toLowerCase(), values]),
    ),
  };
}
