import { X509Certificate } from 'node:crypto';
import { mkdirSync, readFileSync, renameSync, symlinkSync } from 'node:fs';
import path from 'node:path';
import t from 'tap';
import { eventually, must } from '../../sandbox/processes.js';
import { offlineGuard } from '../../support/offline/offline-guard.js';
import { deletion, post } from '../../support/reviews.js';
import { servedBy } from '../../support/tls.js';

const { folder, file, authority, pair, issue, start } = await offlineGuard(t);
const fingerprint = ({ cert }) => new X509Certificate(cert).fingerprint256;

/** As the kubelet updates a mounted Secret: a new folder, and one symlink swapped. */
function mount(version, { cert, key }) {
  mkdirSync(path.join(folder, version));
  file(`${version}/tls.crt`, cert);
  file(`${version}/tls.key`, key);
  symlinkSync(version, path.join(folder, 'next'));
  renameSync(path.join(folder, 'next'), path.join(folder, 'data'));
}

t.test('a swapped pair is served, and a bad one is not', async (t) => {
  mount('rsa', pair);
  const replica = await start([
    `--tls-cert-file=${folder}/data/tls.crt`,
    `--tls-key-file=${folder}/data/tls.key`,
  ]);
  t.equal(await servedBy(replica), fingerprint(pair));

  await must(
    'openssl',
    'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=x -keyout ec.key -out ec.crt'.split(
      ' ',
    ),
    { cwd: folder },
  );
  const [cert, key] = ['ec.crt', 'ec.key'].map((name) => readFileSync(path.join(folder, name), 'utf8'));
  const asWindows = (text) => `\ufeff${text.replaceAll('\n', '\r\n')}`;
  mount('ecdsa', { cert: asWindows(cert), key: asWindows(key) });
  await eventually('ECDSA is served', async () => (await servedBy(replica)) === fingerprint({ cert }));

  mount('mismatched', { cert: pair.cert, key });
  const line = await eventually('it is logged', () =>
    replica.lines.find(({ msg }) => msg === 'keeping the last good certificate'),
  );
  t.match(line.cause, 'the key does not belong to the certificate');
  t.same([await servedBy(replica), await replica.isReady()], [fingerprint({ cert }), true]);
});

t.test('--client-ca-file admits only callers with a certificate from that CA', async (t) => {
  const replica = await start([`--client-ca-file=${file('client-ca.crt', authority.cert)}`]);
  const stranger = await (await offlineGuard(t)).issue(1, 'clientAuth');
  t.match(await post(replica, deletion('n'), await issue(1, 'clientAuth')), { status: 200 });
  await t.rejects(post(replica, deletion('n')));
  await t.rejects(post(replica, deletion('n'), stranger));
  await eventually('it is logged', () =>
    replica.lines.some(({ code, cause }) => code === 'tls' && /CERTIFICATE/.test(cause)),
  );
  t.ok(await replica.isReady(), 'the probes need none');
});
