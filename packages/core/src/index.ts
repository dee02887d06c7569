export type { InputOf, Kind, KindName, ObjectOf, UntypedInput, UntypedKind } from './resource/kind.js';
export type {
  Condition,
  KubeObject,
  Manifest,
  Metadata,
  MetadataInput,
  ObjectName,
  OwnerReference,
  UntypedObject,
} from './resource/object.js';
export { InputError, type Problem } from './problem/problem.js';
export type { JsonSchema, ValidationRule } from './schema/json-schema.js';
