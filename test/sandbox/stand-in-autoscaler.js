// Part of the Agones stand-in: its FleetAutoscaler, for Buffer, Webhook and Chain policies.
import { pathOf, reportStatus, request } from './http.js';

export async function autoscale(api, autoscaler, fleets, onScale) {
  const { fleetName, policy } = autoscaler.spec;
  const fleet = fleets.find(
    ({ metadata }) => metadata.name === fleetName && metadata.namespace === autoscaler.metadata.namespace,
  );
  const { replicas, applied } = (fleet && (await apply(policy, fleet))) ?? {};
  if (replicas === undefined)
    return reportStatus(api, autoscaler, { ableToScale: false, desiredReplicas: 0, lastAppliedPolicy: '' });

  // Like Agones, it writes the whole Fleet before its own status.
  if (replicas !== (fleet.spec.replicas ?? 0)) {
    const { status, text } = await api.send('PUT', pathOf(fleet), {
      ...fleet,
      spec: { ...fleet.spec, replicas },
    });
    onScale({ replicas, status, denied: text.includes('agones-guard.internal') });
    if (status !== 200) return undefined;
  }
  const status = { ableToScale: true, desiredReplicas: replicas, lastAppliedPolicy: applied };
  return reportStatus(api, autoscaler, status);
}

/** Undefined if the policy fails. */
async function apply(policy, fleet) {
  for (const entry of policy.chain ?? []) {
    const result = await apply(entry, fleet);
    if (result) return { ...result, applied: `Chain:${entry.id}:${entry.type}` };
  }
  const replicas = policy.buffer ? buffered(policy.buffer, fleet) : await asked(policy.webhook, fleet);
  return replicas === undefined ? undefined : { replicas, applied: policy.type };
}

function buffered({ bufferSize, minReplicas = 0, maxReplicas }, { status }) {
  const allocated = status?.allocatedReplicas ?? 0;
  const wanted =
    typeof bufferSize === 'number'
      ? allocated + bufferSize
      : Math.ceil((allocated * 100) / (100 - parseInt(bufferSize)));
  return Math.min(maxReplicas, Math.max(minReplicas, wanted));
}

async function asked(webhook, { status }) {
  if (!webhook?.url?.startsWith('http://127.0.0.1:')) return undefined;
  const answer = await request(webhook.url, { body: { request: { status } } }).catch(() => undefined);
  const { scale, replicas } = answer?.body?.response ?? {};
  return scale === false ? (status?.replicas ?? 0) : replicas;
}
