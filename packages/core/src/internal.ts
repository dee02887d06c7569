// What the SDK's own packages share. It is not for users, and may change in any release.
export { groupKindOf, groupOf, isKind } from './resource/kind.js';
export { keyOf, nameOf } from './resource/object.js';
