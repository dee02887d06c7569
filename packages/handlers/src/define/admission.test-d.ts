import { defineResource, type ObjectOf } from '@sdk/core';
import { Pod } from '@sdk/core/kinds';
import { expectTypeOf } from 'vitest';
import { z } from 'zod';
import { handlers } from '../index.js';

const Database = defineResource({
  group: 'example.com',
  version: 'v1',
  kind: 'Database',
  spec: z.object({ size: z.int().default(1), tier: z.enum(['gold', 'silver']).optional() }),
});
const set = handlers(Database);

const same = set.validate(
  { id: 'size', when: ({ spec }) => spec.size > 1 },
  async ({ object, old, spec, operation }) => {
    expectTypeOf(object).toEqualTypeOf<ObjectOf<typeof Database>>();
    expectTypeOf(old).toEqualTypeOf<ObjectOf<typeof Database> | undefined>();
    expectTypeOf(spec.size).toEqualTypeOf<number>();
    expectTypeOf(operation).toEqualTypeOf<'CREATE' | 'UPDATE' | 'DELETE'>();
  },
);
expectTypeOf(same).toEqualTypeOf<typeof set>();

set.mutate({ id: 'tier', labels: { managed: true } }, ({ object, patch }) => {
  object.spec.tier ??= 'silver';
  patch({ spec: { tier: null } });
  // @ts-expect-error Not one of the tiers.
  patch({ spec: { tier: 'bronze' } });
});
handlers(Pod).mutate({ id: 'pull' }, ({ object }) => {
  for (const container of object.spec.containers) container.imagePullPolicy = 'Always';
});

// @ts-expect-error Returning false would refuse nothing.
set.validate({ id: 'a' }, () => false);
// @ts-expect-error A returned object would change nothing.
set.mutate({ id: 'b' }, ({ object }) => ({ ...object }));
// @ts-expect-error A validator cannot change the object.
set.validate({ id: 'c' }, ({ patch }) => void String(patch));
// @ts-expect-error There is no such operation.
set.validate({ id: 'd', operations: ['PATCH'] }, () => undefined);
// @ts-expect-error A filter is typed too.
set.validate({ id: 'e', when: ({ spec }) => spec.colour }, () => undefined);
