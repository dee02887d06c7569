import { randomBytes } from 'node:crypto';
import { defineResource } from '@sdk/core';
import { z } from 'zod';

/** A custom kind in an API group that no other test has. */
export function newGadget() {
  return defineResource({
    group: `g${randomBytes(4).toString('hex')}.example.com`,
    version: 'v1',
    kind: 'Gadget',
    spec: z.object({ size: z.number().int() }),
    status: z.object({ phase: z.string().optional() }),
  });
}
