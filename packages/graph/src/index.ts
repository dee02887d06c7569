export { ResourceGraphDefinition } from './definition/definition.js';
