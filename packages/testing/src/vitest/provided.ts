declare module 'vitest' {
  interface ProvidedContext {
    opsdkClusterFolder?: string;
  }
}

/** The key under which the global set-up tells test files where the shared cluster's folder is. */
export const CLUSTER_FOLDER = 'opsdkClusterFolder';
