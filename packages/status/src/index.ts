export {
  conditionTrue,
  deploymentAvailable,
  deploymentFailsFast,
  jobCompleted,
  loadBalancerAddressed,
  podCompleted,
} from './overrides/overrides.js';
export type { ReadContext } from './readers/chain.js';
export { defineReader } from './readers/reader.js';
export type { Reader, ReaderContext, ReaderFilter, ReaderSelector, ReadFunction } from './readers/reader.js';
export { createReaders } from './readers/readers.js';
export type { Readers, ReadersOptions } from './readers/readers.js';
export { objectsFrom } from './readers/source.js';
export type { ObjectQuery, ObjectSource, ReadableObject } from './readers/source.js';
export { aggregate, current, failed, inProgress } from './readers/verdict.js';
export type { Status, Verdict, VerdictDetails } from './readers/verdict.js';
export { loadRules, parseRules } from './rules/load.js';
