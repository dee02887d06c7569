import { defineResource } from '@sdk/core';
import { z } from 'zod';

export const userName = z.string().regex(/^[a-z][a-z0-9]{0,19}$/);

/** A login to a Database. Its password is in a Secret of the same name. */
export const DatabaseUser = defineResource({
  group: 'sample.opsdk.dev',
  version: 'v1alpha1',
  kind: 'DatabaseUser',
  conditions: true,
  spec: z.object({ database: z.string(), user: userName }),
  status: z.object({ secret: z.string() }),
});
