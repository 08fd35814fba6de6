import t from 'tap';
import { readCrds, readCrdsAhead } from '../../../dist/agones/install/crds.js';
import { crdMetadata } from '../../../dist/agones/install/parts.js';
import { Cache } from '../../../dist/kubernetes/client/cache.js';
import { clusterOf } from '../../../dist/kubernetes/client/reader.js';
import { after } from '../../../dist/deadline.js';
import * as make from '../../sandbox/objects.js';
import { fakeApi, withMetadata } from '../../support/offline/fake-cluster.js';

/** A replica that has just listed one CRD. Each read of a whole CRD waits for `before`. */
async function started(before) {
  const crd = withMetadata(make.crd('agones.dev', 'Fleet'), { resourceVersion: '1' });
  const api = fakeApi([crd], [], { before });
  const cache = new Cache(fakeApi([crd]), crdMetadata);
  const { cached, live } = clusterOf(api, [cache]);
  readCrdsAhead([cache], live);
  await cache.list();
  return { crd, cache, calls: api.calls, read: (ms = 60_000) => readCrds(cached, live, after(ms)) };
}
const FOUND = [{ name: 'fleets.agones.dev' }];

t.test('a review joins the read that is under way, and waits no longer than it may', async (t) => {
  let answer;
  const { calls, read } = await started(() => new Promise((resolve) => (answer = resolve)));
  t.equal(calls.length, 1);
  await t.rejects(read(0), { problem: 'timeout' });
  const reading = read();
  answer();
  t.match(await reading, FOUND);
  t.equal(calls.length, 1);
});

t.test('a read that failed is made again, and so is that of a CRD that has changed', async (t) => {
  const faults = [new Error('refused')];
  const { crd, cache, calls, read } = await started(() => faults.length > 0 && Promise.reject(faults.pop()));
  t.match([await read(), await read()], [FOUND, FOUND]);
  t.equal(calls.length, 2);
  crd.metadata.resourceVersion = '2';
  await cache.list();
  t.match(await read(), [{ resourceVersion: '2' }]);
  t.equal(calls.length, 3);
});
