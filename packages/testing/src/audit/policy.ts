/** The group of the controller manager and the simulated node. */
export const CONTROL_PLANE_GROUP = 'opsdk:control-plane';

// The stage RequestReceived is kept: it is written before the answer is, and so tells a reader what to wait for.
export const AUDIT_POLICY = {
  apiVersion: 'audit.k8s.io/v1',
  kind: 'Policy',
  rules: [
    { level: 'None', users: ['system:apiserver'] },
    { level: 'None', userGroups: [CONTROL_PLANE_GROUP] },
    { level: 'Metadata' },
  ],
};
