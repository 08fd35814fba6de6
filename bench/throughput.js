// Reviews a second, sent straight to a webhook. Raw sockets keep the sender's own cost low.
import { once } from 'node:events';
import { connect } from 'node:tls';
import { fleetPath } from '../test/support/cluster.js';
import { write } from '../test/support/reviews.js';
import { residentIn } from './replicas.js';
import { scaled } from './options.js';
import { median } from './statistics.js';

const CONNECTIONS = 32;
const BURST_MS = scaled(1500, 200);

async function burst(port, bytes) {
  const end = performance.now() + BURST_MS;
  let answered = 0;
  const sender = async () => {
    const socket = connect({ host: '127.0.0.1', port, rejectUnauthorized: false });
    let received = '';
    socket.on('data', (chunk) => {
      received += chunk;
      if (!received.endsWith('}')) return;
      if (!received.endsWith('"allowed":true}}'))
        return void socket.destroy(new Error(`wrong verdict: ${received}`));
      received = '';
      answered++;
      if (performance.now() < end) socket.write(bytes);
      else socket.destroy();
    });
    socket.write(bytes);
    await once(socket, 'close');
  };
  await Promise.all(Array.from({ length: CONNECTIONS }, sender));
  return (answered * 1000) / BURST_MS;
}

export async function measureThroughput({ api, replica, floorPort }) {
  const oldObject = await api.get(fleetPath('games', 'free-guard'));
  const object = { ...oldObject, spec: { ...oldObject.spec, replicas: 9 } };
  const body = JSON.stringify(write('games', 'free-guard', 0, 0, { object, oldObject }));
  const head = `POST /validate?timeout=5s HTTP/1.1\r\nhost: bench\r\ncontent-type: application/json\r\ncontent-length: ${body.length}`;
  const bytes = Buffer.from(`${head}\r\n\r\n${body}`);

  const rates = { floor: [], guard: [] };
  for (let round = 0; round < 6; round++) {
    rates.floor.push(await burst(floorPort, bytes));
    rates.guard.push(await burst(replica.port, bytes));
  }
  // The first round warms up.
  const [floor, guard] = [rates.floor, rates.guard].map((each) => median(each.slice(1)));
  return { floor, guard, resident: await residentIn(replica) };
}
