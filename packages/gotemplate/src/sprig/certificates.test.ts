import { createPrivateKey, X509Certificate } from 'node:crypto';
import { expect, it } from 'vitest';
import { renderTemplate } from '../index.js';

const slow = 120_000;

it('signs a certificate for its names with an authority read back from text', { timeout: slow }, () => {
  const source = `{{ $made := genCA "root" 36500 }}{{ $ca := buildCustomCert (b64enc $made.Cert) (b64enc $made.Key) }}
    {{ list $ca (genSignedCert "web" (list "10.0.0.1" "fd00::1") (list "web.svc") 2 $ca) | toJson }}`;
  const [root, leaf] = JSON.parse(renderTemplate(source, {}, { now: new Date('2030-01-01T00:00:00Z') }));
  const [authority, certificate] = [new X509Certificate(root.Cert), new X509Certificate(leaf.Cert)];
  expect([authority.ca, certificate.ca]).toEqual([true, false]);
  expect(certificate.checkIssued(authority) && certificate.verify(authority.publicKey)).toBe(true);
  expect(certificate.checkPrivateKey(createPrivateKey(leaf.Key))).toBe(true);
  expect(certificate.subjectAltName).toBe('DNS:web.svc, IP Address:10.0.0.1, IP Address:FD00:0:0:0:0:0:0:1');
  expect([certificate.validTo, authority.validTo]).toEqual(['Jan  3 00:00:00 2030 GMT', 'Dec  8 00:00:00 2129 GMT']);
});

it('makes a certificate that signs itself', { timeout: slow }, () => {
  const certificate = new X509Certificate(renderTemplate('{{ (genSelfSignedCert "web" nil nil 1).Cert }}', {}));
  expect([certificate.issuer, certificate.verify(certificate.publicKey)]).toEqual(['CN=web', true]);
});

it.each([
  ['rsa', 'rsa'],
  ['ecdsa', 'ec'],
  ['dsa', 'dsa'],
])('makes a private key of type %s', { timeout: slow }, (type, expected) => {
  const key = renderTemplate('{{ genPrivateKey . }}', type);
  expect(key).toContain(`BEGIN ${expected.toUpperCase()} PRIVATE KEY`);
  expect(createPrivateKey(key).asymmetricKeyType).toBe(expected);
});

it('refuses an address that is not one', () => {
  expect(() => renderTemplate('{{ genSelfSignedCert "a" (list "web") nil 1 }}', {})).toThrow(
    '"web" is not an IP address',
  );
});
