export { ResourceGraphDefinition } from './definition/definition.js';
export type {
  GraphDefinition,
  GraphDefinitionStatus,
  GraphResource,
  GraphSchema,
  GraphSpec,
  PrinterColumn,
  StoredGraphDefinition,
} from './definition/definition.js';
export { graphs, type GraphsOptions } from './graphs.js';
export { loadDefinitions } from './input/load.js';
