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
export type {
  ApplyOptions,
  Client,
  ClientScope,
  DeleteOptions,
  GetOptions,
  JsonPatchOperation,
  ListOptions,
  ObjectTarget,
  PatchOptions,
  RawRequest,
  RequestOptions,
  SnapshotOptions,
  WatchEvent,
  WatchOptions,
  Write,
  WriteOptions,
} from './client/client.js';
export { createClient, type ClientOptions } from './client/create-client.js';
export type { DiscoveredKind } from './client/discovery.js';
export {
  AlreadyExistsError,
  ApiError,
  ConflictError,
  ExpiredError,
  ForbiddenError,
  InvalidError,
  NotFoundError,
  UnauthorizedError,
  UnknownKindError,
} from './client/errors.js';
export { ConnectionError, KubeconfigError } from './connection/errors.js';
export type { MergePatch } from './json/merge-patch.js';
export { getCondition, type ConditionInput } from './resource/conditions.js';
export type { LabelSelector } from './resource/selector.js';
export type { Duration } from './time/duration.js';
export { toCrd, type ConversionWebhook, type Crd, type CrdOptions } from './schema/crd.js';
export { defineResource } from './schema/define.js';
export type { FieldMeta } from './schema/meta.js';
export type {
  Conversion,
  Converted,
  InParts,
  OtherVersion,
  PrinterColumn,
  Resource,
  ResourceDefinition,
  ResourceInput,
  ResourceObject,
} from './schema/resource.js';
export type { Schema } from './schema/zod.js';
