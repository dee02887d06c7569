import { defineResource } from '@sdk/core';
import { z } from 'zod';
import { userName } from './database-user.js';

/** A PostgreSQL server with its users. */
export const Database = defineResource({
  group: 'sample.opsdk.dev',
  version: 'v1alpha1',
  kind: 'Database',
  conditions: true,
  // The names of its children are made from this one, and must fit a Service and a Job.
  name: z.string().regex(/^[a-z]([a-z0-9-]{0,38}[a-z0-9])?$/),
  spec: z.object({
    image: z.string().default('postgres:17'),
    memory: z.string().default('256Mi'),
    users: z.array(userName).max(50).default([]),
  }),
  status: z.object({
    host: z.string().describe('Set while the server takes connections.'),
    createdAt: z.iso.datetime(),
    users: z.record(z.string(), z.object({ secret: z.string() })).describe('Written by each DatabaseUser.'),
  }),
  printerColumns: [{ name: 'Host', jsonPath: '.status.host' }],
});
