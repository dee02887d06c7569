export { createEnvironment, explainMismatch, parse, schemaFromType, typed, typeFromSchema } from './api.js';
export type {
  CheckResult,
  Declarations,
  Environment,
  EnvironmentOptions,
  FunctionDefinition,
  Json,
  LibraryName,
  MacroDefinition,
  Program,
  Reference,
  ResolveRef,
  Schema,
  TypedValue,
  Variables,
} from './api.js';
export { CelError, formatPath, type CelErrorKind, type Path } from './error.js';
export type { Limits } from './limits.js';
export type { Constant, Expr, Range } from './syntax/ast.js';
export { formatType, types, type ObjectType, type Type } from './typing/type.js';
