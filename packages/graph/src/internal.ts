// The pure half, for the command line. It is not for users, and may change in any release.
export type { Graph } from './compile/graph.js';
export { toMermaid, toTree } from './diagram/diagram.js';
export { checkDefinitions, type CheckedDefinition } from './input/definitions.js';
export { admitInstance } from './render/instance.js';
export { createObserver } from './render/observers.js';
export { renderGraph } from './render/render.js';
