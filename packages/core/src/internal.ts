// What the SDK's own packages share. It is not for users, and may change in any release.
export { groupKindOf, groupOf, isKind } from './resource/kind.js';
export { keyOf, nameOf } from './resource/object.js';
export { CycleError, layers, topologicalOrder } from './order/topological.js';
export { formatPath, type Path } from './problem/path.js';
export { printable } from './problem/printable.js';
export { formatProblem, InputError, type Problem } from './problem/problem.js';
export { didYouMean, suggest } from './problem/suggest.js';
export { builtInKinds, findBuiltInKind } from './kinds/lookup.js';
