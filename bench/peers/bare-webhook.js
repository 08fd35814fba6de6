// The least that a webhook in Node can cost: it answers by the Fleet's name, and reads and logs nothing.
// Arguments: port, certificate file, key file.
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';

const KEEP = [{ op: 'add', path: '/spec/replicas', value: 2 }];
const DRAINS = { warnings: ['its matches will run to the end'] };
const ANSWERS = {
  busy: DRAINS,
  'busy-ten': DRAINS,
  denied: { allowed: false, status: { code: 403, message: 'an autoscaler owns the replicas' } },
  kept: { patchType: 'JSONPatch', patch: btoa(JSON.stringify(KEEP)), warnings: ['kept replicas'] },
};

const [port, cert, key] = process.argv.slice(2);
createServer(
  { cert: readFileSync(cert), key: readFileSync(key), keepAliveTimeout: 120_000 },
  (request, response) => {
    const chunks = [];
    request.on('data', (chunk) => chunks.push(chunk));
    request.on('end', () => {
      const { apiVersion, kind, request: review } = JSON.parse(Buffer.concat(chunks));
      const answer = { uid: review.uid, allowed: true, ...ANSWERS[review.name] };
      response.setHeader('content-type', 'application/json');
      response.end(JSON.stringify({ apiVersion, kind, response: answer }));
    });
  },
).listen(Number(port), '127.0.0.1');
