import { X509Certificate } from 'node:crypto';
import t from 'tap';
import { DAY_MS } from '../../../dist/webhook/tls/issue.js';
import { certificatesIn, trusts } from '../../../dist/webhook/tls/pair.js';
import { renewed } from '../../../dist/webhook/tls/renewal.js';

const HOST = 'agones-guard.agones-guard.svc';
const EMPTY = { 'ca.crt': '', 'ca.key': '', 'tls.crt': '', 'tls.key': '' };
const day = (number) => new Date(Date.UTC(2045, 0, 1) + number * DAY_MS);
const first = await renewed(EMPTY, '', HOST, day(0));
const changed = async (stored, at, host = HOST) => {
  const keys = await renewed(stored, first['ca.crt'], host, day(at));
  return Object.keys(keys).filter((key) => keys[key] !== stored[key]);
};
const LEAF = ['tls.crt', 'tls.key'];

t.test('a new certificate is one that Go accepts, also past the year 2049', async (t) => {
  const leaf = new X509Certificate(first['tls.crt']);
  t.match(leaf, { subjectAltName: `DNS:${HOST}`, serialNumber: /^[0-7]/, ca: false });
  t.ok(leaf.raw.includes(Buffer.from('2a864886f70d01010b', 'hex')), 'signed with SHA-256');
  t.same(new Date(new X509Certificate(first['ca.crt']).validTo), day(3650));
});

t.test('only what is due, or wrong, is replaced', async (t) => {
  t.same(await changed(first, 244), []);
  t.same(await changed(first, 246), LEAF);
  t.same(await changed(first, 0, 'agones-guard.moved.svc'), LEAF);
  t.same(await changed({ ...first, 'tls.key': first['ca.key'] }, 0), LEAF);
  t.same(await changed({ ...first, 'tls.crt': first['tls.crt'] + first['ca.crt'].slice(0, 200) }, 0), LEAF);
  t.same(await changed(first, 3249), LEAF);
  t.same(await changed(first, 3251), Object.keys(EMPTY));
});

t.test('after a loss, the old CA is trusted for a day and no longer', async (t) => {
  const next = await renewed(EMPTY, first['ca.crt'].repeat(2), HOST, day(5));
  t.equal(certificatesIn(next['ca.crt']).length, 2);
  t.ok(trusts(next['ca.crt'], first['tls.crt']));
  t.same(await changed(next, 5.9), []);
  t.notOk(trusts((await renewed(next, next['ca.crt'], HOST, day(6.1)))['ca.crt'], first['tls.crt']));
});
