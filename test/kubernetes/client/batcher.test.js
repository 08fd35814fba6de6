import { setImmediate as turn } from 'node:timers/promises';
import t from 'tap';
import { Batcher } from '../../../dist/kubernetes/client/batcher.js';

t.test('callers never share a read that began before they came', async (t) => {
  const batcher = new Batcher();
  const reads = [];
  const run = (deadline) =>
    batcher.run(
      'key',
      deadline,
      (given) => new Promise((resolve, reject) => reads.push({ given, resolve, reject })),
    );
  const [first, second, third] = [run(1), run(3), run(2)];
  t.equal(reads.length, 1);

  reads[0].reject(new Error('old'));
  await t.rejects(first, /old/);
  await turn();
  t.same(
    reads.map(({ given }) => given),
    [1, 3],
    'the next read runs until the latest deadline',
  );
  reads[1].resolve('new');
  t.same(await Promise.all([second, third]), ['new', 'new']);

  run(4);
  t.equal(reads.length, 3, 'and nothing is remembered');
});
