export { type ClusterFixtures, sharedCluster, test as it, test } from './fixtures.js';
