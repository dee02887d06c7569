import { ConfigMap, Deployment } from '@sdk/core/kinds';
import { expect, it } from 'vitest';
import * as typed from '../index.js';

// As plain JavaScript calls them.
const { handlers, to, defineIndex } = typed as any;
const fn = () => undefined;
const on = (cause: unknown, options: object) => () => handlers(Deployment).on(cause, { id: 'h', ...options }, fn);

it.each([
  ['the kind must be', () => handlers('Deployment')],
  ['Did you mean "concurrency"?', () => handlers(Deployment, { concurency: 1 })],
  ['"memo" must be a function', () => handlers(Deployment, { memo: {} })],
  ['options with an id before its function', () => handlers(Deployment).on('create', fn)],
  ['needs an id', on('create', { id: undefined })],
  ['must be a function', () => handlers(Deployment).on('create', { id: 'h' })],
  ['two handlers with the id "h"', () => on('create', {})().on('update', { id: 'h' }, fn)],
  ['Did you mean "create"?', on('created', {})],
  ['is not a cause', on([], {})],
  ['is not a cause', on(undefined, {})],
  ['Use .timer(', on('timer', {})],
  ['For a field, use', on('field', {})],
  ['cannot be combined', on(['event', 'create'], {})],
  ['handled once', on('event', { retries: 2 })],
  ['Did you mean "labels"?', on('create', { label: {} })],
  ['"labels" must be an object', on('create', { labels: 'app=a' })],
  ['"when" must be a function', on('create', { when: true })],
  ['"optional" must be true or false', on('delete', { optional: 'false' })],
  ['only for reconcile handlers', on('create', { watches: [] })],
  ['"watches" must be a list', on('reconcile', { watches: [{ kind: ConfigMap }] })],
  ['"owns" must be a list', on('reconcile', { owns: ['ConfigMap'] })],
  ['"uses" must be a list', on('create', { uses: [ConfigMap] })],
  ['need a "field"', on('update', { value: 1 })],
  ['is not a path', on('update', { field: 'spec..a' })],
  ['backoff: "soon" is not a duration', on('create', { backoff: 'soon' })],
  ['"timeout" must be above zero', on('create', { timeout: 0 })],
  ['counts the first attempt', on('create', { retries: 0 })],
  ['"to" takes what', on('create', { to: to.statusRoot })],
  ['"to" takes what', on('create', { to: 'status.a' })],
  ['needs an "interval"', () => handlers(Deployment).timer({ id: 'h' }, fn)],
  ['Did you mean "field"?', () => to.owners({ fields: 'status.a' })],
  ['It takes { kind, field }', () => to.owners(Deployment)],
  ['must start with "status"', () => to.owners({ field: 'children.{}' })],
  ['the options must be an object', () => to.related(Deployment)],
  ['"via" is missing', () => to.related(Deployment, {})],
  ['"via" must give a name', () => to.related(Deployment, { via: { app: 'a' } })],
  ['no option "label"', () => defineIndex(ConfigMap, { id: 'i', label: {} }, fn)],
])('refuses a mistake with: %s', (message, define) => {
  expect(define).toThrow(message);
});

it('takes a boolean option that is false or undefined as left out', () => {
  expect(on('create', { optional: false, deleted: undefined })().uses).toEqual(on('create', {})().uses);
});
