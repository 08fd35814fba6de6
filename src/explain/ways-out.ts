// How each kind of writer stops setting a Fleet's `replicas`.
import { qualified } from '../cluster/call.js';
import { autoscalers, fleets, type Autoscaler, type Fleet } from '../cluster/game-kinds.js';
import { HANDOVER_MANAGER } from '../names.js';
import type { Writer } from '../rules/writer.js';
import { helm, inNamespace, kubectl, pipe, say, type Command, type Step } from './command.js';
import { clip, counted } from './text.js';

/** `wanted` is the count that was asked for, where that is known. */
export function wayOut(writer: Writer, fleet: Fleet, autoscaler: Autoscaler, wanted?: number): Step[] {
  const name = clip(writer.name, 128);
  switch (writer.kind) {
    case 'by-hand':
      return changeAutoscaler(autoscaler, wanted);
    case 'replace':
      return [
        say(
          'Leave `replicas` out of the file, and use `kubectl apply -f` on it instead.',
          'Replacing a Fleet always sets the count, and no count means 0.',
        ),
      ];
    case 'client-side-apply':
      return [
        say("Remove `replicas` from the Fleet's file. That alone would write 0, and be denied."),
        say(
          'Before you apply it again, run `kubectl apply set-last-applied -f` on that file.',
          '(Or remove `replicas` with `kubectl apply edit-last-applied` on the Fleet.)',
        ),
      ];
    case 'server-side-apply':
      return [
        ...handOver(writer, fleet),
        say(`Leave \`replicas\` out of the manifest or chart that "${name}" applies, and apply it again.`),
      ];
    case 'helm-3':
      return keepHelmValue(fleet);
    case 'argo-cd':
      return [
        say(
          'In the Argo CD Application, add `ignoreDifferences` for group agones.dev, kind Fleet,',
          'with the JSON pointer /spec/replicas.',
        ),
        say('Also add the sync option `RespectIgnoreDifferences=true`, or every sync still writes it.'),
      ];
    case 'operator':
      return [
        say(
          `Stop "${name}" from setting \`replicas\`: leave it out of what it applies or patches.`,
          'If it replaces the whole Fleet, it must keep the live count, since no count means 0.',
        ),
      ];
  }
}

function handOver(writer: Writer, { name, namespace }: Fleet): Step[] {
  if (!writer.onlyOwner) return [];
  const head = JSON.stringify({
    apiVersion: 'agones.dev/v1',
    kind: 'Fleet',
    metadata: { name, namespace },
  }).slice(0, -1);
  const template = `${head},"spec":{"replicas":{{or .spec.replicas 0}} }}`;
  return [
    {
      text: [
        'This writer is the only owner of `replicas`, so just leaving it out would write 0.',
        'First apply the live count under another field manager:',
      ],
      commands: [
        pipe(
          kubectl(
            'get',
            qualified(fleets.resource),
            name,
            ...inNamespace(namespace),
            `-o=go-template=${template}`,
          ),
          kubectl('apply', '--server-side', `--field-manager=${HANDOVER_MANAGER}`, '-f', '-'),
        ),
      ],
    },
  ];
}

function keepHelmValue({ release }: Fleet): Step[] {
  return [
    {
      text: [
        'Put `replicas` back to its value in the last deployed release, and upgrade again, without --force.',
        ...(release ? ['This shows which revision that is:'] : []),
      ],
      commands: release ? [helm('history', release.name, ...inNamespace(release.namespace))] : [],
    },
    say(
      'Never change it again: Helm 3 patches only what differs between releases.',
      'Removing it writes 0, and `lookup` breaks `helm rollback`. Roll back only between revisions',
      'that have the same value, so after a denied upgrade, upgrade first.',
    ),
  ];
}

const FIELDS_TO_CHANGE = new Map(
  Object.entries({
    Buffer: 'spec.policy.buffer (minReplicas, maxReplicas, bufferSize)',
    Counter: 'spec.policy.counter (minCapacity, maxCapacity, bufferSize)',
    List: 'spec.policy.list (minCapacity, maxCapacity, bufferSize)',
    Webhook: 'what the service in spec.policy.webhook answers',
    Wasm: 'the module or config in spec.policy.wasm',
    Schedule: 'spec.policy.schedule.policy',
    Chain: 'the entry of spec.policy.chain that is in force',
  }),
);

function changeAutoscaler(autoscaler: Autoscaler, wanted?: number): Step[] {
  const { type = '', buffer } = autoscaler.policy;
  if (wanted === 0) return [say('Leave the count to the autoscaler. No bounds on it can give 0.')];
  if (type !== 'Buffer' || !buffer || wanted === undefined) {
    return [
      say(`On FleetAutoscaler ${autoscaler.name}, change ${FIELDS_TO_CHANGE.get(type) ?? 'spec.policy'}.`),
    ];
  }
  // Agones rejects bounds below an integer bufferSize.
  const lowers = typeof buffer.bufferSize === 'number' && buffer.bufferSize > wanted;
  const patch = (values: object): Command =>
    kubectl(
      ...['patch', qualified(autoscalers.resource), autoscaler.name, ...inNamespace(autoscaler.namespace)],
      ...['--type=merge', '-p', JSON.stringify({ spec: { policy: { buffer: values } } })],
    );
  const { minReplicas = null, maxReplicas, bufferSize } = buffer;
  return [
    {
      text: [
        `To hold the Fleet at ${counted(wanted, 'replica')}, set the autoscaler's bounds${lowers ? ' and bufferSize' : ''}:`,
      ],
      commands: [patch({ minReplicas: wanted, maxReplicas: wanted, ...(lowers && { bufferSize: wanted }) })],
    },
    {
      text: ['Later, to let it scale again, restore them:'],
      commands: [patch({ minReplicas, maxReplicas, ...(lowers && { bufferSize }) })],
    },
  ];
}
