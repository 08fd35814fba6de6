// Part of the Agones stand-in: its FleetAutoscaler, for Buffer, Counter, Webhook, Chain, and Schedule policies that have no cron.
import { pathOf, reportStatus, request } from '../http.js';
import { warning } from '../objects.js';

export async function autoscale(api, autoscaler, fleets, onScale) {
  const { fleetName, policy } = autoscaler.spec;
  const fleet = fleets.find(
    ({ metadata }) => metadata.name === fleetName && metadata.namespace === autoscaler.metadata.namespace,
  );
  const { replicas, applied, error } = fleet ? await apply(policy, fleet) : {};
  if (replicas === undefined) {
    if (error && autoscaler.status?.ableToScale !== false)
      await api.create(warning(autoscaler, 'FleetAutoscaler', error));
    return reportStatus(api, autoscaler, { ableToScale: false, desiredReplicas: 0, lastAppliedPolicy: '' });
  }

  // Like Agones, it writes the whole Fleet before its own status.
  if (replicas !== (fleet.spec.replicas ?? 0)) {
    const { status } = await api.send('PUT', pathOf(fleet), {
      ...fleet,
      spec: { ...fleet.spec, replicas },
    });
    onScale({ replicas, status });
    if (status !== 200) return undefined;
  }
  const status = { ableToScale: true, desiredReplicas: replicas, lastAppliedPolicy: applied };
  return reportStatus(api, autoscaler, status);
}

async function apply({ type, chain, schedule, buffer, counter, webhook }, fleet) {
  let result;
  for (const entry of chain ?? []) {
    result = { ...(await apply(entry, fleet)), applied: `Chain:${entry.id}:${entry.type}` };
    if (!result.error) break;
  }
  if (result) return result;
  if (schedule) {
    const closed =
      Date.now() < Date.parse(schedule.between?.start) || Date.now() > Date.parse(schedule.between?.end);
    return closed
      ? { error: 'inactive schedule' }
      : { ...(await apply(schedule.policy, fleet)), applied: type };
  }
  if (counter) return { replicas: withRoom(counter, fleet), applied: type };
  const replicas = buffer ? buffered(buffer, fleet) : await asked(webhook, fleet);
  return replicas === undefined ? { error: 'the webhook does not answer' } : { replicas, applied: type };
}

function buffered({ bufferSize, minReplicas = 0, maxReplicas }, { status }) {
  const allocated = status?.allocatedReplicas ?? 0;
  const wanted =
    typeof bufferSize === 'number'
      ? allocated + bufferSize
      : Math.ceil((allocated * 100) / (100 - parseInt(bufferSize)));
  return Math.min(maxReplicas, Math.max(minReplicas, wanted));
}

/** For a whole-number bufferSize, and no minCapacity. The room on every server counts, whatever its state or labels. */
function withRoom({ key, bufferSize, maxCapacity }, { spec, status }) {
  const { count, capacity } = status?.counters?.[key] ?? {};
  if (capacity === undefined) return undefined;
  const each = spec.template.spec.counters[key].capacity;
  const more = Math.min(
    Math.ceil((bufferSize - (capacity - count)) / each),
    Math.floor((maxCapacity - capacity) / each),
  );
  return Math.max(status.replicas + Math.max(more, -status.readyReplicas), 1);
}

async function asked(webhook, { status }) {
  if (!webhook?.url?.startsWith('http://127.0.0.1:')) return undefined;
  const answer = await request(webhook.url, { body: { request: { status } } }).catch(() => undefined);
  const { scale, replicas } = answer?.body?.response ?? {};
  return scale === false ? (status?.replicas ?? 0) : replicas;
}
