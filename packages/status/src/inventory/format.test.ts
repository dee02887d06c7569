import fc from 'fast-check';
import { expect, it } from 'vitest';
import { idOf } from '../live/ref.js';
import { encode, extraAnnotation, membersOf } from './format.js';

const stored = (keys: string[], extra?: string) => ({
  metadata: { annotations: extra ? { [extraAnnotation]: extra } : {} },
  data: Object.fromEntries(keys.map((key) => [key, ''])),
});

it("writes cli-utils' keys, and keeps aside the names that they cannot hold", () => {
  const rbac = 'rbac.authorization.k8s.io';
  const members = [
    { group: '', kind: 'Secret', namespace: 'shop', name: 'token' },
    { group: rbac, kind: 'ClusterRole', name: 'system:reader' },
    { group: rbac, kind: 'ClusterRole', name: 'a__b' },
  ];
  expect(encode(members)).toEqual({
    keys: ['shop_token__Secret', `_system__reader_${rbac}_ClusterRole`],
    extra: `[["${rbac}","ClusterRole","","a__b"]]`,
  });
});

it('reads back any member', () => {
  const member = fc.record({
    group: fc.constantFrom('', 'apps', 'rbac.authorization.k8s.io'),
    kind: fc.constant('Role'),
    namespace: fc.constantFrom(undefined, 'shop'),
    name: fc.string({ unit: fc.constantFrom('a', '_', ':', '.', ' ', 'é', 'x'.repeat(100)), minLength: 1 }),
  });
  const property = fc.property(fc.array(member), (members) => {
    const { keys, extra } = encode(members);
    for (const key of keys) expect(key).toMatch(/^[\w.-]{1,253}$/);
    expect(new Set(membersOf(stored(keys, extra)).keys())).toEqual(new Set(members.map(idOf)));
  });
  fc.assert(property, { seed: 1 });
});

it('refuses an entry that it cannot read', () => {
  expect(() => membersOf(stored(['config.yaml']))).toThrow('"config.yaml"');
  expect(() => membersOf(stored([], '{}'))).toThrow('damaged');
});
