import { expect, it } from 'vitest';
import { AWAY, HOME, Widget } from './resources.js';
import { judge } from './verdict.js';

/** One widget with all that it should have. */
const sound = (): any => ({
  widgets: [
    {
      metadata: {
        name: 'w',
        uid: 'u',
        generation: 2,
        finalizers: ['chaos.opsdk.dev/widget'],
        ownerReferences: [{ name: 'f' }],
      },
      spec: { revision: 7, parts: ['a'], mirror: true },
      status: {
        revision: 7,
        handled: { revision: 7 },
        observedGeneration: 2,
        conditions: [{ type: 'Ready', status: 'True' }],
      },
    },
  ],
  fleets: [{ metadata: { name: 'f' }, status: { members: { w: { revision: 7 } } } }],
  configMaps: [
    {
      metadata: {
        name: 'w-a',
        namespace: HOME,
        ownerReferences: [{ apiVersion: Widget.apiVersion, kind: 'Widget', uid: 'u', controller: true }],
      },
      data: { revision: '7' },
    },
    {
      metadata: { name: 'w-mirror', namespace: AWAY, labels: { 'opsdk.dev/owner-uid': 'u' } },
      data: { revision: '7' },
    },
    { metadata: { name: 'record-u', namespace: AWAY } },
  ],
});

it.for<[string, (world: any) => unknown, object]>([
  ['nothing in a sound world', () => undefined, {}],
  ['an old status', ({ widgets }) => widgets[0].status.handled.revision--, { 'not converged': ['w'] }],
  ['a widget that is not ready', ({ widgets }) => (widgets[0].status.conditions = []), { 'not converged': ['w'] }],
  ['a missing child', ({ configMaps }) => configMaps.shift(), { 'children missing': ['w-a'] }],
  ['an old child', ({ configMaps }) => (configMaps[1].data.revision = '6'), { 'children wrong': ['w-mirror'] }],
  [
    "a namesake's child",
    ({ configMaps }) => (configMaps[0].metadata.ownerReferences[0].uid = 'v'),
    { 'children wrong': ['w-a'] },
  ],
  ['a child that was not pruned', ({ widgets }) => (widgets[0].spec.parts = []), { 'children left over': ['w-a'] }],
  [
    'what a deleted widget left, except for the garbage',
    ({ widgets }) => widgets.pop(),
    { 'children left over': ['w-mirror'], 'records left over': ['record-u'], 'results left over': ['f/w'] },
  ],
  ['a missing record', ({ configMaps }) => configMaps.pop(), { 'records missing': ['w'] }],
  ['an old result', ({ fleets }) => fleets[0].status.members.w.revision--, { 'results missing': ['f/w'] }],
  [
    'an unfinished deletion',
    ({ widgets }) => (widgets[0].metadata.deletionTimestamp = '2026-01-01T00:00:00Z'),
    {
      'stuck finalizers': ['w'],
      'children left over': ['w-a', 'w-mirror'],
      'records left over': ['record-u'],
      'results left over': ['f/w'],
    },
  ],
])('finds %s', ([, damage, expected]) => {
  const world = sound();
  damage(world);
  expect(Object.fromEntries(Object.entries(judge(world)).filter(([, names]) => names.length > 0))).toEqual(expected);
});
