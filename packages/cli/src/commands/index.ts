// One line for each folder of commands. These modules load on every start, so they only declare flags: whatever a
// command needs to do its work is imported by the module that it passes to `runs`.
export { registerCluster } from './cluster/register.js';
export { registerGraph } from './graph/register.js';
export { registerPackage } from './package/register.js';
export { registerScaffold } from './scaffold/register.js';
export { registerServe } from './serve/register.js';
export { registerStatus } from './status/register.js';
