import t from 'tap';
import { after } from '../../../dist/deadline.js';
import { run } from '../../sandbox/processes.js';
import { CLI } from '../../sandbox/replica.js';
import { localApi, READ } from '../../support/offline/local-api.js';

const { client, kubeconfig, file, requests, answers, proxies } = await localApi(t);

t.test('impersonation', async (t) => {
  await client({
    token: 'a',
    as: 'ann',
    'as-uid': '42',
    'as-groups': ['ops', 'dev'],
    'as-user-extra': { 'example.test/scope(s)': ['read', 'write'] },
  }).send(READ, after(60_000));
  t.hasStrict(requests[0].headers, {
    authorization: ['Bearer a'],
    'impersonate-user': ['ann'],
    'impersonate-uid': ['42'],
    'impersonate-group': ['ops', 'dev'],
    'impersonate-extra-example.test%2fscope%28s%29': ['read', 'write'],
  });
});

t.test('only a proxy loads the large library', async (t) => {
  const hooks = file(
    'hooks.mjs',
    `export function resolve(name, context, next) {
      if (/^(@kubernetes.client-node|openid-client|undici)$/.test(name)) throw new Error('loaded ' + name);
      return next(name, context);
    }`,
  );
  const register = file('register.mjs', `(await import('node:module')).register('file://${hooks}');`);
  const plan = async (user, cluster) => {
    answers.push([418]);
    return (
      await run(process.execPath, [
        '--import',
        register,
        CLI,
        'plan',
        'a',
        `--kubeconfig=${kubeconfig(user, cluster)}`,
      ])
    ).stderr;
  };
  t.match(await plan({ tokenFile: file('token', 'a') }), /HTTP 418/);
  t.match(await plan({ username: 'ann', password: 'a' }), /HTTP 418/);
  t.match(
    await plan({ token: 'a' }, { 'proxy-url': `http://${proxies.http}` }),
    /loaded @kubernetes\/client-node/,
  );
});
